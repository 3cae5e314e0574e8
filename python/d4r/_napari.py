"""A napari widget that restores the chosen layer in the background."""

import threading
from concurrent.futures import CancelledError
from typing import Any

import napari
import numpy as np
from magicgui import widgets
from napari.layers import Image
from napari.qt import create_worker
from qtpy.QtCore import QTimer

from . import _functions


class RestoreWidget(widgets.Container):
    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        self._viewer = viewer
        self._worker: Any = None
        self._share = 0.0
        self._is_cancelled = threading.Event()
        super().__init__(
            widgets=[
                widgets.create_widget(name="layer", annotation=Image),
                widgets.ComboBox(name="job", choices=["denoise", "upscale", "deblur"]),
                widgets.ComboBox(name="model", choices=["photo", "fast", "best"]),
                widgets.FloatSlider(name="strength", value=1, max=1, step=0.05),
                widgets.FloatSpinBox(name="scale", value=2, min=1, max=4, step=0.5, visible=False),
                widgets.PushButton(name="start", text="Restore"),
                widgets.ProgressBar(name="progress", max=100),
            ]
        )
        self["job"].changed.connect(lambda job: setattr(self["scale"], "visible", job == "upscale"))
        self["start"].clicked.connect(self._start_or_cancel)
        # Only the window's own thread may touch the bar.
        self._timer = QTimer(self.native)
        self._timer.timeout.connect(self._show_progress)

    def _start_or_cancel(self) -> None:
        layer, job = self["layer"].value, self["job"].value
        if self._worker is not None:
            self._is_cancelled.set()
        elif layer is not None:
            keywords = {"model": self["model"].value, "strength": self["strength"].value}
            keywords |= {"axes": "Q" * (layer.ndim - 2) + ("YXS" if layer.rgb else "YX")}
            # A layer is data, whatever its type.
            keywords |= {"scale": self["scale"].value, "look": "faithful"} if job == "upscale" else {}
            self._share = 0.0
            self._is_cancelled.clear()
            self._worker = create_worker(self._restore, _finest(layer), job, keywords)
            self._worker.returned.connect(lambda result: self._add_layer(layer, job, result))
            self._worker.finished.connect(self._finish)
            self["start"].text = "Cancel"
            self._timer.start(100)
            self._worker.start()

    def _restore(self, data: Any, job: str, keywords: dict[str, Any]) -> Any:
        try:
            return getattr(_functions, job)(np.asarray(data), progress=self._note_progress, **keywords)
        except CancelledError:
            return None

    def _note_progress(self, share: float) -> None:
        self._share = share
        if self._is_cancelled.is_set():
            raise CancelledError

    def _show_progress(self) -> None:
        self["progress"].value = round(100 * self._share)

    def _finish(self) -> None:
        self._timer.stop()
        self._show_progress()
        self._worker, self["start"].text = None, "Restore"

    def _add_layer(self, layer: Image, job: str, result: Any) -> None:
        if result is None:
            return
        # The result lies over its source. A layer is placed by the centre of its first pixel.
        growth = np.divide(result.shape, _finest(layer).shape)[: layer.ndim]
        shift = layer.rotate @ (layer.scale * (1 / growth - 1) / 2)
        state = layer.as_layer_data_tuple()[1]
        kept = [
            "rgb",
            "colormap",
            "contrast_limits",
            "gamma",
            "blending",
            "rotate",
            "shear",
            "affine",
            "units",
        ]
        self._viewer.add_image(
            result,
            name=f"{layer.name} ({job})",
            scale=layer.scale / growth,
            translate=layer.translate + shift,
            **{name: state[name] for name in kept},
        )


def _finest(layer: Image) -> Any:
    return layer.data[0] if layer.multiscale else layer.data
