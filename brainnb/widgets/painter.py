"""Drawing one figure again and again, without its ticks and labels where they stay the same."""

from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure


class Painter:
    """Text takes most of a figure's time. An axis is kept as pixels until it first changes."""

    def __init__(self, figure: Figure) -> None:
        self.figure, self._canvas = figure, FigureCanvasAgg(figure)
        self._steady: dict[Any, tuple] | None = None
        self._backdrop: Any = None

    def pixels(self) -> np.ndarray:
        """The figure as it is now, row x column x RGB."""
        if self._steady is None:  # most figures are drawn only once
            self._canvas.draw()
            self._steady = self._states()
        else:
            self._redraw(self._steady)
        return np.asarray(self._canvas.buffer_rgba())[..., :3]

    def _states(self) -> dict[Any, tuple]:
        panels = [
            one for axes in self.figure.axes for one in (axes, *axes.child_axes) if one.axison
        ]
        states: dict[Any, tuple] = {
            axis: (*axis.get_view_interval(), axis.get_label_text(), *axis.get_majorticklocs())
            for panel in panels
            for axis in (panel.xaxis, panel.yaxis)
        }
        return states | {panel.get_legend(): () for panel in panels if panel.get_legend()}

    def _redraw(self, before: dict[Any, tuple]) -> None:
        now, renderer = self._states(), self._canvas.get_renderer()
        self._steady = {part: state for part, state in before.items() if now.get(part) == state}
        if self._backdrop is None or len(self._steady) < len(before):
            renderer.clear()
            for part in (self.figure.patch, *self._steady):
                part.draw(renderer)
            self._backdrop = self._canvas.copy_from_bbox(self.figure.bbox)
        self._canvas.restore_region(self._backdrop)
        hidden = (self.figure.patch, *self._steady)
        try:
            for part in hidden:
                part.set_visible(False)
            self.figure.draw(renderer)
        finally:
            for part in hidden:
                part.set_visible(True)
