"""The d4r command."""

import glob
import signal
import sys

from . import _native


def main() -> int:
    # Python's own handler would wait for the command to end.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    words = sys.argv[1:]
    if sys.platform == "win32":
        # Windows leaves `*.jpg` for the program to expand. Brackets are plain letters there.
        words = [path for word in words for path in sorted(glob.glob(word.replace("[", "[[]"))) or [word]]
    return _native.run_command_line(["d4r", *words])


if __name__ == "__main__":
    sys.exit(main())
