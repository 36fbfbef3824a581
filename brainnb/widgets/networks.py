"""Explorers of networks and their nodes, for notebooks 02, 03, 05 and 08."""

import functools
import html
from collections.abc import Callable

import numpy as np
import pandas as pd
import xarray as xr
from matplotlib.figure import Figure

from .. import models, phones, plots, selectivity, speech
from ..decoding.scoring import word_by_word
from ..models.recogniser.files import NeedsCode
from ..plots.contest import layer_scores
from ..plots.fits import time_course
from ..plots.networks import architecture, layer_at_work
from ..plots.nodes import node_profile
from ..results import Result
from .explorer import Explorer, choice, slider


def marked_errors(said: str, heard: str) -> str:
    """HTML of a sentence, with missed words struck out and wrong ones underlined."""
    parts = []
    for kind, wanted, got in word_by_word(said, heard):
        wanted, got = html.escape(wanted), html.escape(got)
        marked = f'<del style="color:#808080">{wanted}</del> <u style="color:#d55e00">{got}</u>'
        parts.append(wanted if kind == "equal" else marked)
    return f"<p>{' '.join(parts)}</p>"


def _as_html(rows: pd.DataFrame) -> str:
    # JupyterLab aligns a widget's headers to the right and its values to the left.
    cells = {"selector": "th, td", "props": "text-align: left; padding-right: 2em"}
    styled = rows.style.hide().format(precision=3, escape="html").set_table_styles([cells])
    return styled.set_uuid("brainnb").to_html()


def recogniser(result: Result) -> Explorer:
    transcripts = result.json("examples")
    examples = speech.read_corpus(result / "examples")
    layers_of = functools.lru_cache(1)(lambda number: network(examples[number].audio()))

    def phone_choices(sentence: int) -> list[str]:
        """The phones that are in the picture, with silence and unknown speech last."""
        shown = examples[sentence].segments.query("start_ms < 4000").phone.unique()
        return sorted(shown, key=lambda phone: phone in (phones.SILENCE, phones.UNKNOWN))

    def node_choices(sentence: int, layer: str, phone: str) -> list[int]:
        """The nodes that respond most to this phone, first."""
        values, segments = layers_of(sentence)[layer], examples[sentence].segments
        rows = np.searchsorted(segments.start_ms, values.frame_ms + 12.5, "right") - 1
        is_inside = segments.phone.to_numpy()[rows] == phone
        return np.argsort(-(is_inside - is_inside.mean()) @ values.values)[:50].tolist()

    def words(sentence: int) -> str:
        return marked_errors(*transcripts[sentence])

    def sound(sentence: int) -> np.ndarray:
        return examples[sentence].audio()

    def activations(sentence: int, layer: str, phone: str, node: int) -> Figure:
        return layer_at_work(
            layers_of(sentence)[layer], layer, node, examples[sentence].segments, phone
        )

    sentences = choice((f"{said[:40]}", number) for number, (said, _) in enumerate(transcripts))
    try:
        network = models.load_network(result / "network.safetensors")
    except NeedsCode:
        return Explorer({"sentence": sentences}, [words, sound])
    controls = {
        "sentence": sentences,
        "layer": choice(layers_of(0), network.stack.hidden_names[-1]),
        "phone": choice(),
        "node": choice(),
    }
    return Explorer(
        controls, [words, sound, activations], {"phone": phone_choices, "node": node_choices}
    )


def nodes(result: Result) -> Explorer:
    names = result.summary["layers"]
    layers = {name: result.dataset(f"layers/{number}") for number, name in enumerate(names)}
    tables = {name: layer.psi.to_pandas() for name, layer in layers.items()}
    sounds = result.array("example_sounds")

    def node_choices(layer: str, phone: str) -> list[tuple[str, int]]:
        psi = tables[layer].loc[phone]
        best = [node for node in selectivity.selective_nodes(tables[layer], phone) if psi[node] > 0]
        labelled = [(f"{node} (PSI {psi[node]:.0f})", int(node)) for node in best[:20]]
        return labelled or [("none prefers this phone; node 0 is shown", 0)]

    def variant_choices(layer: str, phone: str) -> list[tuple[str, str]]:
        groups = [
            group
            for group in layers[layer].group.values.tolist()
            if group.rpartition("/")[0] == phone
        ]
        own = layers[layer][["before", "after"]].sel(group=groups)
        return [
            (f"{g}: before it, {b}; after it, {a}", g)
            for g, b, a in zip(groups, own.before.values, own.after.values, strict=True)
        ]

    def profile(layer: str, phone: str, node: int, reuse: Figure | None) -> Figure:
        return node_profile(layers[layer], layer, phone, node, reuse)

    def variants(layer: str, phone: str, node: int, reuse: Figure | None) -> Figure:
        return plots.variants(layers[layer], layer, phone, [node], reuse)

    def sound(layer: str, variant: str) -> np.ndarray:
        return (
            sounds.sel(label=layers[layer].examples.sel(group=variant).values).values.ravel() / 127
        )

    controls = {
        "layer": choice(names, names[-1]),
        "phone": choice(tables[names[0]].index, result.parameters["phone"] or "t"),
        "node": choice(),
        "variant": choice(),
    }
    return Explorer(
        controls, [profile, variants, sound], {"node": node_choices, "variant": variant_choices}
    )


def architectures(result: Result) -> Explorer:
    table = pd.read_csv(result / "table1.csv", index_col="architecture")
    clustering, widths = pd.read_csv(result / "davies_bouldin.csv"), result.summary["widths"]

    def shape(bottleneck: str) -> Figure:
        return architecture(bottleneck, widths[bottleneck], clustering)

    def row(bottleneck: str) -> str:
        return _as_html(table.loc[[bottleneck]].reset_index())

    return Explorer({"bottleneck": slider(sorted(widths), "BN7")}, [shape, row])


def model_comparison(result: Result) -> Explorer:
    fits, table = result.array("region_fit"), pd.read_csv(result / "by_layer.csv")

    def layer_choices(model: str) -> list[str]:
        return list(table.layer[table.role == model])

    def course(model: str, layer: str) -> Figure:
        names = layer_choices(model)
        own: xr.DataArray = fits.sel(layer=[f"{model}/{name}" for name in names]).assign_coords(
            layer=names
        )
        if "r" in table:
            return layer_scores(own.squeeze("latency_ms").to_series(), model, layer)
        return time_course(own, f"Brain fit of {model}, with {layer} in bold", layer)

    def row(model: str, layer: str) -> str:
        own = table[(table.role == model) & (table.layer == layer)]
        return _as_html(own.rename(columns={"role": "model"}))

    def rivals(model: str) -> str:
        pairs = pd.read_csv(result / "paired_tests.csv")
        return _as_html(pairs[(pairs.model == model) | (pairs.other == model)])

    views: list[Callable] = [course, row]
    if (result / "paired_tests.csv").exists():  # release 0.1.0 held no contest
        views.append(rivals)
    controls = {"model": choice(table.role.unique()), "layer": choice()}
    return Explorer(controls, views, {"layer": layer_choices}, "data" in result.summary)
