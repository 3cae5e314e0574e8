"""Compiles every shaders/cuda/*.cu to the committed .fatbin beside it. Needs no GPU and no CUDA toolkit,
only NVIDIA's wheels in tools/requirements.txt.

`#include "..."` looks beside the source and in shaders/. There are no toolkit headers.
hopper*.cu is for compute capability 9.0 alone. The rest get machine code for the common GPUs, which spares
a first run some seconds, and PTX, which the driver compiles for any other from 8.0 up.
"""

import argparse
import ctypes
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from importlib import metadata
from pathlib import Path

SHADERS = Path(__file__).resolve().parent.parent / "shaders"
OPTIONS = ["--std=c++17", f"-I{SHADERS / 'cuda'}", f"-I{SHADERS}"]
# NVRTC declares its own PTX version, which only the newest drivers accept. Every CUDA 12 driver reads 8.0,
# and ptxas refuses a module that uses anything newer than it declares.
PTX_VERSION = "8.0"
OLDEST, HOPPER = "80", "90a"
# GeForce 30 and 40, Hopper, and GeForce 50.
COMMON = ["86", "90", "120"]


def installed(package: str, file: str) -> str:
    """The path of a file in one of NVIDIA's wheels. Another version would write other code."""
    pin = re.findall(rf"{package}==(\S+)", Path(__file__).with_name("requirements.txt").read_text())[0]
    for wheel in metadata.distributions(name=package):
        if wheel.version == pin:
            return str(wheel.locate_file(file))
    sys.exit(f"error: run `pip install {package}=={pin}` first")


def c_strings(words: list[str]) -> ctypes.Array[ctypes.c_char_p]:
    return (ctypes.c_char_p * len(words))(*(word.encode() for word in words))


def compile_to_ptx(source: Path, capability: str) -> bytes:
    library = installed("nvidia-cuda-nvrtc-cu12", "nvidia/cuda_nvrtc/lib")
    ctypes.CDLL(f"{library}/libnvrtc-builtins.so.12.9")  # NVRTC opens it by name, and it is on no search path
    nvrtc = ctypes.CDLL(f"{library}/libnvrtc.so.12")
    program = ctypes.c_void_p()

    def fetch(what: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
        text = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{what}")(program, text)
        return text.value.decode()

    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    # The pixel stages divide and take logarithms no more exactly than Vulkan does.
    quick = ["--use_fast_math"] if source.stem == "stages" else []
    options = c_strings([*OPTIONS, *quick, f"--gpu-architecture=compute_{capability}"])
    failed = nvrtc.nvrtcCompileProgram(program, len(options), options)
    print(fetch("ProgramLog"), end="", file=sys.stderr)
    if failed:
        sys.exit(f"error: {source} does not compile")
    return re.sub(r"(?m)^\.version .*$", f".version {PTX_VERSION}", fetch("PTX"), count=1).encode()


def assemble(ptx: bytes, capability: str, report: bool) -> bytes:
    ptxas = installed("nvidia-cuda-nvcc-cu12", "nvidia/cuda_nvcc/bin/ptxas")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "module.ptx").write_bytes(ptx)
        command = [ptxas, f"-arch=sm_{capability}", "-o", "module.cubin", "module.ptx"]
        subprocess.run(command, cwd=folder, check=True)
        machine_code = Path(folder, "module.cubin").read_bytes()
        if report:  # apart, since the code records the options
            subprocess.run([*command, "--verbose"], cwd=folder, check=True)
    return machine_code


def bundle(machine_code: dict[str, bytes], ptx: bytes | None) -> bytes:
    library = ctypes.CDLL(installed("nvidia-nvfatbin-cu12", "nvidia/nvfatbin/lib/libnvfatbin.so.12"))

    def call(name: str, *arguments: object) -> None:
        if status := getattr(library, f"nvFatbin{name}")(*arguments):
            sys.exit(f"error: nvFatbin{name} failed with status {status}")

    handle, size = ctypes.c_void_p(), ctypes.c_size_t()
    # The other modes need newer drivers.
    options = c_strings(["-compress-all", "-compress-mode=speed"])
    call("Create", ctypes.byref(handle), options, ctypes.c_size_t(len(options)))
    for capability, code in machine_code.items():
        call("AddCubin", handle, code, ctypes.c_size_t(len(code)), capability.encode(), None)
    if ptx:
        call("AddPTX", handle, ptx, ctypes.c_size_t(len(ptx) + 1), OLDEST.encode(), None, None)
    call("Size", handle, ctypes.byref(size))
    whole = ctypes.create_string_buffer(size.value)
    call("Get", handle, whole)
    return whole.raw


def build(source: Path, check: bool, report: bool) -> None:
    is_hopper = source.name.startswith("hopper")
    ptx = compile_to_ptx(source, HOPPER if is_hopper else OLDEST)
    machine_code = {each: assemble(ptx, each, report) for each in ([HOPPER] if is_hopper else COMMON)}
    target, module = source.with_suffix(".fatbin"), bundle(machine_code, None if is_hopper else ptx)
    if not target.exists() or target.read_bytes() != module:
        if check:
            sys.exit(f"error: {target} is stale: run tools/build_cuda.py")
        target.write_bytes(module)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sources", nargs="*", type=Path, help="only these .cu files")
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a module is stale")
    parser.add_argument("--report", action="store_true", help="show each kernel's registers and spills")
    args = parser.parse_args()
    sources = args.sources or sorted(SHADERS.glob("cuda/*.cu"))
    # A process for each file: within one, what NVRTC writes depends on what it has compiled before.
    with ProcessPoolExecutor(max_tasks_per_child=1) as pool:
        list(pool.map(partial(build, check=args.check, report=args.report), sources))


if __name__ == "__main__":
    main()
