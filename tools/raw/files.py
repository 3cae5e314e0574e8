"""Writes a mosaic as a DNG, and reads the float TIFF that d4r develops."""

import struct
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.TiffImagePlugin import ImageFileDirectory_v2
from PIL.TiffTags import ASCII, BYTE, LONG, RATIONAL, SHORT, SIGNED_RATIONAL

# Huffman codes for differences of 0 to 16 bits are all this long, and count upwards.
CODE_BITS = 5


def lossless_jpeg(mosaic: NDArray[np.uint16]) -> bytes:
    """One stream for the whole mosaic, which like a CR2's or a NEF's can only be decoded on one core."""
    height, width = mosaic.shape
    samples = mosaic.astype(np.int32)
    first = np.vstack([np.full((1, 2), 0x8000, np.int32), samples[:-1, :2]])
    differences = (samples - np.hstack([first, samples[:, :-2]])).astype(np.int16).astype(np.int64).ravel()
    classes = np.frexp(differences)[1].astype(np.int64)
    own_bits = classes % 16
    codes = classes << own_bits | (differences - (differences < 0)) & ((1 << own_bits) - 1)
    ends = np.cumsum(CODE_BITS + own_bits)
    # Each code goes into the 32-bit word where it ends, and what sticks out into the one before.
    placed, word = codes << (-ends % 32), (ends - 1) // 32
    words = np.bincount(word, placed & 0xFFFFFFFF)
    words[:-1] += np.bincount(word, placed >> 32)[1:]
    coded = words.astype(">u4").tobytes()[: (ends[-1] + 7) // 8].replace(b"\xff", b"\xff\0")
    segments = {
        0xC3: struct.pack(">BHHB", 16, height, width // 2, 2) + bytes([0, 0x11, 0, 1, 0x11, 0]),
        0xC4: bytes([0, *(17 * (length == CODE_BITS) for length in range(1, 17)), *range(17)]),
        0xDA: bytes([2, 0, 0, 1, 0, 1, 0, 0]),
    }
    header = b"".join(
        struct.pack(">BBH", 0xFF, mark, len(data) + 2) + data for mark, data in segments.items()
    )
    return b"\xff\xd8" + header + coded + b"\xff\xd9"


def write_dng(
    path: Path,
    mosaic: NDArray[np.uint16],
    pattern: NDArray[np.int64],
    levels: tuple[int, int],
    xyz_to_camera: NDArray[np.float64],
    neutral: Iterable[float],
    stops: float,
) -> None:
    """`levels` are black and white, and `stops` is the baseline exposure."""
    (height, width), data = mosaic.shape, lossless_jpeg(mosaic)
    tags = {
        254: (LONG, 0),  # the main picture
        256: (LONG, width),
        257: (LONG, height),
        258: (SHORT, 16),  # bits a sample
        259: (SHORT, 7),  # JPEG
        262: (SHORT, 32803),  # a mosaic
        271: (ASCII, "d4r"),
        272: (ASCII, "Simulated camera"),
        273: (LONG, 0),  # Pillow counts the strip's offset from the directory's end
        277: (SHORT, 1),  # samples a pixel
        278: (LONG, height),  # rows a strip
        279: (LONG, len(data)),
        33421: (SHORT, pattern.shape),
        33422: (BYTE, bytes(pattern.ravel().tolist())),
        50706: (BYTE, bytes([1, 4, 0, 0])),  # DNG's version
        50708: (ASCII, "d4r simulated camera"),
        50714: (SHORT, levels[0]),
        50717: (SHORT, levels[1]),
        50721: (SIGNED_RATIONAL, tuple(xyz_to_camera.ravel().tolist())),
        50728: (RATIONAL, tuple(map(float, neutral))),
        50730: (SIGNED_RATIONAL, float(stops)),
        50778: (SHORT, 21),  # the matrix is for D65
    }
    directory = ImageFileDirectory_v2()
    for tag, (kind, value) in tags.items():
        directory.tagtype[tag], directory[tag] = kind, value
    with path.open("wb") as file:
        directory.save(file)
        file.write(data)


def read_float_tiff(path: Path) -> NDArray[np.float32]:
    """[y, x, RGB] from deflated strips with the floating-point predictor, which Pillow cannot read."""
    with path.open("rb") as file:
        tags = ImageFileDirectory_v2(file.read(8))
        file.seek(tags.next)
        tags.load(file)
    data, width = path.read_bytes(), tags[256]
    strips = b"".join(zlib.decompress(data[at : at + n]) for at, n in zip(tags[273], tags[279], strict=True))
    planes = np.frombuffer(strips, np.uint8).reshape(-1, 4 * width, 3).cumsum(1, dtype=np.uint8)
    floats = planes.reshape(-1, 4, 3 * width).transpose(0, 2, 1).copy().view(">f4")
    return floats.reshape(-1, width, 3).astype(np.float32)
