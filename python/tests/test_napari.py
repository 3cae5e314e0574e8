import os
import sys

import d4r
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.skipif(
    sys.platform == "linux" and "DISPLAY" not in os.environ, reason="napari needs a display, such as Xvfb's"
)


def wait_for(widget):
    from qtpy.QtTest import QTest

    while widget["start"].text != "Restore":
        QTest.qWait(10)


@pytest.fixture
def opened():
    import napari

    viewer = napari.Viewer()
    _, widget = viewer.window.add_plugin_dock_widget("d4r", "Restore")
    widget["model"].value = "fast"
    yield viewer, widget
    viewer.close()


def test_the_chosen_layer_is_restored_in_the_background(opened, cells):
    viewer, widget = opened
    viewer.add_image(np.zeros((8, 8)))
    layer = widget["layer"].value = viewer.add_image(
        cells, name="cells", scale=(1, 1, 0.5, 0.5), colormap="green"
    )
    for count, job in [(3, "denoise"), (4, "upscale")]:
        widget["job"].value = job
        widget["start"].clicked()
        assert widget["start"].text == "Cancel"
        wait_for(widget)
        result = viewer.layers[-1]
        assert (len(viewer.layers), result.name, widget["progress"].value) == (count, f"cells ({job})", 100)
        assert_array_equal(result.data, getattr(d4r, job)(cells, axes="TCYX", model="fast"))
        assert_allclose(result._extent_world_augmented, layer._extent_world_augmented)


def test_cancelling_adds_no_layer(opened):
    viewer, widget = opened
    viewer.add_image(np.zeros((200, 256, 256), np.uint8))
    widget["start"].clicked()
    widget["start"].clicked()
    wait_for(widget)
    assert len(viewer.layers) == 1
