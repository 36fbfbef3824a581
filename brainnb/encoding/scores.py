"""Held-out scores in the detail that tests need: by sound, by lag, and by chance."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xarray as xr

from .. import jobs
from ..models.layers import Layers
from ..store import Cache, fingerprint
from ..text import name_some
from ._engine.held_out import Controls, HeldOut, piece_scores, shifted_scores
from .features import Components, Sound, checked_features, first_names, sound_of
from .fitting import (
    _batches,
    _check_options,
    _checked_alphas,
    _sharing_samples,
    _within_our_cores,
)
from .folds import assign_folds
from .responses import Listener, Recording, Responses, open_listeners
from .timeline import SLACK, Timeline

PIECE_MS = 5000  # a longer sound is cut into pieces of about this length

Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class _Plan:
    """What is the same for every person."""

    sounds: dict[str, Sound]
    controls: dict[str, tuple[str, ...]]  # for each layer that is scored
    alphas: np.ndarray
    n_folds: int
    remove_mean: bool
    windows: list[slice]  # of the lags
    places: np.ndarray  # fold x shift

    def n_pieces(self) -> dict[str, int]:
        lengths_ms = {name: sound.end_ms - sound.start_ms for name, sound in self.sounds.items()}
        return {name: max(1, round(own / PIECE_MS)) for name, own in lengths_ms.items()}

    def pieces(self, timeline: Timeline) -> np.ndarray:
        """Each sample's piece. Pieces depend on the sounds alone, so people can be averaged."""
        counts, pieces = self.n_pieces(), np.full(len(timeline), -1)
        firsts = dict(zip(counts, np.cumsum([0, *counts.values()]), strict=False))
        for (name, _, length), rows in zip(timeline.stretches, timeline.rows, strict=True):
            pieces[rows] = firsts[name] + np.arange(length) * counts[name] // length
        return pieces


def held_out_scores(
    features: Mapping[str, Layers],
    responses: Responses,
    *,
    beyond: Mapping[str, Sequence[str]] | None = None,
    lags_ms: tuple[float, float] = (-100, 500),
    n_components: int | None = 32,
    alphas: float | Sequence[float] | np.ndarray | None = None,
    n_folds: int = 5,
    remove_mean: bool = False,
    window_ms: float | None = None,
    n_shifts: int = 0,
    seed: int = 0,
    cache: Cache | None = None,
    scheduler: str | None = None,
) -> xr.Dataset:
    """The held-out r of ``fit``, with what its intervals and tests need.

    Parameters
    ----------
    features, responses, lags_ms, n_components, alphas, n_folds, remove_mean
        As for ``fit``.
    beyond : dict, {layer: list of layers}, optional
        Score only these layers, each by what it adds: the r of it and its controls together, minus
        theirs alone. The controls keep the penalty that they chose alone, and it gets its own.
    window_ms : float, optional
        Also fit the lags within half of this on either side of each lag, and no others.
    n_shifts : int
        How often to score the predictions against responses to the wrong sound.
    seed : int
        For those shifts.
    cache : Cache, optional
        Keeps each layer's scores, so that a killed run resumes.
    scheduler : str, optional
        A Dask scheduler's address or file. Each person is then a job.

    Returns
    -------
    Dataset
        ``r`` (subject, layer, site) is the mean of ``piece_r`` over ``piece``: a sound, or about
        5 s of a long one. Those are pseudo-values for resampling, and may pass 1. ``lag_r`` has
        the windows along ``lag_ms``, and ``shifted_r`` the chance scores along ``shift``. All are
        NaN at a bad site, and for a constant layer.
    """
    penalties = _checked_alphas(alphas)
    _check_options(lags_ms, n_components, n_folds, len(penalties))
    if beyond is not None and (window_ms is not None or n_shifts):
        raise ValueError("window_ms and n_shifts are for layers alone, so leave out beyond.")
    features = checked_features(features)
    example, names = next(iter(features.values())), first_names(features)
    controls = dict.fromkeys(example, ()) if beyond is None else beyond
    used = list(dict.fromkeys(name for one in controls for name in (one, *controls[one])))
    if not used or set(used) - set(example):
        raise ValueError(f"beyond must name some of the layers {name_some(example, 40)}: {beyond}.")
    sounds = {stimulus: sound_of(stimulus, layers) for stimulus, layers in features.items()}
    listeners = open_listeners(responses, sounds, names, lags_ms)
    for one in listeners:  # refuses a short recording before any long work
        assign_folds(one.timeline, one.timeline.ages >= 0, n_folds, one.subject, remove_mean)
    lags_at_ms, windows = _windows(listeners[0].timeline, window_ms)
    plan = _Plan(
        {name: sounds[name] for name in sorted(set(names.values()), key=str)},
        {name: tuple(own) for name, own in controls.items()},
        penalties,
        n_folds,
        remove_mean,
        windows,
        np.random.default_rng(seed).random((n_folds, n_shifts)),
    )
    with _within_our_cores():
        layers = {
            name: Components(name, {one: features[one][name] for one in plan.sounds}, n_components)
            for name in jobs.progress(used, "Components")
        }
        width = max(sum(layers[one].count for one in (name, *controls[name])) for name in controls)
        batches = _batches(listeners, len(layers), width, n_folds, remove_mean)
        batches = [[one] for one in listeners] if scheduler else batches
        job = functools.partial(_score_batch, plan, layers, cache)
        outcomes = jobs.on_cluster(job, batches, "People" if len(batches) > 1 else None, scheduler)
    people = {subject: own for outcome in outcomes for subject, own in outcome.items()}
    found = _labelled(people, listeners, plan).assign_coords(lag_ms=lags_at_ms)
    lookaheads_ms = [float(example[name].lookahead_ms) for name in controls]
    return found.assign_coords(lookahead_ms=("layer", lookaheads_ms))


def _windows(timeline: Timeline, window_ms: float | None) -> tuple[np.ndarray, list[slice]]:
    """The centres of the whole windows, and which of the lags each one holds."""
    if window_ms is None:
        return np.empty(0), []
    reach = int(window_ms / 2 / timeline.step_ms + SLACK)
    centres = np.arange(reach, len(timeline.lags) - reach)
    if window_ms < 0 or not len(centres):
        raise ValueError(f"window_ms is {window_ms:g}; it must be from 0 to the span of the lags.")
    windows = [slice(centre - reach, centre + reach + 1) for centre in centres.tolist()]
    return (timeline.lags[centres] * timeline.step_ms).round(6), windows


def _labelled(people: dict[str, Arrays], listeners: list[Listener], plan: _Plan) -> xr.Dataset:
    subjects, example = [one.subject for one in listeners], listeners[0].takes[0][0]
    stimuli = [name for name, count in plan.n_pieces().items() for _ in range(count)]
    coords = {
        name: axis.variable for name, axis in example.coords.items() if axis.dims == ("site",)
    }
    found = xr.Dataset(coords=coords | {"subject": subjects, "layer": list(plan.controls)})
    for name, axis in {"piece_r": "piece", "lag_r": "lag_ms", "shifted_r": "shift"}.items():
        values = np.stack([people[subject][name] for subject in subjects])
        found[name] = ("subject", "layer", "site", axis), values
    found["r"] = found.piece_r.mean("piece", dtype=float)
    if any(take.attrs.get("simulated") for one in listeners for own in one.takes for take in own):
        found.attrs["simulated"] = 1
    return found.assign_coords(stimulus=("piece", stimuli))


def _score_batch(
    plan: _Plan, layers: Mapping[str, Components], cache: Cache | None, batch: list[Listener]
) -> dict[str, Arrays]:
    """Each person's scores, as layer x site x (piece, lag or shift)."""
    found: dict[str, Arrays] = {}
    for people in _sharing_samples(batch):
        group = _Group(plan, layers, batch[0].timeline, people, cache or Cache())
        by_layer = [
            group.added(name, controls)
            for name, controls in jobs.progress(plan.controls.items(), "Layers")
        ]
        first = 0
        for subject, recording in people.items():
            sites, found[subject] = slice(first, first + recording.values.shape[1]), {}
            for name in ("piece_r", "lag_r", "shifted_r"):
                shape = (len(by_layer), len(recording.is_good_site), by_layer[0][name].shape[1])
                values = found[subject][name] = np.full(shape, np.nan, np.float32)
                values[:, recording.is_good_site] = [layer[name][sites] for layer in by_layer]
            first = sites.stop
    return found


class _Group:
    """People with the same good samples, whose good sites lie side by side."""

    def __init__(
        self,
        plan: _Plan,
        layers: Mapping[str, Components],
        timeline: Timeline,
        people: Mapping[str, Recording],
        cache: Cache,
    ) -> None:
        self.plan, self.layers, self.timeline, self.cache = plan, layers, timeline, cache
        subject, first = next(iter(people.items()))
        is_good = first.is_good_sample
        self.folds = assign_folds(timeline, is_good, plan.n_folds, subject, plan.remove_mean)
        self.values, self.pieces = [one.values for one in people.values()], plan.pieces(timeline)
        self.n_pieces = sum(plan.n_pieces().values())
        data = [self.values, self.folds, self.pieces, self.n_pieces, timeline.ages, timeline.lags]
        windows = [(window.start, window.stop) for window in plan.windows]
        self.key = fingerprint(data, plan.alphas, plan.remove_mean, windows, plan.places)

    def added(self, name: str, controls: tuple[str, ...]) -> Arrays:
        """A layer's scores, or what it adds to those of its controls."""
        if controls:
            alone = self._scores(controls)
            count = sum(self.layers[control].count for control in controls)
            scores = self._scores((*controls, name), Controls(count, alone["alphas"]))
            scores["piece_r"] -= alone["piece_r"]
        else:
            scores = self._scores((name,))
        if not self.layers[name].varies:
            return {key: np.full(values.shape, np.nan) for key, values in scores.items()}
        return scores

    def _scores(self, names: tuple[str, ...], controls: Controls | None = None) -> Arrays:
        features = np.hstack([self.layers[name].on(self.timeline) for name in names])
        build = functools.partial(_save_scores, self, features, controls)
        entry = self.cache.get("scores", [self.key, features, controls], build)
        with np.load(entry / "scores.npz") as file:
            return dict(file)


def _save_scores(
    group: _Group, features: np.ndarray, controls: Controls | None, folder: Path
) -> None:
    plan, timeline, folds = group.plan, group.timeline, group.folds
    model = HeldOut(
        features,
        group.values,
        timeline,
        folds,
        plan.alphas,
        plan.remove_mean,
        controls,
        plan.windows,
    )
    by_piece, by_shift = [], []
    for person in range(len(group.values)):
        pair = model.z_scores(person)
        by_piece.append(piece_scores(*pair, folds, group.pieces, group.n_pieces))
        by_shift.append(shifted_scores(*pair, folds, timeline.ages, plan.places))
    np.savez(
        folder / "scores.npz",
        piece_r=np.vstack(by_piece),
        shifted_r=np.vstack(by_shift),
        lag_r=model.window_r,
        alphas=model.alphas,
    )
