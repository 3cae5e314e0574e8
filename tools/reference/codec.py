"""Real video codecs, through PyAV. They run on CPU threads while the GPU trains."""

import random
from concurrent.futures import Future, ThreadPoolExecutor
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from .imaging import Pair, either, store, to_rgb, to_ycc

THREADS = 6
LUMA_SPAN, CHROMA_SPAN, BLACK, GREY = 219, 224, 16, 128  # video's limited range


def draw_encoder() -> tuple[str, dict[str, str]]:
    """From what a camera records to what a web site serves."""
    quality, preset = random.triangular(13, 35, 22), random.choice(["veryfast", "fast", "medium", "medium"])
    quantiser = str(round(2 ** ((quality - 11) / 6.5)))
    h264 = {"crf": f"{quality:.1f}", "preset": preset}
    hevc = h264 | {"x265-params": "log-level=none:pools=none:frame-threads=1"}
    vp9 = {"crf": str(round(2 * quality - 16)), "b": "0", "cpu-used": "4"}
    shares = [
        (0.45, "libx264", h264),
        # As the encoders in phones and cameras work: no B frames, and no tuning for the eye.
        (0.2, "libx264", h264 | {"bf": "0", "x264-params": "mbtree=0:psy=0:aq-mode=0:ipratio=1.1"}),
        (0.17, "libx265", hevc),
        (0.1, "libvpx-vp9", vp9),
        (0.05, "mpeg4", {"qmin": quantiser, "qmax": quantiser}),
        (0.03, "mpeg2video", {"qmin": quantiser, "qmax": quantiser, "bf": "2"}),
    ]
    return random.choices(shares, [share for share, _, _ in shares])[0][1:]


def round_trip(planes: np.ndarray, name: str, options: dict[str, str]) -> np.ndarray:
    """planes: one clip in 4:2:0, [frame, the rows of Y, Cb and Cr, x] bytes."""
    encoder = av.CodecContext.create(name, "w")
    assert isinstance(encoder, av.VideoCodecContext)
    encoder.width = encoder.height = planes.shape[-1]
    encoder.pix_fmt, encoder.thread_count, encoder.options = "yuv420p", 1, dict(options)
    encoder.time_base, encoder.framerate = Fraction(1, 25), Fraction(25)
    frames = [av.VideoFrame.from_ndarray(plane, "yuv420p") for plane in planes]
    for index, frame in enumerate(frames):
        frame.pts = index
    packets = [packet for frame in (*frames, None) for packet in encoder.encode(frame)]
    decoder = av.CodecContext.create({"libx264": "h264", "libx265": "hevc"}.get(name, name), "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.thread_count = 1
    decoded = [frame.to_ndarray() for packet in (*packets, None) for frame in decoder.decode(packet)]
    return np.stack(decoded).reshape(planes.shape)


def to_planes(clips: Tensor) -> Tensor:
    luma, chroma = to_ycc(clips.flatten(0, 1)).split([1, 2], 1)
    parts = BLACK + LUMA_SPAN * luma, GREY + CHROMA_SPAN * F.avg_pool2d(chroma, 2)
    planes = torch.cat([part.flatten(1) for part in parts], 1)
    return planes.round().clamp(0, 255).byte().view(*clips.shape[:2], -1, clips.shape[-1])


def from_planes(planes: Tensor) -> Tensor:
    """Players differ in how they enlarge the colours."""
    count, length, _, side = planes.shape
    luma = (planes[:, :, :side].float() - BLACK) / LUMA_SPAN
    chroma = (planes[:, :, side:].float().reshape(count, -1, side // 2, side // 2) - GREY) / CHROMA_SPAN
    chroma = either(0.55, *(F.interpolate(chroma, side, mode=mode) for mode in ("bilinear", "nearest")))
    ycc = torch.cat([luma[:, :, None], chroma.unflatten(1, (length, 2))], 2)
    return store(to_rgb(ycc.flatten(0, 1))).unflatten(0, (count, length))


class Codecs:
    """Hands each round's clips back a round later, so that nothing waits for an encoder."""

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(THREADS)
        self.pending: tuple[list[Future[np.ndarray]], Tensor] | None = None

    def exchange(self, noisy: Tensor, ideal: Tensor) -> Pair:
        clips = to_planes(noisy).cpu().numpy()
        started = [self.threads.submit(round_trip, clip, *draw_encoder()) for clip in clips], ideal
        (jobs, ideal), self.pending = self.pending or started, started
        return from_planes(torch.from_numpy(np.stack([job.result() for job in jobs])).to(ideal.device)), ideal


def read_video(path: Path) -> Tensor:
    """[frame, y, x, RGB] bytes."""
    with av.open(str(path)) as file:
        return torch.from_numpy(np.stack([f.to_ndarray(format="rgb24") for f in file.decode(video=0)]))
