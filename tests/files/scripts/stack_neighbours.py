"""A frame's result shows which others it has read: it changes when they do."""

import numpy as np
import tifffile
from astropy.io import fits

from .common import d4r, gain, scene


def stack(*frames):
    return (scene(*frames)[1] * 255).astype(np.uint8)


def readers(array, index, name="in.tif", **options):
    """The frames whose results change with the one at `index`."""
    results, other = [], array.copy()
    other[index] = other[index][::-1]
    for each in (array, other):
        if name.endswith("fits"):
            fits.writeto(name, each, overwrite=True)
        else:
            tifffile.imwrite(name, each, photometric="minisblack", **options)
        warnings = d4r(f"{name} out.{name} --neighbours on")
        results.append(
            fits.getdata(f"out.{name}") if name.endswith("fits") else tifffile.imread(f"out.{name}")
        )
    changed = {tuple(at) for at in np.argwhere((results[0] != results[1]).any((-2, -1))).tolist()}
    assert ("no axis" in warnings) == (changed == {index}), warnings
    return changed


along_time = {(t, 1, 0) for t in range(3)}
for options in [{"imagej": True}, {"ome": True}, {}]:
    assert readers(stack(3, 2, 2), (1, 1, 0), metadata={"axes": "TZCYX"}, **options) == along_time, options
    assert readers(stack(3, 2), (0, 1), metadata={"axes": "ZCYX"}, **options) == {(z, 1) for z in range(3)}
    assert readers(stack(5), (2,), metadata={"axes": "CYX"}, **options) == {(2,)}, options
assert readers(stack(2, 3), (1, 0), ome=True, metadata={"axes": "CTYX"}) == {(1, t) for t in range(3)}
assert readers(stack(2, 5), (1, 0)) == {(1, 0)}
for name, options in [("in.tif", {}), ("in.tif", {"metadata": None}), ("in.fits", {})]:
    assert readers(stack(9), (8,), name, **options) == {(6,), (7,), (8,)}, options

# Blanks stay blank and do not spread, and a narrow range on a large offset is fitted for neighbours too.
clean = np.repeat(scene(1)[0], 6, 0) + 1e7
noisy = clean + np.random.default_rng(1).normal(0, 0.04, clean.shape)
noisy[2, 10:14, 20:24] = np.nan
tifffile.imwrite("in.tif", noisy)
gains = []
for choice in ("off", "on"):
    d4r(f"in.tif out.tif --neighbours {choice}")
    result, seen = tifffile.imread("out.tif"), np.isfinite(noisy)
    assert (np.isfinite(result) == seen).all()
    gains.append(gain(clean[seen], noisy[seen], result[seen]))
assert gains[1] > gains[0] + 0.5, gains
