"""Makes a network deeper, or gives it guides, without changing its results."""

import dataclasses

from .network import Block, Network, Shape


def grow(net: Network, shape: Shape, guides: int = 0) -> Network:
    """Adds blocks at the ends of the stages: copies of earlier ones, with their outputs at zero.

    The result reads so many guides. Their weights are zero, unless the network had them.
    """
    if dataclasses.replace(shape, down=net.shape.down, up=net.shape.up) != net.shape:
        raise ValueError("a model can grow only in `down` and `up`")
    grown = Network(shape, net.task, guides)
    for old, new in zip([*net.down, *net.up], [*grown.down, *grown.up], strict=True):
        if len(new) < len(old) or new[0].shift != old[0].shift:
            raise ValueError("a stage cannot shrink, and one above the bottleneck grows by pairs of blocks")
        for index in range(len(old), len(new)):
            block = new[index]
            assert isinstance(block, Block)
            block.load_state_dict(old[index % len(old)].state_dict())
            for parameter in (*block.out.parameters(), *block.fc2.parameters()):
                parameter.data.zero_()
    grown.load_state_dict(net.state_dict(), strict=False)
    return grown
