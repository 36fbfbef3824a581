"""Tying triphone states with likelihood decision trees (Young, Odell and Woodland 1994)."""

import heapq
import itertools
from collections.abc import Iterable

import numpy as np
from scipy import fft, sparse

from .. import phones
from ..speech import Utterance
from .states import N_STATES, Tying, frame_states, triphones

_N_CEPSTRA = 13
_SIDES = {"left": 0, "right": 2}


def phonetic_questions(inventory: list[str]) -> dict[str, np.ndarray]:
    """Sets of phones to ask about: classes, overlaps of two classes, and single phones."""
    features = phones.features().reindex(inventory, fill_value=False)
    sets = {str(name): column.to_numpy(bool) for name, column in features.items()}
    sets |= {f"/{phone}/": np.array(inventory) == phone for phone in inventory}
    sets |= {f"{a} {b}": sets[a] & sets[b] for a, b in itertools.combinations(features.columns, 2)}
    distinct = {
        members.tobytes(): name for name, members in reversed(sets.items()) if members.any()
    }
    return {name: sets[name] for name in reversed(distinct.values())}


def tie_states(
    corpus: list[Utterance], log_mels: Iterable[np.ndarray], n_states: int, min_frames: int = 50
) -> Tying:
    """Split each state of each phone by its neighbours, until there are ``n_states`` in all.

    Each step takes the question that most raises the likelihood of the frames under one diagonal
    Gaussian for each leaf.

    Parameters
    ----------
    corpus : list of Utterance
        Aligned speech.
    log_mels : iterable of ndarray, frame x band
        One for each utterance.
    n_states : int
        The most outputs, with silence; at least 118.
    min_frames : int
        The fewest frames that a leaf may have.

    Returns
    -------
    Tying
        Each of its trees is a nested dict with ``frames``, and either ``output`` or ``question``,
        ``gain``, ``yes`` and ``no``.
    """
    inventory = phones.inventory()
    n = len(inventory)
    if n_states < (n_roots := N_STATES * (n - 1) + 1):
        raise ValueError(f"n_states is {n_states}; the monophone states alone are {n_roots}.")
    contexts, moments = _moments(corpus, log_mels, inventory)
    questions = [
        (f"{side} is {name}?", axis, members)
        for name, members in phonetic_questions(inventory).items()
        for side, axis in _SIDES.items()
    ]
    answers = np.array([members[contexts[:, axis]] for _, axis, members in questions])
    candidates: list[tuple] = []
    arrival = itertools.count()

    def leaf(rows: np.ndarray) -> dict:
        total = moments[rows].sum(axis=0)
        node = {"frames": int(total[0])}
        yes = answers[:, rows] @ moments[rows]
        gains = _log_likelihood(yes) + _log_likelihood(total - yes) - _log_likelihood(total)
        gains[np.minimum(yes[:, 0], total[0] - yes[:, 0]) < min_frames] = 0
        if gains.max() > 0:
            heapq.heappush(candidates, (-gains.max(), next(arrival), gains.argmax(), rows, node))
        return node

    roots = {
        (phone, state): leaf(np.flatnonzero((contexts[:, 1] == phone) & (contexts[:, 3] == state)))
        for phone in range(1, n)
        for state in range(N_STATES)
    }
    for _ in range(n_states - n_roots):
        if not candidates:
            break
        loss, _, best, rows, node = heapq.heappop(candidates)
        says_yes = answers[best, rows]
        node |= {"question": questions[best][0], "gain": round(-loss, 1)}
        node |= {"yes": leaf(rows[says_yes]), "no": leaf(rows[~says_yes])}

    table = np.zeros((n, n, n, N_STATES), np.int32)
    outputs = itertools.count(1)
    holds = {
        name: members[:, None] if axis == 0 else members[None, :]
        for name, axis, members in questions
    }

    def number(node: dict, cells: np.ndarray, neighbours: np.ndarray) -> None:
        if "question" in node:
            number(node["yes"], cells, neighbours & holds[node["question"]])
            number(node["no"], cells, neighbours & ~holds[node["question"]])
        else:
            node["output"] = cells[neighbours] = next(outputs)

    for (phone, state), root in roots.items():
        number(root, table[:, phone, :, state], np.ones((n, n), bool))
    trees = {f"{inventory[phone]}/{state + 1}": root for (phone, state), root in roots.items()}
    return Tying(inventory, table, trees)


def _moments(
    corpus: list[Utterance], log_mels: Iterable[np.ndarray], inventory: list[str]
) -> tuple[np.ndarray, np.ndarray]:
    """The triphone states that occur, and each one's frame count, sums and sums of squares."""
    shape = (len(inventory),) * 3 + (N_STATES,)
    moments = np.zeros((np.prod(shape), 1 + 4 * _N_CEPSTRA))
    for utterance, log_mel in zip(corpus, log_mels, strict=True):
        # Cepstra, because a diagonal Gaussian fits correlated mel bands badly.
        cepstra = fft.dct(log_mel - log_mel.mean(axis=0), norm="ortho")[:, :_N_CEPSTRA]
        slopes = np.gradient(cepstra, axis=0) if len(cepstra) > 1 else 0 * cepstra
        values = np.hstack([cepstra, slopes]).astype(float)
        states = frame_states(utterance.segments, len(values))
        frames = np.flatnonzero(states >= 0)
        rows, state = np.divmod(states[frames], N_STATES)
        cells = np.ravel_multi_index(
            (*triphones(utterance.segments, inventory)[rows].T, state), shape
        )
        seen, which = np.unique(cells, return_inverse=True)
        gather = sparse.csr_array((np.ones(len(frames)), (which, frames)), (len(seen), len(values)))
        moments[seen] += gather @ np.hstack([np.ones((len(values), 1)), values, values**2])
    seen = np.flatnonzero(moments[:, 0])
    return np.column_stack(np.unravel_index(seen, shape)), moments[seen]


def _log_likelihood(moments: np.ndarray) -> np.ndarray:
    """Of frames under their own diagonal Gaussian, less a constant for each frame."""
    counts = moments[..., :1]
    means, squares = np.split(moments[..., 1:] / np.maximum(counts, 1), 2, axis=-1)
    return -0.5 * counts[..., 0] * np.log(np.maximum(squares - means**2, 1e-3)).sum(axis=-1)
