"""Three-state HMMs: which state each frame of an alignment is in."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from .. import phones

N_STATES = 3
_STEP_MS = 10
_FIRST_EDGE_MS = 7.5  # a 25 ms frame belongs to the phone that holds its centre
STATE_STARTS = ["start_ms", "state2_ms", "state3_ms"]


@dataclass(frozen=True, eq=False)
class Tying:
    """Which output of a network stands for each HMM state. Output 0 is silence.

    Attributes
    ----------
    phones : list of str
        "sil", then every phone.
    table : ndarray of int, left phone x phone x right phone x state
        The output.
    trees : dict
        For each state of each phone, such as "aa/2", its tree from `tie_states`.
    """

    phones: list[str]
    table: np.ndarray
    trees: dict[str, dict] = field(default_factory=dict)

    @property
    def n_outputs(self) -> int:
        return int(self.table.max()) + 1

    @property
    def output_phones(self) -> np.ndarray:
        """The phone of each output, as an index into ``phones``."""
        owners = np.zeros(self.n_outputs, int)
        owners[self.table] = np.arange(len(self.phones))[:, None, None]
        return owners

    def state_outputs(self, alignment: pd.DataFrame) -> np.ndarray:
        """The output for each state of each phone in an alignment; -1 for unknown speech."""
        contexts = triphones(alignment, self.phones)
        outputs = self.table[tuple(contexts.T)].astype(np.int32)
        outputs[(alignment.phone == phones.UNKNOWN).to_numpy()] = -1
        return outputs.ravel()

    def targets(self, alignment: pd.DataFrame, n_frames: int) -> np.ndarray:
        """The output that each frame should give; -1 where that is not known."""
        states = frame_states(alignment, n_frames)
        return np.where(states >= 0, self.state_outputs(alignment)[states], -1)


def monophone_states(inventory: list[str] | None = None, n_states: int = N_STATES) -> Tying:
    """Give each state of each phone its own output, whatever its neighbours.

    Parameters
    ----------
    inventory : list of str, optional
        From `phones.inventory`; English by default.
    n_states : int
        Outputs for each phone: 3, or 1 for the whole phone.

    Returns
    -------
    Tying
        With one more output, for silence.
    """
    inventory = inventory or phones.inventory()
    n = len(inventory)
    outputs = (
        (np.arange(n)[:, None] - 1) * n_states + 1 + np.arange(N_STATES) * n_states // N_STATES
    )
    outputs[0] = 0
    table = np.broadcast_to(outputs[None, :, None, :], (n, n, n, N_STATES))
    return Tying(inventory, table.astype(np.int32, order="C"))


def triphones(alignment: pd.DataFrame, inventory: list[str]) -> np.ndarray:
    """Each phone's left neighbour, itself and its right neighbour, as indices."""
    numbers = {phone: number for number, phone in enumerate(inventory)} | {phones.UNKNOWN: 0}
    sequence = np.array([0, *(numbers[phone] for phone in alignment.phone.tolist()), 0])
    return np.lib.stride_tricks.sliding_window_view(sequence, 3)


def state_spans(alignment: pd.DataFrame, n_frames: int) -> tuple[np.ndarray, np.ndarray]:
    """The first frame and the stop frame of every state. Until realigned, states are thirds."""
    start_ms, end_ms = alignment.start_ms.to_numpy(float), alignment.end_ms.to_numpy(float)
    if STATE_STARTS[1] in alignment:
        edges_ms = alignment[[*STATE_STARTS, "end_ms"]].to_numpy(float)
    else:
        edges_ms = np.linspace(start_ms, end_ms, N_STATES + 1, axis=1)
    edges = np.ceil((edges_ms - _FIRST_EDGE_MS) / _STEP_MS - 0.5).astype(int).clip(0, n_frames)
    return edges[:, :-1].ravel(), edges[:, 1:].ravel()


def frame_edge_ms(frame: np.ndarray) -> np.ndarray:
    """The time at which a frame takes over from the one before."""
    return np.where(frame > 0, frame * _STEP_MS + _FIRST_EDGE_MS, 0)


def frame_states(alignment: pd.DataFrame, n_frames: int) -> np.ndarray:
    """For each frame, 3 x its row in the alignment + its state; -1 outside every phone."""
    firsts, stops = state_spans(alignment, n_frames)
    frames = np.arange(n_frames)
    states = np.searchsorted(np.maximum.accumulate(firsts), frames, "right") - 1
    return np.where((states >= 0) & (frames < stops[states]), states, -1)
