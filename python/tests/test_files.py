import shutil
from pathlib import Path

import d4r
import pytest

REPOSITORY = Path(__file__).parents[2]
PHOTO = REPOSITORY / "tests/golden/input.png"


@pytest.mark.filterwarnings("ignore:.*no deblur model")
@pytest.mark.parametrize("job", ["denoise", "upscale", "deblur"])
def test_a_file_is_the_commands_byte_for_byte(job, command, fast):
    shutil.copy(PHOTO, "in.png")
    command(f"{job} in.png command.jpg --quality 80 --model fast --device cpu")
    summary = getattr(d4r, f"{job}_file")(Path("in.png"), "own.jpg", quality=80, **fast)
    assert Path("own.jpg").read_bytes() == Path("command.jpg").read_bytes()
    assert summary.removed > 1
    assert (summary.look, summary.blur is None) == ("sharp" if job == "upscale" else None, job != "deblur")


def test_failures_name_the_file_and_lose_nothing(fast):
    Path("notes.png").write_text("A shopping list, and no picture.")
    original = shutil.copy(next(REPOSITORY.glob("tests/**/mosaic.dng")), "shot.dng")
    for paths, error in [
        (("absent.png", "out.png"), FileNotFoundError),
        (("notes.png", "out.png"), ValueError),
        ((original, "shot.dng"), FileExistsError),
    ]:
        with pytest.raises(error, match=paths[0]):
            d4r.denoise_file(*paths, **fast)
    with pytest.raises(OSError, match="nowhere"):
        d4r.denoise_file(PHOTO, "nowhere/out.png", **fast)
    assert sorted(path.name for path in Path().glob("[!.]*")) == ["notes.png", "shot.dng"]


def test_the_command_gives_its_status_and_its_version(command):
    assert command("--version").stdout == f"d4r {d4r.__version__}\n"
    assert "absent.png" in command("denoise absent.png out.png", status=1).stderr
    assert "Usage: d4r denoise" in command("denoise", status=2).stderr
