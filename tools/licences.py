"""Writes LICENSE-THIRD-PARTY: the licences of every library that a binary or a wheel can hold.

python -m tools.licences [--check]
"""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

REPOSITORY = Path(__file__).parent.parent
TARGETS = [
    "x86_64-unknown-linux-gnu",
    "aarch64-unknown-linux-gnu",
    "aarch64-apple-darwin",
    "x86_64-pc-windows-msvc",
]
NOTICE = re.compile(r"(licen[cs]e|copying|copyright|notice|patents|unlicense)", re.IGNORECASE)
#: C++ that a library has taken in, whose licence is its first comment.
HEADERS = {"vk-mem": "vendor/VulkanMemoryAllocator/include/vk_mem_alloc.h"}
HEAD = """\
The libraries in d4r's programs and wheels, and their licences. Where a library offers a choice that includes
MIT, that one is given. The source of each is at https://crates.io/crates/NAME/VERSION.
tools/licences.py writes this file.
"""


def cargo(*words: str) -> str:
    line = ["cargo", *words, "--locked", "--features=python"]
    return subprocess.run(line, cwd=REPOSITORY, check=True, stdout=subprocess.PIPE, text=True).stdout


def linked_packages() -> list[dict[str, Any]]:
    targets = [f"--target={target}" for target in TARGETS]
    tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", *targets)
    linked = {tuple(line.split()[:2]) for line in tree.splitlines()}
    packages = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    return [one for one in packages if one["source"] and (one["name"], f"v{one['version']}") in linked]


def notices(package: dict[str, Any]) -> list[str]:
    root, terms = Path(package["manifest_path"]).parent, package["license"] or ""
    # Those further down belong to code that the library has taken in.
    files = sorted(path for path in root.rglob("*") if NOTICE.match(path.name) and path.is_file())
    files = [path for path in files if path.suffix != ".rs" and not {"tests", "benches"} & set(path.parts)]
    if "AND" not in terms and any("MIT" in path.name.upper() for path in files):
        files = [path for path in files if not re.search("APACHE|ZLIB|UNLICENSE", path.name.upper())]
    if not files:
        authors = ", ".join(re.sub(r"\s*<.*>", "", author) for author in package["authors"]) or "its authors"
        return [
            f"By {authors}, under {terms}. It comes with no text of its own; those terms are in this file."
        ]
    return ["\n".join(map(str.rstrip, path.read_text("utf-8").strip().splitlines())) for path in files]


def header_notices(package: dict[str, Any]) -> list[str]:
    if package["name"] not in HEADERS:
        return []
    header = Path(package["manifest_path"]).parent / HEADERS[package["name"]]
    return [re.sub(r"(?m)^// ?", "", header.read_text("utf-8").split("\n\n")[0]).strip()]


def main() -> None:
    users = defaultdict(set)
    for package in linked_packages():
        for text in notices(package) + header_notices(package):
            users[text].add(f"{package['name']} {package['version']}")
    parts = sorted(f"{'=' * 80}\n{', '.join(sorted(names))}\n\n{text}\n" for text, names in users.items())
    text, path = "\n".join([HEAD, *parts]), REPOSITORY / "LICENSE-THIRD-PARTY"
    if "--check" not in sys.argv:
        path.write_text(text, "utf-8")
    elif path.read_text("utf-8") != text:
        sys.exit(f"{path.name} is out of date: run python -m tools.licences")


if __name__ == "__main__":
    main()
