"""Clean clips, [clip, frame, RGB, y, x]: still scenes set in motion, and what no motion explains."""

import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging import blur, change_some, either, log_uniform, ramp, to_rgb, to_ycc, uniform
from .scenes import specimen

LENGTH = 9  # frames
MARGIN = 48  # of a scene around the frame; beyond it the scene is mirrored
STILL_SHARE = 0.24  # of clips have a camera that does not move


def each_frame(draw: Tensor) -> Tensor:
    """From one draw for each clip, [clip, 1, 1, 1], to one that suits clips."""
    return draw[:, None]


def times(like: Tensor) -> Tensor:
    return torch.arange(LENGTH, device=like.device).view(1, -1, 1, 1, 1)


def smooth_field(like: Tensor, channels: int, cells: int, side: int) -> Tensor:
    return F.interpolate(like.new_empty(len(like), channels, cells, cells).normal_(), side, mode="bicubic")


def places(like: Tensor, side: int) -> Tensor:
    """[1, (across, down), y, x], in pixels from the middle."""
    i = torch.arange(side, device=like.device).float() - side // 2
    return torch.stack(torch.meshgrid(i, i, indexing="xy"))[None]


def filmed(scene: Tensor, path: Tensor, mode: str = "bicubic") -> Tensor:
    """path: [clip, frame, (across, down), y, x], where in the scene each pixel looks."""
    size = scene.shape[-1]
    grid = ((path + size // 2) * (2 / (size - 1)) - 1).permute(0, 1, 3, 4, 2).flatten(1, 2)
    frames = F.grid_sample(scene, grid, mode, "reflection", align_corners=True)
    return frames.unflatten(2, (LENGTH, -1)).transpose(1, 2).clamp(0, 1)


def streaked(scene: Tensor, stroke: Tensor) -> Tensor:
    """As an open shutter blurs it. stroke: [clip, (across, down), 1, 1], in pixels."""
    size = scene.shape[-1]
    across, down = torch.fft.rfftfreq(size, device=scene.device), torch.fft.fftfreq(size, device=scene.device)
    response = torch.sinc(stroke[:, :1] * across + stroke[:, 1:] * down[:, None])
    return torch.fft.irfft2(torch.fft.rfft2(scene) * response, s=(size, size))


def moving(scene: Tensor, view: Tensor, moments: Tensor, speed: Tensor) -> Tensor:
    """Pans, turns, zooms, bends and shakes. speed is in pixels a frame."""
    place, pan = places(scene, view.shape[-1]), uniform(scene, -1, 1, 2)
    turn, grow = (uniform(scene, -1, 1) * either(0.5, uniform(scene, 0, 0.006), 0.0) for _ in "tg")
    velocity = pan + grow * place + turn * torch.cat([-place[:, 1:], place[:, :1]], 1)
    bend = smooth_field(scene, 2, 6, view.shape[-1]) * either(0.45, uniform(scene, 0, 0.5), 0.0)
    shake = torch.randn_like(view[..., :1, :1]) * each_frame(either(0.5, uniform(scene, 0, 0.6), 0.0))
    scene = streaked(scene, pan * speed * either(0.4, uniform(scene, 0, 0.7), 0.0))
    return filmed(scene, view + each_frame(speed) * (each_frame(velocity + bend) * moments + shake))


def sampling(scene: Tensor, side: int, is_still: Tensor) -> tuple[Tensor, Tensor]:
    """Where the pixels of each frame look before anything moves, and when."""
    odd_frames, odd_rows = times(scene) % 2, torch.arange(side, device=scene.device)[:, None] % 2
    # Coarse sampling aliases fine detail, which then crawls.
    view = each_frame(places(scene, side) * either(0.35, uniform(scene, 1, 1.6), 1.0))
    across, down = view.expand(-1, LENGTH, -1, -1, -1).split(1, 2)
    # One field of interlaced video has every second row. Its neighbours may have the others.
    is_field, takes_turns = (each_frame(uniform(scene, 0, 1) < share) for share in (0.04, 0.5))
    down = torch.where(is_field, 2 * down + takes_turns * odd_frames, down)
    # Water and leaves: detail that moves on its own.
    ripple = smooth_field(scene, 2 * LENGTH, side // 6, side).unflatten(1, (LENGTH, 2))
    ripples = uniform(scene, 0, 1) < torch.where(is_still, 0.15, 0.45)
    ripple = ripple * each_frame(ripples * log_uniform(scene, 0.04, 0.7))
    is_combed = each_frame(uniform(scene, 0, 1) < 0.02)  # both fields in one frame
    return torch.cat([across, down], 2) + ripple, times(scene) - LENGTH // 2 + is_combed * odd_rows / 2


def flickering(clips: Tensor) -> Tensor:
    jitter = torch.rand_like(clips[:, :, :1, :1, :1]) * 2 - 1
    return clips * (1 + jitter * each_frame(log_uniform(clips, 0.003, 0.1)))


def fading(clips: Tensor) -> Tensor:
    """Into another clip, or into black."""
    share = each_frame(uniform(clips, -0.2, 1)) + times(clips) * each_frame(uniform(clips, -0.15, 0.15))
    other = clips.roll(1, 0).flip(3) * each_frame(uniform(clips, 0, 1).round())
    return torch.lerp(clips, other, share.clamp(0, 1))


def flashing(clips: Tensor) -> Tensor:
    """One frame is much brighter or darker, or with a rolling shutter a part of it."""
    is_hit = times(clips) == each_frame(uniform(clips, 0, LENGTH).floor())
    is_hit = is_hit & (ramp(clips)[:, None] > each_frame(uniform(clips, -1, 0.8)) * clips.shape[-1])
    gain, veil = log_uniform(clips, 0.3, 4), either(0.3, uniform(clips, 0, 1), 0.0)
    return torch.where(is_hit, clips * each_frame(gain) + each_frame(veil), clips)


def with_video_colours(scene: Tensor) -> Tensor:
    """Nearly all video has held its colours at half size."""
    luma, chroma = to_ycc(scene).split([1, 2], 1)
    return to_rgb(torch.cat([luma, blur(chroma, uniform(scene, 0.6, 1.4))], 1))


def animated(scene: Tensor, fastest: float = 14) -> Tensor:
    """A background, two layers that hide it, changes of light, and cuts."""
    size, is_still = scene.shape[-1], uniform(scene, 0, 1) < STILL_SHARE
    view, moments = sampling(scene, size - 2 * MARGIN, is_still)
    clips = moving(scene, view, moments, ~is_still * log_uniform(scene, 0.15, fastest))
    for turn, cells in ((1, 5), (2, 14)):
        shape = smooth_field(scene, 1, cells, size) - either(0.5, uniform(scene, 0.2, 1.5), 9.0)
        layer = torch.cat([scene.roll(turn, 0), torch.sigmoid(shape * log_uniform(scene, 10, 150))], 1)
        layer = moving(layer, view, moments, log_uniform(scene, 0.5, 1.4 * fastest))
        clips = torch.lerp(clips, layer[:, :, :3], layer[:, :, 3:])
    for share, change in ((0.2, flickering), (0.03, fading), (0.05, flashing)):
        change_some(share, change, clips)
    is_after_a_cut = times(scene) > each_frame(either(0.07, uniform(scene, 0, LENGTH - 1), float(LENGTH)))
    return torch.where(is_after_a_cut, clips.roll(5, 0), clips).clamp(0, 1)


def scrolled(page: Tensor) -> Tensor:
    """By whole pixels, or not at all, as on a screen."""
    step = either(0.6, uniform(page, -1, 1, 2) * log_uniform(page, 1, 30), 0.0).round()
    view = each_frame(places(page, page.shape[-1] - 2 * MARGIN))
    return filmed(page, view + each_frame(step) * (times(page) - LENGTH // 2), "nearest")


def focused_through(scene: Tensor) -> Tensor:
    """A Z stack of specimens at three depths. A confocal microscope also dims what is out of focus."""
    spread, dimming = each_frame(log_uniform(scene, 0.1, 2)), either(0.6, log_uniform(scene, 0.02, 1), 0.0)
    stack = scene.new_zeros(())
    for turn in range(3):
        distance = (times(scene) - each_frame(uniform(scene, -1, LENGTH))).abs()
        plane = each_frame(specimen(scene.roll(turn, 0))[:, :1])
        stack = stack + blur(plane, 0.3 + spread * distance) / (1 + each_frame(dimming) * distance**2)
    return (stack / (stack.amax((1, 2, 3, 4), keepdim=True) + 1e-9)).expand(-1, -1, 3, -1, -1)
