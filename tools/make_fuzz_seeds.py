"""Writes small files for the fuzzers to start from, a folder for each corpus. `fuzz/run` calls it."""

import io
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pillow_heif
import tifffile
from astropy.io import fits
from PIL import Image

REPOSITORY = Path(__file__).parent.parent
INPUTS = REPOSITORY / "tests/inputs"
SAMPLES = np.random.default_rng(0).integers(0, 255, (3, 12, 12, 4), np.uint8)
PICTURE = Image.fromarray(SAMPLES[0, ..., :3])


def saved(picture: Image.Image, kind: str, **options: Any) -> bytes:
    picture.save(file := io.BytesIO(), kind, **options)
    return file.getvalue()


def tiff(samples: np.ndarray, **options: Any) -> bytes:
    tifffile.imwrite(file := io.BytesIO(), samples, **options)
    return file.getvalue()


def pictures() -> Iterator[bytes]:
    files = (path for path in sorted(INPUTS.rglob("*")) if path.is_file() and path.suffix != ".md")
    return (path.read_bytes() for path in files if path.stat().st_size < 48 << 10)


def phones() -> Iterator[bytes]:
    pillow_heif.register_heif_opener()
    turned = Image.Exif()
    turned[274] = 6
    for kind in ("HEIF", "AVIF"):
        yield saved(PICTURE, kind, exif=turned.tobytes(), xmp=b"<x/>")
        yield saved(Image.fromarray(SAMPLES[0]), kind)
    yield saved(Image.new("RGB", (70, 66), "teal"), "HEIF", tile_size=64)
    yield bytes(imagecodecs.jpegxl_encode(SAMPLES[0], lossless=True))
    yield bytes(imagecodecs.jpegxl_encode_jpeg(saved(PICTURE, "JPEG", exif=turned)))


def jpegs() -> Iterator[bytes]:
    yield saved(PICTURE, "MPO", save_all=True, append_images=[PICTURE])
    yield saved(PICTURE, "JPEG", progressive=True) + b"\0\0\0\x18ftypmp42"
    yield saved(PICTURE.resize((32, 32)), "JPEG", restart_marker_blocks=1, quality=30)
    yield from (
        (INPUTS / "faults" / name).read_bytes() for name in ("motion_photo.jpg", "caption_in_trailer.jpg")
    )


def stacks() -> Iterator[bytes]:
    frames = SAMPLES[..., 0].astype(np.uint16)
    kinds: list[dict[str, Any]] = [
        {"imagej": True, "truncate": True},
        {"ome": True, "compression": "zstd"},
        {"bigtiff": True, "tile": (16, 16)},
        {"truncate": True},
    ]
    yield from (tiff(frames, photometric="minisblack", **kind) for kind in kinds)
    yield from (tiff(frames.astype(kind), photometric="minisblack") for kind in ("i4", ">f8"))
    yield tiff(SAMPLES[0], photometric="rgb", extrasamples=["unspecified"])
    yield tiff(SAMPLES[0, ..., :3], photometric="ycbcr")


def fits_files() -> Iterator[bytes]:
    header = fits.Header({"CRPIX1": 3.5, "ROWORDER": "TOP-DOWN"})
    for parts in (
        [fits.PrimaryHDU(SAMPLES[..., 0].astype(np.uint16), header)],
        [fits.PrimaryHDU(SAMPLES[:2, ..., 0].astype(np.int16), fits.Header({"BLANK": 7}))],
        [fits.PrimaryHDU(), fits.ImageHDU(SAMPLES[0, ..., 0] / 2), fits.ImageHDU(SAMPLES[1, ..., 0])],
    ):
        fits.HDUList(parts).writeto(file := io.BytesIO())
        yield file.getvalue()


def raw_files() -> Iterator[bytes]:
    def opcodes(*each: tuple[int, bytes]) -> bytes:
        listed = (struct.pack(">4I", number, 0x01030000, 0, len(data)) + data for number, data in each)
        return struct.pack(">I", len(each)) + b"".join(listed)

    area = struct.pack(">8I", 0, 0, 12, 12, 0, 1, 1, 1)
    gain_map = (9, area + struct.pack(">2I4dI4f", 2, 2, 1, 1, 0, 0, 1, 1, 1.5, 1.5, 2))
    curves = [(7, area + struct.pack(">I2H", 2, 0, 65535)), (8, area + struct.pack(">I2d", 1, 0, 1))]
    bad_sites = [(4, struct.pack(">2I", 0, 0)), (5, struct.pack(">9I", 0, 1, 1, 2, 2, 4, 4, 6, 6))]
    tags: list[tuple[int, str | int, int, object]] = [
        (271, "s", 0, "Acme"),
        (274, "H", 1, 6),
        (50706, "B", 4, (1, 4, 0, 0)),
        (50719, "H", 2, (1, 1)),
        (50720, "H", 2, (8, 8)),
        (50721, "2i", 9, [number for value in np.eye(3, dtype=int).flat for number in (value, 1)]),
        (50728, "2I", 3, (1, 2, 1, 1, 2, 3)),
        (50829, "H", 4, (0, 0, 12, 12)),
    ]
    lists = {51008: opcodes(*bad_sites), 51009: opcodes(gain_map, *curves), 51022: opcodes(gain_map)}
    tags += [(tag, 7, len(data), data) for tag, data in lists.items()]
    bayer = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2)), (50714, "H", 1, 9), (50717, "H", 1, 250)]
    samples = SAMPLES[0].astype(np.uint16)
    yield tiff(samples[..., 0], photometric="cfa", extratags=tags + bayer)
    yield tiff(samples[..., :3], photometric="linear_raw", planarconfig="contig", extratags=tags)
    block = tiff(SAMPLES[0, :1, :1, 0], extratags=tags[:2])
    yield b"\0\0\0\x0cftypcrx " + b"".join(
        struct.pack(">I", 8 + len(block)) + name + block for name in (b"CMT1", b"CMT2", b"CMT3")
    )


def streams() -> Iterator[bytes]:
    yield from (2 * saved(PICTURE, kind) for kind in ("PNG", "JPEG", "PPM"))
    yield 2 * b"P2 2 1 9 3 4\n"
    for colour, length in ((b"420jpeg", 36), (b"422p10 XCOLORRANGE=FULL", 96), (b"mono", 24)):
        yield b"YUV4MPEG2 W6 H4 F25:1 C" + colour + b"\n" + 2 * (b"FRAME\n" + SAMPLES.tobytes()[:length])


def exif_blocks() -> Iterator[bytes]:
    for name in ("jpeg/metadata_wide_gamut.jpg", "jpeg/orientation6.jpg", "variants/maker_note.jpg"):
        yield subprocess.check_output(["exiftool", "-b", "-EXIF", INPUTS / name])


def main() -> None:
    corpora = {
        "picture": pictures(),
        "picture-phone": phones(),
        "picture-jpeg": jpegs(),
        "picture-stack": stacks(),
        "picture-fits": fits_files(),
        "picture-raw": raw_files(),
        "stream": streams(),
        "exif": exif_blocks(),
        "model": [(REPOSITORY / "models/fast.safetensors").read_bytes()],
        "photoshop": [b"8BIM\4\4\0\0\0\0\0\7\34\2\31\0\2ab\0" + b"8BIM\3\355\1a\0\0\0\1x"],
        "jpeg_segment": [
            b"\xe0JFIF\0\1\2\1\0H\0H\0\0",
            b"\xe2ICC_PROFILE\0\1\1" + saved(PICTURE, "PNG"),
            b"\xe1http://ns.adobe.com/xap/1.0/\0<x/>",
        ],
        "png_chunk": [
            b"tEXtRaw profile type iptc\0\niptc\n 4\n3842494d\n",
            b"iTXtTitle\0\0\0en\0Titel\0text",
            b"zTXtComment\0\0\170\234\113\4\0\0\142\0\142",
            b"pHYs\0\0\56\43\0\0\56\43\1",
        ],
    }
    for name, seeds in corpora.items():
        folder = Path(sys.argv[1], name)
        folder.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds):
            (folder / f"seed-{index}").write_bytes(seed)


if __name__ == "__main__":
    main()
