"""Realignment: moving state boundaries to where a network's scores put them."""

import dataclasses
from collections.abc import Iterable

import numba
import numpy as np

from ..speech import Utterance
from .states import N_STATES, STATE_STARTS, Tying, frame_edge_ms, state_spans

# Bounding how far a boundary moves keeps time and memory linear in an utterance's length.
_SLACK_FRAMES = 30


@numba.njit(cache=True)
def best_path(
    scores: np.ndarray, outputs: np.ndarray, firsts: np.ndarray, stops: np.ndarray
) -> np.ndarray:
    """The first frame of each state on the best left-to-right path; empty if there is no path.

    State ``s`` is scored by column ``outputs[s]`` of ``scores`` (frame x output), and may cover
    frames ``firsts[s]`` to ``stops[s]``. The path runs from ``firsts[0]`` to ``stops[-1]``.
    """
    offsets = np.zeros(len(outputs) + 1, np.int64)
    for state in range(len(outputs)):
        offsets[state + 1] = offsets[state] + stops[state] - firsts[state]
    totals = np.empty(offsets[-1])
    entered = np.empty(offsets[-1], np.bool_)
    for state in range(len(outputs)):
        stay = -np.inf
        for frame in range(firsts[state], stops[state]):
            enter = 0.0 if state == 0 and frame == firsts[0] else -np.inf
            if state > 0 and firsts[state - 1] < frame <= stops[state - 1]:
                enter = totals[offsets[state - 1] + frame - 1 - firsts[state - 1]]
            cell = offsets[state] + frame - firsts[state]
            entered[cell] = enter > stay
            stay = totals[cell] = max(enter, stay) + scores[frame, outputs[state]]
    if stops[-1] <= firsts[-1] or not np.isfinite(totals[-1]):
        return np.empty(0, np.int64)
    starts = np.empty(len(outputs), np.int64)
    state = len(outputs) - 1
    for frame in range(stops[-1] - 1, firsts[0] - 1, -1):
        if entered[offsets[state] + frame - firsts[state]]:
            starts[state] = frame
            state -= 1
    return starts


def realign(corpus: list[Utterance], scores: Iterable[np.ndarray], tying: Tying) -> list[Utterance]:
    """Move boundaries by Viterbi search through a network's scores.

    The phones stay the same. In a user's own alignment, only the states within a phone move.

    Parameters
    ----------
    corpus : list of Utterance
        Aligned speech.
    scores : iterable of ndarray, frame x output
        Log likelihoods every 10 ms, one array for each utterance.
    tying : Tying
        What the outputs stand for.

    Returns
    -------
    list of Utterance
        Their alignments also have ``state2_ms`` and ``state3_ms``.
    """
    return [
        _realign_one(utterance, frame_scores, tying)
        for utterance, frame_scores in zip(corpus, scores, strict=True)
    ]


def _realign_one(utterance: Utterance, scores: np.ndarray, tying: Tying) -> Utterance:
    alignment = utterance.segments
    outputs = tying.state_outputs(alignment)
    firsts, stops = state_spans(alignment, len(scores))
    edges_ms = np.linspace(alignment.start_ms, alignment.end_ms, N_STATES + 1, axis=1)
    starts_ms = edges_ms[:, :-1].ravel()
    # Search each stretch between boundaries that must stay where they are.
    is_pinned = (outputs[::N_STATES] < 0) | utterance.user_aligned
    cuts = np.flatnonzero(is_pinned[1:] | is_pinned[:-1]) + 1
    for states in np.split(np.arange(len(outputs)), cuts * N_STATES):
        if outputs[states[0]] < 0:
            continue
        span = firsts[states[0]], stops[states[-1]]
        starts = best_path(
            scores,
            outputs[states],
            (firsts[states] - _SLACK_FRAMES).clip(*span),
            (stops[states] + _SLACK_FRAMES).clip(*span),
        )
        if len(starts):
            starts_ms[states[1:]] = frame_edge_ms(starts[1:])
    moved = alignment.assign(**dict(zip(STATE_STARTS, starts_ms.reshape(-1, 3).T, strict=True)))
    if not utterance.user_aligned:
        moved["end_ms"] = np.append(moved.start_ms.to_numpy()[1:], edges_ms[-1, -1])
    return dataclasses.replace(utterance, alignment=moved)
