"""Notebook 10's explorer."""

from matplotlib.figure import Figure

from ..plots.canvas import BLUE, GREY, quick_figure
from ..results import Result
from .explorer import Explorer, slider


def context(result: Result) -> Explorer:
    fits = result.array("context")

    def course(back_ms: int, ahead_ms: int) -> Figure:
        title = f"A model that hears {back_ms} ms back and {ahead_ms} ms ahead"
        figure, (axis,) = quick_figure(title, (9, 3), (0.09, 0.17, 0.87, 0.7))
        axis.plot(fits.latency_ms, fits.sel(back_ms=back_ms, ahead_ms=ahead_ms), color=BLUE)
        axis.axvline(100, color=GREY, linestyle="--", label="the true latency")
        axis.set(xlabel="latency (ms)", ylabel="rho")
        axis.legend()
        return figure

    controls = {name: slider(fits[name].values.tolist(), 50) for name in ("back_ms", "ahead_ms")}
    return Explorer(controls, [course], simulated=True)
