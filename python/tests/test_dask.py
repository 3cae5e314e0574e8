import os
from pathlib import Path

import d4r
import dask.array as da
import numpy as np
import pytest
import zarr
from d4r._lazy import device_of_worker
from distributed import Client, LocalCluster
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("chunks", [(1, 1, 40, 48), (2, 2, 16, 16), -1])
def test_any_chunks_give_the_result_in_memory(chunks, cells, fast):
    for job in [d4r.denoise, d4r.upscale]:
        lazy = job(da.from_array(cells, chunks), axes="TCYX", **fast)
        assert isinstance(lazy, da.Array)
        assert_array_equal(lazy.compute(), job(cells, axes="TCYX", **fast), strict=True)


@pytest.mark.parametrize(("frames", "chunk"), [(3, 1), (11, 1), (11, 5), (11, 11)])
def test_neighbours_reach_across_chunks(frames, chunk, scene, fast):
    stack, keywords = scene(2, frames, 24, 32).astype(np.float32), {"axes": "CTYX", "neighbours": True} | fast
    lazy = d4r.denoise(da.from_array(stack, (1, chunk, -1, -1)), **keywords)
    assert_array_equal(lazy.compute(), d4r.denoise(stack, **keywords), strict=True)


def test_nothing_is_read_before_it_is_asked_for(fast):
    unreadable = da.zeros((4, 16, 16), chunks=(1, 16, 16)).map_blocks(
        lambda _: 1 / 0, meta=np.empty((0, 0, 0))
    )
    lazy = d4r.upscale(unreadable, 3, axes="ZYX", **fast)
    assert lazy.shape == (4, 48, 48)
    with pytest.raises(ZeroDivisionError):
        lazy.compute()


def test_zarr_to_zarr_outlives_a_killed_worker(cells, fast, tmp_path):
    def die_once(chunk, block_id=None):
        if block_id == (3, 1, 0, 0) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os._exit(1)
        return chunk

    zarr.create_array("noisy.zarr", data=cells, chunks=(1, 1, 20, 24))
    with LocalCluster(n_workers=2, threads_per_worker=2, dashboard_address=None) as cluster, Client(cluster):
        noisy = da.from_zarr(tmp_path / "noisy.zarr").rechunk((1, 1, -1, -1))
        clean = d4r.denoise(noisy, axes="TCYX", model="fast")
        clean.map_blocks(die_once, meta=clean._meta).to_zarr(tmp_path / "clean.zarr")
    assert Path("died").exists()
    assert_array_equal(zarr.open_array("clean.zarr")[:], d4r.denoise(cells, axes="TCYX", model="fast"))


def test_workers_take_the_gpus_in_turn():
    gpus = ["cuda:0", "cuda:1"]
    assert [device_of_worker(name, gpus) for name in ["0", "1", "node7-2"]] == ["cuda:0", "cuda:1", "cuda:0"]
    assert device_of_worker("1", []) == device_of_worker("alone", gpus) == "auto"
