"""Hides a picture in each place that files have for one, and looks for it after a crop."""

import base64
import io
import struct
from pathlib import Path

import numpy as np
import OpenEXR
import tifffile
from PIL import Image, PngImagePlugin

from .common import at, d4r, scene, set_tags, tags

JPEG = Path(at("%pictures/clean/preview.jpg")).read_bytes()
PLAIN = np.random.default_rng(1).integers(1, 255, 48 * 32 * 3, np.uint8).tobytes()
SECRETS = [JPEG[-60:-2], PLAIN[100:160], base64.b64encode(JPEG)[300:360], base64.b64encode(PLAIN)[300:360]]
SECRETS.append(JPEG[-60:-2].hex().encode())
PHOTO = Image.fromarray(np.uint8(255 * scene()[1]))


def holds_secret(name):
    return any(secret in Path(name).read_bytes() for secret in SECRETS)


def check(name, outputs=("jpg", "tif", "png"), is_preview=True):
    assert holds_secret(name), name
    for output in (f"out.{extension}" for extension in outputs):
        assert "not kept" in d4r(f"{name} {output} --crop 16x16+0+0") or name.endswith("exr"), (name, output)
        assert not holds_secret(output), (name, output)
        if is_preview:
            d4r(f"{name} {output} --strength 0", command="upscale")
            assert not holds_secret(output), (name, output)


def jpeg(name, marker, data, trailer=b""):
    PHOTO.save(file := io.BytesIO(), "JPEG")
    segment = struct.pack(">BBH", 0xFF, marker, len(data) + 2) + data
    Path(name).write_bytes(b"\xff\xd8" + segment + file.getvalue()[2:] + trailer)
    return name


def xmp(name, properties):
    body = f"<rdf:RDF><rdf:Description xmp:Rating='4'>{properties}</rdf:Description></rdf:RDF>"
    return jpeg(name, 0xE1, b"http://ns.adobe.com/xap/1.0/\0" + body.encode())


def note(name, data):
    exif = Image.Exif()
    exif.get_ifd(0x8769).update({0x927C: data, 0x8827: 6400})
    PHOTO.save(name, exif=exif)
    return name


check(jpeg("jfxx.jpg", 0xE0, b"JFXX\0\x13\x30\x20" + PLAIN))
check(jpeg("flashpix.jpg", 0xE2, b"FPXR\0\0\2" + JPEG))
check(jpeg("thermal.jpg", 0xE3, PLAIN), is_preview=False)
check(jpeg("comment.jpg", 0xFE, base64.b64encode(JPEG)))
check(jpeg("trailer.jpg", 0xFE, b"", b"maker" + JPEG))
check(
    jpeg("extended.jpg", 0xE1, b"http://ns.adobe.com/xmp/extension/\0" + base64.b64encode(JPEG)),
    is_preview=False,
)
check(xmp("depth.jpg", f"<GDepth:Data>{base64.b64encode(JPEG).decode()}</GDepth:Data>"), is_preview=False)
check(xmp("unknown.jpg", f"<my:small>{base64.b64encode(JPEG).decode()}</my:small>"))
check(xmp("mask.jpg", f"<my:mask>{base64.b64encode(PLAIN).decode()}</my:mask>"), is_preview=False)
assert b"Rating='4'" in Path("out.png").read_bytes()
check(xmp("broken.jpg", f"<xmp:Thumbnails>{base64.b64encode(JPEG).decode()}"))
check(note("minolta.jpg", b"\0\0\2" + JPEG[JPEG.index(b"\xff\xdb") :].rjust(len(JPEG), b"\xd8")))
check(note("uncompressed.jpg", PLAIN), is_preview=False)
assert tags("out.jpg")["ISO"] == 6400

PHOTO.save("iptc.jpg")
set_tags("iptc.jpg", f"-IPTC:ObjectPreviewData<={at('%pictures/clean/preview.jpg')}", "-IPTC:City=Rome")
check("iptc.jpg")
assert tags("out.jpg")["City"] == "Rome"

chunks = PngImagePlugin.PngInfo()
chunks.add(b"prVw", PLAIN)
PHOTO.save("chunk.png", pnginfo=chunks)
check("chunk.png", is_preview=False)
chunks = PngImagePlugin.PngInfo()
chunks.add_text("Raw profile type app2", f"\napp2\n{len(JPEG)}\n{JPEG.hex()}")
PHOTO.save("text.png", pnginfo=chunks)
check("text.png")

tifffile.imwrite("private.tif", np.asarray(PHOTO), extratags=[(65000, 7, len(JPEG), JPEG, True)])
check("private.tif")

preview = OpenEXR.PreviewImage(np.ones((32, 36), np.uint32))
OpenEXR.File({"preview": preview}, {"Y": np.float32(scene()[1])}).write("preview.exr")
Path("preview.exr").write_bytes(Path("preview.exr").read_bytes().replace(b"\1" * len(PLAIN), PLAIN))
check("preview.exr", ["exr"])

d4r("%pictures/preview-maker-note.jpg out.jpg --crop 32x32+0+0")
assert tags("out.jpg")["ISO"] == 6400
assert not d4r("%pictures/preview-maker-note.jpg out.jpg --strength 0", command="upscale")
