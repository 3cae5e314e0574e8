"""An OpenEXR file keeps its other layers and parts."""

import numpy as np
import OpenEXR

from .common import at, d4r, scene


def read(path):
    parts = OpenEXR.File(path, separate_channels=True).parts
    return {(part.name(), name): each.pixels for part in parts for name, each in part.channels.items()}


def changed(path):
    warnings, before, after = d4r(f"{path} out.exr"), read(path), read("out.exr")
    assert [(key, each.dtype) for key, each in before.items()] == [
        (key, each.dtype) for key, each in after.items()
    ]
    return warnings, sorted(
        " ".join(key).strip() for key in before if not np.array_equal(before[key], after[key])
    )


assert changed(at("@faults/layers_ao_first.exr")) == ("", [f"ViewLayer.Combined.{each}" for each in "BGR"])
assert "the channel ViewLayer.AO.R" in d4r("@faults/layers_ao_first.exr a.tif")

noisy = np.float32(scene(4)[1])


def part(name, channels):
    return OpenEXR.Part({"type": OpenEXR.scanlineimage}, channels, name)


rgb = dict(zip("RGB", noisy, strict=False))
OpenEXR.File([part("albedo", {**rgb}), part("beauty", {**rgb, "id": np.uint32(4e9 * noisy[3]) + 1})]).write(
    "in.exr"
)
assert changed("in.exr") == ("", ["beauty B", "beauty G", "beauty R"])
OpenEXR.File([part("left", {**rgb}), part("right", {**rgb})]).write("in.exr")
assert "only the layer left" in changed("in.exr")[0]
