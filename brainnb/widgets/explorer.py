"""Controls and the views that follow them."""

import base64
import inspect
import io
import itertools
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import anywidget
import ipywidgets
import matplotlib
import numpy as np
import traitlets
from matplotlib.figure import Figure
from PIL import Image

from .. import jobs
from ..plots.canvas import STYLE
from ..plots.pictures import RING
from ..speech.audio import wav_bytes
from .painter import Painter

_WIDGET_MIME = "application/vnd.jupyter.widget-view+json"


class Picture(anywidget.AnyWidget):
    """A PNG that reports clicks, as shares of its width and height."""

    _esm = """
    export default { render({ model, el }) {
      const image = el.appendChild(document.createElement("img"));
      image.className = "brainnb-picture";
      image.style.maxWidth = "100%";
      const show = () => {
        URL.revokeObjectURL(image.src);
        image.src = URL.createObjectURL(new Blob([model.get("value")], { type: "image/png" }));
      };
      image.onclick = (event) =>
        model.send([event.offsetX / image.clientWidth, event.offsetY / image.clientHeight]);
      model.on("change:value", show);
      show();
    } }
    """
    value = traitlets.Bytes().tag(sync=True)


def _png(pixels: np.ndarray) -> bytes:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "png", compress_level=1)
    return file.getvalue()


def _save_without_cursor(figure: Figure, path: Path) -> None:
    rings = figure.findobj(lambda part: part.get_gid() == RING["gid"])
    try:
        for ring in rings:
            ring.set_visible(False)
        figure.savefig(path, dpi=300)
    finally:
        for ring in rings:
            ring.set_visible(True)


class Explorer:
    """Views are functions whose parameters are named after the controls that they follow.

    Parameters
    ----------
    controls : dict of widgets
        By name.
    views : list of callable
        Each returns a figure, audio samples at 16 kHz, or HTML. One with a parameter ``reuse`` is
        given its last figure there, to draw in again.
    options : dict of callable, optional
        For a control's name, a function that gives its choices from the other controls.
    simulated : bool
        Whether the titles say so.
    """

    def __init__(
        self,
        controls: dict[str, Any],
        views: list[Callable],
        options: dict[str, Callable] | None = None,
        simulated: bool = False,
    ) -> None:
        self.controls, self.views, self._options, self._simulated = (
            controls,
            views,
            options or {},
            simulated,
        )
        self.outputs: dict[Callable, Any] = {}
        self.figures: dict[Callable, Figure] = {}
        self.on_click: dict[Callable, Callable[[float, float], None]] = {}
        self._painters: dict[Callable, Painter] = {}
        self._last: dict[Callable, dict] = {}
        self._is_refreshing = False
        self._refresh()
        for name, control in controls.items():
            control.description = control.description or name.replace("_ms", " (ms)")
            control.style.description_width = "initial"
            control.observe(self._refresh, "value")
        self.bar = ipywidgets.Box(list(controls.values()), layout={"flex_flow": "row wrap"})
        saving = [self._saving_bar()] if self.figures else []
        self.widget = ipywidgets.VBox([self.bar, *self.outputs.values(), *saving])

    def _changed_arguments(self, function: Callable) -> dict | None:
        names = inspect.signature(function).parameters
        arguments = {name: self.controls[name].value for name in names if name != "reuse"}
        if self._last.get(function) == arguments:
            return None
        self._last[function] = arguments
        return arguments | ({"reuse": self.figures.get(function)} if "reuse" in names else {})

    @matplotlib.rc_context(STYLE)
    def _refresh(self, change: Any = None) -> None:
        if self._is_refreshing:
            return
        self._is_refreshing = True
        try:
            for name, choices in self._options.items():
                if (arguments := self._changed_arguments(choices)) is not None:
                    control, before = self.controls[name], self.controls[name].value
                    control.options = choices(**arguments)
                    # A word or a phone stays chosen. Numbered choices come with the best first.
                    is_kept = isinstance(before, str) and before in control.options
                    control.index = control.options.index(before) if is_kept else 0
            for view in self.views:
                if (arguments := self._changed_arguments(view)) is not None:
                    self._show(view, view(**arguments))
        finally:
            self._is_refreshing = False

    def _show(self, view: Callable, content: Figure | np.ndarray | str) -> None:
        if view not in self.outputs:
            self.outputs[view] = self._new_output(view, content)
        if isinstance(content, Figure):
            if self._simulated:
                content.suptitle(f"{content.get_suptitle()} (simulated)")
            if content is not self.figures.get(view):
                self.figures[view], self._painters[view] = content, Painter(content)
            self.outputs[view].value = _png(self._painters[view].pixels())
        else:
            self.outputs[view].value = content if isinstance(content, str) else wav_bytes(content)

    def _new_output(self, view: Callable, content: Figure | np.ndarray | str) -> Any:
        if isinstance(content, str):
            return ipywidgets.HTML()
        if isinstance(content, np.ndarray):
            return ipywidgets.Audio(
                format="wav", autoplay=False, loop=False, layout={"width": "24em"}
            )
        picture = Picture()
        picture.on_msg(lambda _, shares, buffers: self.click(view, *shares))
        return picture

    def click(self, view: Callable, across: float, down: float) -> None:
        """Pass a click on a view's picture to its handler, in the first axes' data coordinates."""
        if view in self.on_click:
            figure = self.figures[view]
            pixel = figure.transFigure.transform((across, 1 - down))
            self.on_click[view](*figure.axes[0].transData.inverted().transform(pixel))

    @matplotlib.rc_context(STYLE)
    def save(self, folder: str | Path = "figures", suffix: str = "pdf") -> list[Path]:
        """Save each picture as it is now, fit for print, under a name that is not taken."""
        Path(folder).mkdir(parents=True, exist_ok=True)
        saved = []
        for figure in self.figures.values():
            title = re.sub(r"(?<!\w)[-−](?=\d)", "minus ", figure.get_suptitle().lower())
            stem = re.sub(r"\W+", "-", title).strip("-")[:80]
            paths = (Path(folder, f"{stem}-{number}.{suffix}") for number in itertools.count(1))
            saved.append(next(path for path in paths if not path.exists()))
            _save_without_cursor(figure, saved[-1])
        return saved

    def _saving_bar(self) -> Any:
        button, note = ipywidgets.Button(description="Save figures"), ipywidgets.Label()
        suffix = ipywidgets.Dropdown(options=["pdf", "svg", "png"], layout={"width": "6em"})

        def save(_: Any) -> None:
            note.value = "Saving..."
            try:
                n_saved = len(self.save(suffix=suffix.value))
            except OSError as error:
                note.value = f"Not saved: {error}"
            else:
                note.value = f"Saved {n_saved} in {Path('figures').resolve()}"

        button.on_click(save)
        return ipywidgets.HBox([button, suffix, note])

    def still(self) -> bytes:
        """The pictures, one above another, as a PNG."""
        return _png(
            np.vstack(
                [
                    np.asarray(Image.open(io.BytesIO(self.outputs[view].value)))
                    for view in self.figures
                ]
            )
        )

    def _repr_mimebundle_(self, **_: Any) -> dict:
        bundle = {"text/plain": "An explorer's first view"}
        if self.figures:
            bundle["image/png"] = base64.b64encode(self.still()).decode()
        if jobs.is_watched_notebook():
            bundle[_WIDGET_MIME] = self.widget._repr_mimebundle_()[_WIDGET_MIME]
        return bundle


def choice(options: Any = (), value: Any = None) -> Any:
    """A drop-down list that starts on ``value`` if that is among the options."""
    options = [option.item() if isinstance(option, np.generic) else option for option in options]
    control = ipywidgets.Dropdown(
        options=options,
        layout={"width": "max-content", "max_width": "34em", "margin": "2px 16px 2px 2px"},
    )
    if value in options:
        control.value = value
    return control


def slider(options: Any, value: Any = None) -> Any:
    options = list(options)
    return ipywidgets.SelectionSlider(
        options=options, value=value if value in options else options[0], layout={"width": "24em"}
    )
