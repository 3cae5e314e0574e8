"""Batches for the video task, drawn at random from several rounds' pairs.

A clip's frames are much alike and costly to make. Straight from one round, they would show a network the
same few scenes for a hundred steps.
"""

import random
from argparse import Namespace
from collections.abc import Iterator

import torch
from torch import Tensor

from .clips import ClipMaker, GuidedPairs

ROUNDS = 4  # that the pool holds
USES = 3  # how often a pair is drawn, on average
RUNNING_SHARE = 0.3  # of a batch's odd places hold the frame after the one before, for the flicker's loss


def columns(pairs: GuidedPairs) -> list[Tensor]:
    return [pairs.noisy, pairs.hint, pairs.ideal, pairs.guides, pairs.runs_on]


def turned(x: Tensor, turn: int) -> Tensor:
    """In one of eight ways."""
    x = x.mT if turn & 1 else x
    return x.flip([axis for axis, bit in ((2, 2), (3, 4)) if turn & bit]).float()


class Pool:
    def __init__(self, like: GuidedPairs) -> None:
        self.columns = [
            x.new_zeros(ROUNDS * len(x), *x.shape[1:], dtype=torch.float16) for x in columns(like)
        ]
        self.added = 0

    def add(self, pairs: GuidedPairs) -> None:
        """In place of the oldest round."""
        start = self.added % len(self.columns[0])
        for column, new in zip(self.columns, columns(pairs), strict=True):
            column[start : start + len(new)] = new
        self.added += len(pairs.noisy)

    def batches(self, count: int, size: int) -> Iterator[list[Tensor]]:
        """Each has noisy frames, hints, ideal results, targets and guides."""
        *stored, runs_on = self.columns
        picks = torch.randint(min(self.added, len(runs_on)), (count, size), device=runs_on.device)
        first, second = picks[:, ::2], picks[:, 1::2]
        follows = torch.rand(first.shape, device=first.device) < RUNNING_SHARE * runs_on[first]
        second.copy_(torch.where(follows, first + 1, second))
        for chosen in picks:
            noisy, hint, ideal, guides = (column[chosen] for column in stored)
            turn = random.randrange(8)
            ideal = turned(ideal, turn)
            yield [turned(noisy, turn), hint.float(), ideal, ideal, turned(guides, turn)]


def pooled_rounds(args: Namespace) -> Iterator[Iterator[list[Tensor]]]:
    maker, pool = ClipMaker(args.data, args.device, args.side), None
    while True:
        pairs = maker.make(args.round * args.batch)
        pool = pool or Pool(pairs)
        pool.add(pairs)
        del pairs  # gigabytes, which would stay while the next are made
        for _ in range(USES):
            yield pool.batches(args.round, args.batch)
