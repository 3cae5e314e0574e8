"""Older Olympus and Nikon cameras leave a note's values outside it, counted from the EXIF block's start."""

import io
import struct
from pathlib import Path

from PIL import Image

from .common import d4r, tags

CAMERA, NOTE_AT = b"Drawn test camera\0", 200


def table(*entries):
    return (
        struct.pack("<H", len(entries)) + b"".join(struct.pack("<HHII", *each) for each in entries) + bytes(4)
    )


for make, signature, tag, name in [
    (b"OLYMPUS\0", b"OLYMP\0\1\0", 0x207, "CameraType"),
    (b"NIKON\0\0\0", b"", 0x8F, "SceneMode"),
]:
    for value_at in [120, 900]:
        note = signature + table((tag, 2, len(CAMERA), value_at))
        block = bytearray(1000)
        parts = [(0, b"II*\0\x08\0\0\0"), (8, table((271, 2, 8, 40), (34665, 4, 1, 60))), (40, make)]
        parts += [(60, table((37500, 7, len(note), NOTE_AT))), (NOTE_AT, note), (value_at, CAMERA)]
        for at, part in parts:
            block[at : at + len(part)] = part
        Image.new("L", (16, 16)).save(file := io.BytesIO(), "JPEG", exif=b"Exif\0\0" + block)
        Path("in.jpg").write_bytes(file.getvalue())
        for line in ["in.jpg a.tif", "a.tif b.jpg", "in.jpg c.jpg --crop 8x8+0+0"]:
            assert d4r(line) == "" and tags(line.split()[1])[name] == "Drawn test camera", (
                make,
                value_at,
                line,
            )
