"""A network in training: its step, how far it has come, and its file."""

from dataclasses import dataclass
from pathlib import Path

from torch import Tensor

from .scores import Validation
from .step import Step
from .tasks import scores

WARM_UP_STEPS = 300


@dataclass
class Learner:
    step: Step
    out: Path
    steps: int = 0

    def set_rate(self, rate: float, coming_steps: int) -> None:
        self.step.optimiser.rate.fill_(rate * min((self.steps + coming_steps) / WARM_UP_STEPS, 1))

    def learn(self, batch: list[Tensor]) -> None:
        self.step(batch)
        self.steps += 1

    def save(self) -> None:
        self.step.save(self.out)

    def summary(self, validation: Validation) -> str:
        cost, state = self.step.net.macs_per_pixel() / 1000, f"step {self.steps} {self.step.state()}"
        return f"{self.out.name} ({cost:.1f} kMAC): {state} {scores(self.step.kept, validation)}"
