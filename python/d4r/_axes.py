"""Which axes of an array are a frame's, and which count the frames."""

from dataclasses import dataclass

from . import _native

EXAMPLES = "such as 'TYX', 'TCYX', or 'YXS' for colour"


@dataclass(frozen=True)
class Axes:
    #: Transposes the array so that it ends in rows, columns, and the samples if it has them.
    order: tuple[int, ...]
    has_samples: bool
    #: The letter and the length of each axis that counts frames.
    of_frames: tuple[tuple[str, int], ...]

    @classmethod
    def of(cls, shape: tuple[int, ...], letters: str | None) -> "Axes":
        if letters is None:
            letters = _obvious_letters(shape)
        letters = letters.upper()
        if len(letters) != len(shape):
            raise ValueError(f"axes {letters!r} do not fit the shape {shape}: give one letter for each axis")
        if letters.count("Y") != 1 or letters.count("X") != 1 or letters.count("S") > 1:
            raise ValueError(f"axes {letters!r} need one Y, one X and at most one S, {EXAMPLES}")
        if "S" in letters and not 1 <= shape[letters.index("S")] <= 4:
            raise ValueError(f"S is grey or RGB, with or without alpha; name other channels of {shape} C")
        order = sorted(range(len(shape)), key=lambda axis: "YXS".find(letters[axis]))
        of_frames = tuple(axis for axis in zip(letters, shape, strict=True) if axis[0] not in "YXS")
        return cls(tuple(order), "S" in letters, of_frames)

    def sequence(self) -> int | None:
        """The axis along which frames are neighbours, unless there is only one frame."""
        axis = _native.sequence_axis(list(self.of_frames))
        if axis is None and any(length > 1 and letter != "C" for letter, length in self.of_frames):
            raise ValueError("neighbours lie along time or depth: name that axis T or Z")
        return axis

    @property
    def way_back(self) -> tuple[int, ...]:
        return tuple(self.order.index(axis) for axis in range(len(self.order)))


def _obvious_letters(shape: tuple[int, ...]) -> str:
    if len(shape) < 2:
        raise ValueError(f"a picture has at least two axes, and the shape is {shape}")
    if len(shape) == 2:
        return "YX"
    if len(shape) == 3 and shape[2] in (3, 4) and shape[0] > 4:
        return "YXS"
    raise ValueError(f"the shape {shape} is ambiguous: give axes, {EXAMPLES}")
