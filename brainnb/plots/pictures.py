"""What every picture of sites can do: be recoloured, marked and clicked."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize

NO_VALUE = "#cccccc"
RING: dict[str, Any] = {
    "marker": "o",
    "linestyle": "",
    "color": "#00a000",
    "fillstyle": "none",
    "markersize": 11,
    "markeredgewidth": 1.6,
    "zorder": 10,
    "gid": "ring",  # by which an explorer leaves its cursor out of a saved figure
}


def colour_scale(low: float, high: float, palette: Any = "RdBu_r") -> ScalarMappable:
    colours = matplotlib.colormaps.get_cmap(palette).with_extremes(bad=NO_VALUE)
    return ScalarMappable(Normalize(low, high), colours)


class Picture(ABC):
    """A set of sites, laid out once."""

    names: np.ndarray  # of the sites
    places: np.ndarray  # site x 2, in the axes' data coordinates; NaN for one that is not shown
    aspect: float  # height over width
    significant_are = "outlined"  # for a figure's key
    can_be_redrawn = True  # in axes that were emptied of images, lines and text

    @abstractmethod
    def paint(
        self, axis: Axes, values: np.ndarray, scale: ScalarMappable, is_significant: np.ndarray
    ) -> None:
        """Colour each site by its value, and mark the significant ones."""

    def paint_classes(self, axis: Axes, classes: np.ndarray, scale: ScalarMappable) -> None:
        """Colour each site by a class, with nothing in between."""
        self.paint(axis, classes, scale, np.zeros(len(classes), bool))

    def ring(self, axis: Axes, names: Sequence) -> None:
        axis.plot(*self.places[np.isin(self.names, names)].T, **RING)

    def site_at(self, x: float, y: float) -> Any:
        """The site nearest to a point in the axes' data coordinates."""
        return self.names.tolist()[np.nanargmin(np.linalg.norm(self.places - [x, y], axis=1))]
