"""Write a small drawn file for each kind that is easily misread, or stripped of a part, into a folder.

pip install numpy pillow tifffile imagecodecs OpenEXR
python -m tools.make_faults tests/inputs/faults
"""

import io
import os
import struct
import sys
from pathlib import Path
from typing import Any

import numpy as np
import OpenEXR
import tifffile
from numpy.typing import NDArray
from PIL import Image, PngImagePlugin

from tools.make_scenes import HEIGHT, WIDTH, Floats, linear, noisy, rendered, scene

Entry = tuple[int, int, int, bytes]

ASCII, LONG, UNDEFINED = 2, 4, 7


def bytes8(picture: Floats) -> NDArray[np.uint8]:
    return np.rint(picture * 255).clip(0, 255).astype(np.uint8)


def write_tiff(name: str, samples: NDArray[Any], **options: Any) -> None:
    photometric = "rgb" if samples.ndim == 3 else "minisblack"
    tifffile.imwrite(name, samples, photometric=photometric, metadata=None, **options)


def containers() -> None:
    colour = bytes8(noisy(scene(), 0.05))
    slices = np.moveaxis(colour, -1, 0)
    tifffile.imwrite("stack_one_directory.tif", slices, imagej=True, truncate=True, metadata={"axes": "ZYX"})
    infrared = np.full((HEIGHT, WIDTH), 200, np.uint8)
    write_tiff("scan_with_infrared.tif", np.dstack([colour, infrared]), extrasamples=["unspecified"])
    write_tiff("uint32.tif", colour.astype(np.uint32) * 0x01010101)
    write_tiff("int16.tif", slices[0].astype(np.int16) * 100)
    write_tiff("zstd.tif", colour, compression="zstd")
    Image.fromarray(colour).convert("YCbCr").save("ycbcr.tif")
    Image.fromarray(colour).save("colour.bmp")
    beauty = rendered(linear(scene())).astype(np.float16)
    layers = {"AO": np.ones_like(beauty), "Combined": beauty}
    channels = {
        f"ViewLayer.{layer}.{name}": samples[..., index].copy()
        for layer, samples in layers.items()
        for index, name in enumerate("RGB")
    }
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    OpenEXR.File(header, channels).write("layers_ao_first.exr")


def exr_by_hand(channels: list[tuple[bytes, int]], blocks: list[bytes], mipmap: bool) -> bytes:
    """An uncompressed 8x8 OpenEXR of halves. A channel is a name and its pixels for each sample."""
    listed = b"".join(name + b"\0" + struct.pack("<4i", 1, 0, step, step) for name, step in channels)
    window = struct.pack("<4i", 0, 0, 7, 7)
    attributes = [
        (b"channels", b"chlist", listed + b"\0"),
        (b"compression", b"compression", b"\0"),
        (b"dataWindow", b"box2i", window),
        (b"displayWindow", b"box2i", window),
        (b"lineOrder", b"lineOrder", b"\0"),
        (b"pixelAspectRatio", b"float", struct.pack("<f", 1)),
        (b"screenWindowCenter", b"v2f", bytes(8)),
        (b"screenWindowWidth", b"float", struct.pack("<f", 1)),
    ]
    if mipmap:
        attributes.append((b"tiles", b"tiledesc", struct.pack("<IIB", 8, 8, 1)))
    header = b"v/1\1" + long(0x202 if mipmap else 2)
    header += (
        b"".join(b"\0".join([name, kind, long(len(value)) + value]) for name, kind, value in attributes)
        + b"\0"
    )
    offsets = np.cumsum([len(header) + 8 * len(blocks), *map(len, blocks[:-1])])
    return header + offsets.astype("<u8").tobytes() + b"".join(blocks)


def exr_layouts() -> None:
    def halves(count: int) -> bytes:
        return long(2 * count) + np.full(count, 0.18, "<f2").tobytes()

    levels = [struct.pack("<4i", 0, 0, level, level) + halves((8 >> level) ** 2) for level in range(4)]
    Path("mipmap.exr").write_bytes(exr_by_hand([(b"Y", 1)], levels, mipmap=True))
    rows = [long(row) + halves(8 if row % 2 else 16) for row in range(8)]
    Path("refused_subsampled.exr").write_bytes(
        exr_by_hand([(b"BY", 2), (b"RY", 2), (b"Y", 1)], rows, mipmap=False)
    )


def jpeg(**options: Any) -> bytes:
    file = io.BytesIO()
    Image.fromarray(bytes8(noisy(scene(), 0.05))).save(file, "JPEG", quality=90, **options)
    return file.getvalue()


def directory(entries: list[Entry]) -> bytes:
    """A little-endian TIFF directory. Each entry is a tag, a type, a count, and a value or its offset."""
    rows = b"".join(struct.pack("<HHI4s", *entry) for entry in entries)
    return struct.pack("<H", len(entries)) + rows + bytes(4)


def long(number: int) -> bytes:
    return struct.pack("<I", number)


def exif_with_overhanging_note() -> bytes:
    """The maker note's length covers its directory, but not the value that the directory points to."""
    make, camera = b"OLYMPUS OPTICAL CO.,LTD\0", b"Drawn test camera".ljust(32, b"\0")
    make_at, shot_at, note_at, note_length = 38, 62, 80, 26
    main = directory([(271, ASCII, len(make), long(make_at)), (34665, LONG, 1, long(shot_at))])
    shot = directory([(37500, UNDEFINED, note_length, long(note_at))])
    note = b"OLYMP\0\1\0" + directory([(0x209, UNDEFINED, len(camera), long(note_at + note_length))])
    return b"Exif\0\0II*\0" + long(8) + main + make + shot + note + camera


def metadata() -> None:
    Path("maker_note_overhang.jpg").write_bytes(jpeg(exif=exif_with_overhanging_note()))
    exif = Image.Exif()
    exif.update({282: 300, 283: 300, 296: 2})
    Path("exif_300_jfif_72.jpg").write_bytes(jpeg(exif=exif, dpi=(72, 72)))
    video = b"\0\0\0\x18ftypmp42".ljust(2000, b"\1")
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        '<rdf:Description xmlns:GCamera="http://ns.google.com/photos/1.0/camera/" GCamera:MotionPhoto="1" '
        f'GCamera:MicroVideo="1" GCamera:MicroVideoOffset="{len(video)}"/></rdf:RDF></x:xmpmeta>'
    )
    Path("motion_photo.jpg").write_bytes(jpeg(xmp=xmp.encode()) + video)
    picture, caption = jpeg(), b"\x1c\x02\x78\0\x0aDrawn test"
    index = struct.pack(">4s2sHI4sII", b"AXS!", b"\0\1", 1, 0, b"IPTC", len(caption), len(picture) + 24)
    end = struct.pack(">4sII", b"AXS!", len(picture), 0)
    Path("caption_in_trailer.jpg").write_bytes(picture + index + caption + end)


def damaged() -> None:
    colour = bytes8(noisy(scene(), 0.05))
    write_tiff("damaged_deflate.tif", colour, compression="zlib")
    for name, data in [
        ("damaged_deflate.tif", Path("damaged_deflate.tif").read_bytes()),
        ("damaged.jpg", jpeg()),
    ]:
        middle = len(data) // 2
        Path(name).write_bytes(data[:middle] + bytes(512) + data[middle + 512 :])


def frames() -> None:
    colour = bytes8(noisy(scene(), 0.05))
    file = io.BytesIO()
    Image.fromarray(colour).save(file, "PNG")
    Path("three_frames_piped.png").write_bytes(file.getvalue() * 3)
    with tifffile.TiffWriter("camera_with_thumbnail.tif") as tiff:
        tiff.write(colour, photometric="rgb", metadata=None, extratags=[(271, "s", 0, "Drawn", False)])
        tiff.write(colour[::4, ::4], photometric="rgb", metadata=None)
    counts = np.rint(500 + 400 * noisy(scene().mean(axis=-1), 0.05))
    cards = {
        "SIMPLE": "T",
        "BITPIX": 16,
        "NAXIS": 2,
        "NAXIS1": WIDTH,
        "NAXIS2": HEIGHT,
        "BZERO": 32768,
        "EXPTIME": 30,
    }
    header = "".join(f"{key:8}= {value:>20}".ljust(80) for key, value in cards.items()) + "END"
    data = (counts - 32768).astype(">i2").tobytes()
    Path("exposure.fits").write_bytes(header.ljust(2880).encode() + data + bytes(-len(data) % 2880))


def curves() -> None:
    for name, kind, value, level in [
        ("linear_grey.png", b"gAMA", struct.pack(">I", 100_000), 46),
        ("pq_white.png", b"cICP", b"\x09\x10\0\1", 148),
    ]:
        chunks = PngImagePlugin.PngInfo()
        chunks.add(kind, value)
        Image.new("RGB", (32, 32), (level,) * 3).save(name, pnginfo=chunks)


if __name__ == "__main__":
    os.chdir(sys.argv[1])
    for make_some in (containers, exr_layouts, metadata, damaged, frames, curves):
        make_some()
