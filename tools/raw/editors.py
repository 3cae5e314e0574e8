"""Renders RAW files and their denoised DNGs in LibRaw, darktable and RawTherapee, and compares the colours.

    python -m tools.raw.editors target/release/d4r renders IMG_0001.CR2 ...

Needs dcraw_emu, darktable-cli and rawtherapee-cli. The DNGs and the renders stay in the folder, and are
not made again.
"""

import argparse
import os
import struct
import subprocess
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# darktable's exposure module: manual, with no black correction, and so many stops.
SIDECAR = """\
<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description xmlns:darktable="http://darktable.sf.net/" darktable:xmp_version="4"
 darktable:history_end="1" darktable:iop_order_version="2" darktable:auto_presets_applied="0">
<darktable:history><rdf:Seq>
<rdf:li darktable:num="0" darktable:operation="exposure" darktable:enabled="1" darktable:modversion="6"
 darktable:params="{}" darktable:multi_name="" darktable:multi_priority="0"/>
</rdf:Seq></darktable:history></rdf:Description></rdf:RDF></x:xmpmeta>"""


def run(home: Path, *command: str | Path) -> None:
    """With none of the user's settings."""
    subprocess.run(
        command, check=True, capture_output=True, env={"HOME": str(home), "PATH": os.environ["PATH"]}
    )


def libraw(raw: Path, out: Path, stops: int) -> None:
    run(out.parent, "dcraw_emu", "-w", "-W", "-c", "0", "-b", str(2**stops), "-T", "-Z", out, raw)


def darktable(raw: Path, out: Path, stops: int) -> None:
    sidecar = out.with_suffix(".xmp")
    sidecar.write_text(SIDECAR.format(struct.pack("<iffffi", 0, 0, stops, 50, -4, 0).hex()))
    settings = ["plugins/darkroom/workflow=none", "plugins/imageio/format/tiff/bpp=8"]
    run(
        out.parent,
        "darktable-cli",
        raw,
        sidecar,
        out,
        "--core",
        *(f for s in settings for f in ("--conf", s)),
    )


def rawtherapee(raw: Path, out: Path, stops: int) -> None:
    profile = out.with_suffix(".pp3")
    profile.write_text(f"[Exposure]\nCompensation={stops}\n")
    run(out.parent, "rawtherapee-cli", "-o", out, "-p", profile, "-t", "-b8", "-c", raw)


EDITORS = {"LibRaw": libraw, "darktable": darktable, "RawTherapee": rawtherapee}


def mean_colour(editor: str, raw: Path, out: Path, stops: int) -> NDArray:
    if not out.exists():
        EDITORS[editor](raw, out, stops)
    return np.asarray(Image.open(out).convert("RGB")).mean((0, 1))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("d4r", help="the program")
    parser.add_argument("folder", type=Path)
    parser.add_argument("files", type=Path, nargs="+")
    args = parser.parse_args()
    folder = args.folder.resolve()
    folder.mkdir(exist_ok=True)
    print("How far the result's mean red, green and blue are from the original's, in percent")
    for raw in args.files:
        result = folder / f"{raw.stem}.dng"
        if not result.exists():
            subprocess.run([args.d4r, "denoise", raw, result], check=True)
        for editor in EDITORS:
            for stops in (0, 4):
                before, after = (
                    mean_colour(editor, file, folder / f"{raw.stem} {editor} +{stops} {role}.tif", stops)
                    for role, file in (("before", raw), ("after", result))
                )
                print(
                    f"{raw.name}, {editor}, +{stops} stops: {(100 * (after / before - 1)).round(2)}",
                    flush=True,
                )


if __name__ == "__main__":
    main()
