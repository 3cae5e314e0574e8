"""The video task's training pairs: clips whose noise has one character in every frame, and their guides.

A clip's frames lie side by side in one square, a sheet, so that the still pictures' generators serve.
"""

import random
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from . import edits, motion, pairs, scenes
from .align import GUIDES, aligned, neighbours
from .artefacts import white_specks
from .codec import Codecs, read_video
from .imaging import Pair, change_some, change_some_pairs, either, log_uniform, rms, store, uniform
from .jpeg import jpeg
from .material import Material
from .motion import LENGTH, MARGIN, each_frame
from .noise import any_spectrum, camera_noise, real_grain
from .photons import smeared
from .sensor import developed

ACROSS = 3  # frames along a sheet's side
FEWEST = 6  # clips of one kind, which share them out further
FOOTAGE_SHARE, STRAY_SHARE = 0.07, 0.005  # of clips are real; of guides are any frame at all
FRAMES = list(range(LENGTH))
# A share of the clips, and the frames as they are shown: in one run, or as several short clips.
SHOWINGS = [
    (0.84, [FRAMES]),
    (0.06, [[frame] for frame in FRAMES]),
    (0.05, [FRAMES[:2], FRAMES[2:4], FRAMES[4:7], FRAMES[7:]]),
    (0.01, [FRAMES[:4], FRAMES[4:]]),
    (0.015, [sorted(FRAMES * 2)]),
    (0.01, [sorted(FRAMES * 3)]),
    (0.015, [sorted(FRAMES + FRAMES[1::3])]),
]


@dataclass
class GuidedPairs(pairs.Pairs):
    guides: Tensor
    runs_on: Tensor  # whether the next pair is the next frame of an ordinary clip


def to_sheets(clips: Tensor) -> Tensor:
    side = ACROSS * clips.shape[-1]
    return clips.unflatten(1, (ACROSS, ACROSS)).permute(0, 3, 1, 4, 2, 5).reshape(-1, 3, side, side)


def to_clips(sheets: Tensor) -> Tensor:
    side = sheets.shape[-1] // ACROSS
    frames = sheets.reshape(-1, 3, ACROSS, side, ACROSS, side).permute(0, 2, 4, 1, 3, 5)
    return frames.reshape(-1, LENGTH, 3, side, side)


def lingering(noise: Tensor) -> Tensor:
    """A camera's own filter carries noise on from frame to frame. Some of it never changes."""
    kept = either(0.45, uniform(noise, 0.1, 1.02).clamp(max=1), 0.0)
    frames = list(to_clips(noise).unbind(1))
    pattern = frames[0].flip(2, 3) * either(0.15, uniform(noise, 0, 0.6), 0.0)
    for t in range(1, LENGTH):
        frames[t] = kept * frames[t - 1] + (1 - kept**2).sqrt() * frames[t]
    return to_sheets(torch.stack(frames, 1) + each_frame(pattern))


def exported(scene: Tensor) -> Pair:
    noisy, ideal = developed(scene)
    change_some(0.3, lambda x: jpeg(x.clamp(0, 1), log_uniform(x, 0.04, 0.8)), noisy)
    return store(noisy), ideal.clamp(0, 1)


def edited(noisy: Tensor, clean: Tensor) -> Pair:
    for share, edit in edits.EDITS:
        if edit is not edits.enlarged:  # it would move the frames
            change_some_pairs(share, edit, (noisy, clean))
    return noisy, clean


def processed(scene: Tensor, grain: Tensor) -> Pair:
    a, b, c = scene.tensor_split([len(scene) // 2, len(scene) * 5 // 6])
    last = real_grain(c, grain) if len(grain) else any_spectrum(c)
    noisy = scene + lingering(torch.cat([camera_noise(a), any_spectrum(b), last]))
    change_some_pairs(0.5, edited, (noisy, scene))
    return edits.delivered(noisy, scene, edited_share=0)


def recorded(scene: Tensor) -> Pair:
    """What an encoder is given: a camera's noise, raw or processed, other noise, or next to none."""
    raw, a, b, c = scene.tensor_split([len(scene) * sixths // 6 for sixths in (1, 4, 5)])
    white = torch.randn_like(c) * log_uniform(c, 2 / 255, 25 / 255)
    noise, rest = torch.cat([camera_noise(a), any_spectrum(b), white]), scene[len(raw) :]
    change_some(0.25, lingering, noise)
    noise = noise * either(0.12, uniform(noise, -0.2, 0.3).clamp(min=0), 1.0)
    parts = zip(developed(raw), edits.after_gamma(rest, noise, edits.local_deviation(noise)), strict=True)
    noisy, ideal = (torch.cat(part).clamp(0, 1) for part in parts)
    return noisy, ideal


def counted(scene: Tensor) -> Pair:
    """Down to single photons, in grey."""
    light = scene[:, 1:2] + log_uniform(scene, 0.001, 0.1)
    photon = log_uniform(scene, 1 / 600, 1 / 6)
    count = torch.poisson(light / photon)
    variance = count * either(0.5, uniform(scene, 0, 1), 0.0) + log_uniform(scene, 0.05, 4) ** 2
    noise = (count + torch.randn_like(count) * variance.sqrt()) * photon - light
    change_some(0.3, smeared, noise)
    gain, offset = uniform(scene, 0.12, 1), either(0.8, uniform(scene, 0, 0.5) ** 2, 0.0)
    ideal = offset + gain * light
    noisy = ideal + gain * noise
    return either(0.7, store(noisy), noisy).expand_as(scene), ideal.clamp(max=1).expand_as(scene)


def guide_table(showing: list[list[int]]) -> list[list[int]]:
    """Each frame's guides. One that is shown twice is taken at either place."""
    table = []
    for run in showing:
        nearest = neighbours(len(run))
        for frame in sorted(set(run)):
            place = random.choice([place for place, shown in enumerate(run) if shown == frame])
            table.append([run[other] for other in nearest[place]])
    return table


class ClipMaker:
    def __init__(self, data: Path, device: torch.device, side: int) -> None:
        self.material, self.codecs, self.side = Material(data, device), Codecs(), side
        videos = [read_video(path) for path in sorted(data.glob("footage/*"))]
        self.footage = torch.cat(videos).to(device) if videos else None

    def sources(self, count: int, soft_share: float) -> Tensor:
        return self.material.scenes(count, self.side + 2 * MARGIN, soft_share)

    def real(self, like: Tensor) -> Tensor:
        """From the footage, forwards or backwards, and in other colours and tones."""
        assert self.footage is not None
        clips = []
        for _ in like:
            step = random.choice([1, 1, 2, 3])
            first = random.randrange(len(self.footage) - step * LENGTH)
            top, left = (random.randrange(n - self.side + 1) for n in self.footage.shape[1:3])
            clip = self.footage[first::step][:LENGTH, top : top + self.side, left : left + self.side]
            clip = clip.roll(random.randrange(3), 3).permute(0, 3, 1, 2) / 255
            clips.append(clip.flip(0) if random.random() < 0.5 else clip)
        return torch.stack(clips) ** each_frame(log_uniform(like, 0.7, 1.5))

    def sheets(self, count: int, soft_share: float) -> Tensor:
        scene = self.sources(count, soft_share)
        change_some(0.4, motion.with_video_colours, scene)
        clips = motion.animated(scene)
        if self.footage is not None:
            change_some(FOOTAGE_SHARE, self.real, clips)
        return to_sheets(clips)

    def specimens(self, count: int) -> Tensor:
        """Time-lapses and Z stacks."""
        scene = self.sources(count, 0.7)
        scene = scene ** uniform(scene, 1, 2.2)
        change_some(0.6, scenes.specimen, scene)
        lapses, stacks = scene.tensor_split([count * 3 // 5])
        stacks = stacks[..., : self.side, : self.side]
        return to_sheets(torch.cat([motion.animated(lapses, fastest=3), motion.focused_through(stacks)]))

    def noiseless(self, count: int) -> Pair:
        """Photos in motion, and drawings, text, patterns and flat colours, half of them as on a screen."""
        photos, pages = self.sources(count, 0.3).tensor_split([count // 3])
        change_some(0.3, self.material.artwork, pages)
        cartoons, screens = pairs.noiseless(pages, self.material)[0].tensor_split([count // 6])
        clips = torch.cat([motion.animated(photos), motion.animated(cartoons), motion.scrolled(screens)])
        return store(to_sheets(clips)), store(to_sheets(clips))

    def clips(self, count: int) -> Pair:
        def some(share: float) -> int:
            return max(round(count * share), FEWEST)

        made = [
            pairs.gaussian(self.sheets(some(0.43), 0.12), self.material),
            exported(self.sheets(some(0.05), 0.7)),
            processed(self.sheets(some(0.11), 0.7), self.material.grain),
            pairs.rare(self.sheets(some(0.055), 0.7), self.material),
            counted(self.specimens(some(0.055))),
            self.noiseless(some(0.05)),
        ]
        noisy, ideal = recorded(self.sheets(some(0.27), 0.35))
        coded = self.codecs.exchange(to_clips(noisy), to_clips(ideal))
        made.append((to_sheets(coded[0]), to_sheets(coded[1])))
        noisy, ideal = (torch.cat(parts) for parts in zip(*made, strict=True))
        change_some_pairs(0.05, pairs.green_alone, (noisy, ideal))
        change_some(0.015, white_specks, noisy)
        noisy, ideal = to_clips(noisy), to_clips(ideal)
        change_some(0.02, white_specks, noisy.flatten(1, 2))  # stuck pixels, the same in every frame
        change_some_pairs(0.03, edits.framed, (noisy.flatten(1, 2), ideal.flatten(1, 2)))
        return noisy, ideal

    def make(self, count: int) -> GuidedPairs:
        """About so many frames, clip after clip, with hints as the still pictures have them."""
        noisy, ideal = (clips.flatten(0, 1) for clips in self.clips(count // LENGTH))
        shares, showings = zip(*SHOWINGS, strict=True)
        shown = random.choices(showings, shares, k=len(noisy) // LENGTH)
        table = torch.tensor([guide_table(showing) for showing in shown])
        table = (table + LENGTH * torch.arange(len(shown)).view(-1, 1, 1)).view(-1, GUIDES)
        table = torch.where(
            torch.rand(table.shape) < STRAY_SHARE, torch.randint_like(table, len(table)), table
        )
        runs_on = torch.tensor([showing == [FRAMES] and t < LENGTH - 1 for showing in shown for t in FRAMES])
        table, runs_on = table.to(noisy.device), runs_on.to(noisy.device)

        hint, right, free = torch.zeros_like(ideal[:, :1, :1, :1]), pairs.RIGHT_HINT, pairs.FREE_HINT
        truth = rms(noisy[right] - ideal[right])
        hint[right] = truth * log_uniform(truth, 1 / pairs.HINT_SLACK, pairs.HINT_SLACK)
        hint[free] = log_uniform(hint[free], 3 / 255, 75 / 255)
        ideal[free] = pairs.obey(ideal[free], noisy[free], hint[free])
        return GuidedPairs(noisy, hint.flatten(), ideal, aligned(noisy, table), runs_on)
