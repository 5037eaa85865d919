"""Pictures of a blocks world, as text and as pixels."""

import numpy as np
from numpy.typing import NDArray

from rrl_envs.blocks.state import FLOOR, BlocksState

_PLAIN, _WANTED, _SUPPORT, _PLACED = "#d9dde3", "#e69f00", "#56b4e9", "#009e73"


def block_name(block: int) -> str:
    return "floor" if block == FLOOR else str(block)


def goal_text(state: BlocksState) -> str:
    pairs = ", ".join(f"{a} on {block_name(b)}" for a, b in state.pairs)
    return f"goal: {pairs or state.goal}"


def as_text(state: BlocksState) -> str:
    width = len(str(state.size - 1))
    rows = [
        " ".join(
            f"[{stack[level]:>{width}}]" if level < len(stack) else " " * (width + 2)
            for stack in state.stacks
        ).rstrip()
        for level in reversed(range(max(map(len, state.stacks))))
    ]
    floor = "=" * (len(state.stacks) * (width + 3) - 1)
    return "\n".join([*rows, floor, goal_text(state)]) + "\n"


def as_pixels(state: BlocksState, slots: int) -> NDArray[np.uint8]:
    """A picture whose size depends only on `slots`, the most blocks that a world may have.

    A stack stands in the column of its bottom block, so a move shifts nothing else.
    """
    from PIL import Image, ImageDraw, ImageFont

    cell, margin = max(min(40, 800 // slots), 1), 28
    side = max(slots * cell, 200) + 2 * margin
    image = Image.new("RGB", (side, side), "white")
    draw = ImageDraw.Draw(image)
    draw.text((margin, 6), goal_text(state), fill="black", font=ImageFont.load_default(14))
    ground = side - margin
    draw.rectangle((margin // 2, ground, side - margin // 2, ground + 3), fill="#444444")

    supports, font = state.supports(), ImageFont.load_default(max(cell // 2, 8))
    colours = {target: _SUPPORT for _, target in state.pairs}
    colours |= {a: _PLACED if supports[a] == b else _WANTED for a, b in state.pairs}
    outline = "#444444" if cell >= 6 else None
    for stack in state.stacks:
        for level, block in enumerate(stack):
            x, y = (side - slots * cell) // 2 + stack[0] * cell, ground - (level + 1) * cell
            draw.rectangle((x, y, x + cell, y + cell), colours.get(block, _PLAIN), outline)
            if cell >= 16:
                draw.text((x + cell / 2, y + cell / 2), str(block), "black", font, anchor="mm")
    return np.array(image)


class Window:
    """Shows pictures on the screen, for the `human` render mode."""

    def __init__(self, pixels: NDArray[np.uint8]) -> None:
        from matplotlib import pyplot

        self._pyplot = pyplot
        self._figure = pyplot.figure("Blocks world")
        axes = self._figure.add_axes((0, 0, 1, 1))
        axes.set_axis_off()
        self._image = axes.imshow(pixels)

    def show(self, pixels: NDArray[np.uint8], seconds: float) -> None:
        self._image.set_data(pixels)
        if self._figure.canvas.required_interactive_framework:  # None without a screen
            self._pyplot.pause(seconds)

    def close(self) -> None:
        self._pyplot.close(self._figure)
