"""Drift, line noise and blinks in an excerpt of a recording, before and after cleaning."""

import dataclasses
from typing import Any

import mne
import numpy as np
from scipy.signal import welch

from .channels import of_kinds
from .cleaning import Cleaner, find_blinks
from .signals import filtered

# The first of these kinds that a person has is measured, in its unit.
_UNITS = dict.fromkeys(["eeg", "ecog", "seeg", "dbs"], ("µV", 1e6))
_UNITS |= {"mag": ("fT", 1e15), "grad": ("fT/cm", 1e13)}
_TRACE_S, _BLINK_S, _DRIFT_S = 30, 0.5, 2
_SHORTEST_S = 10


def measure(excerpt: mne.io.BaseRaw, cleaner: Cleaner) -> dict[str, Any]:
    """Plain numbers and curves for the check page; nothing if the excerpt is too short."""
    info, rate_hz, used = excerpt.info, excerpt.info["sfreq"], cleaner.channels.used
    good = [name for name in used if name not in info["bads"]]
    if excerpt.times[-1] < _SHORTEST_S:
        return {}
    kind = next(kind for kind in _UNITS if set(of_kinds(info, [kind])) & set(good))
    names, (unit, scale) = [name for name in of_kinds(info, [kind]) if name in good], _UNITS[kind]
    matrix = cleaner.after_reference() @ cleaner.before_ica(info)
    after = matrix[[used.index(name) for name in names]] @ excerpt.get_data()
    settings = cleaner.settings
    if (settings.lowpass_hz or 0) >= 0.4 * rate_hz:  # beyond what the excerpt holds
        settings = dataclasses.replace(settings, lowpass_hz=None)
    stages = {"before": excerpt.get_data(names), "after": filtered(after, rate_hz, settings)}

    blinks, half = find_blinks(excerpt), round(_BLINK_S * rate_hz)
    peaks = [] if blinks is None else blinks[(blinks >= half) & (blinks < excerpt.n_times - half)]
    means = {stage: scale * _mean_blink(values, peaks, half) for stage, values in stages.items()}
    worst = np.abs(means["before"]).max(axis=1).argmax()
    found = {
        "unit": unit,
        "rate_hz": rate_hz,
        "channel": names[worst],
        "blinks_per_minute": None if blinks is None else 60 * len(blinks) / excerpt.times[-1],
    }
    for stage, values in stages.items():
        frequencies_hz, power = welch(values, rate_hz, nperseg=round(4 * rate_hz))
        power = scale**2 * np.median(power, axis=0)
        blocks = np.array_split(values, int(excerpt.times[-1] // _DRIFT_S), axis=1)
        trace = values[worst, : round(_TRACE_S * rate_hz)]
        found[stage] = {
            "drift": scale * np.median(np.std([block.mean(axis=1) for block in blocks], axis=0)),
            "blink": np.abs(means[stage]).max() if len(peaks) else None,
            "line_noise_db": _line_noise_db(frequencies_hz, power),
            "frequencies_hz": frequencies_hz,
            "power": power,
            "trace": scale * (trace - np.median(trace)),
        }
    return found


def _mean_blink(values: np.ndarray, peaks: Any, half: int) -> np.ndarray:
    """Channel x sample, from the level at its ends."""
    mean = sum(
        (values[:, at - half : at + half] for at in peaks), np.zeros((len(values), 2 * half))
    )
    mean = mean / max(len(peaks), 1)
    return mean - mean[:, [0, -1]].mean(axis=1, keepdims=True)


def _line_noise_db(frequencies_hz: np.ndarray, power: np.ndarray) -> float | None:
    """How far the spectrum at 50 or 60 Hz stands above its surroundings."""
    ratios = []
    for mains_hz in (50, 60):
        apart_hz = np.abs(frequencies_hz - mains_hz)
        around = power[(apart_hz > 2) & (apart_hz < 5)]
        if frequencies_hz[-1] > mains_hz + 5 and around.all():
            ratios.append(power[apart_hz.argmin()] / np.median(around))
    return 10 * np.log10(max(ratios)) if ratios else None
