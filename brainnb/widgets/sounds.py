"""Explorers of sounds and bands, for notebooks 01 and 06."""

import numpy as np
from matplotlib.figure import Figure

from .. import frontend, plots, speech
from ..plots.nodes import band_confusions
from ..results import Result
from ..speech.audio import SAMPLES_PER_MS
from .explorer import Explorer, choice, slider


def _band_slider(band: int) -> object:
    return slider(range(1, 31), band)


def _span(start_ms: float, end_ms: float) -> slice:
    return slice(*(round(ms * SAMPLES_PER_MS) for ms in (start_ms, end_ms)))


def front_end(result: Result) -> Explorer:
    (example,) = speech.read_corpus(result / "example")
    audio, segments = example.audio(), example.segments
    log_mel = frontend.log_mel(audio)
    centred = frontend.remove_running_mean(log_mel, log_mel.mean(axis=0))
    stacked = frontend.stack_context(np.hstack([centred, frontend.deltas(centred)]))
    analytic, (_, deviation_hz) = frontend.gammatone(audio), frontend.envelope_and_deviation(audio)
    spectra = frontend.phone_modulations(audio, segments.start_ms, segments.end_ms)

    def frame_view(frame: int) -> Figure:
        return plots.frame_input(audio, segments, log_mel, stacked, frame)

    def band_view(phone: int, band: int) -> Figure:
        row = segments.iloc[phone]
        inside = _span(row.start_ms, row.end_ms), band - 1
        title = f"/{row.phone}/ in band {band} ({frontend.gammatone_centres()[band - 1]:.0f} Hz)"
        return plots.band_modulations(
            title,
            analytic[inside],
            deviation_hz[inside],
            frontend.modulation_rates_hz(),
            spectra[phone, band - 1],
        )

    def band_sound(band: int) -> np.ndarray:
        return analytic[:, band - 1].real

    phone_choices = [
        (f"{row.phone} at {row.start_ms:.0f} ms", n) for n, row in enumerate(segments.itertuples())
    ]
    phone = choice(phone_choices)
    chosen = result.parameters["band"]
    phone.value = int(spectra[:, chosen - 1, 0].argmax())
    controls = {
        "frame": slider(range(len(log_mel)), len(log_mel) // 3),
        "phone": phone,
        "band": _band_slider(chosen),
    }
    return Explorer(controls, [frame_view, band_view, band_sound])


def bands(result: Result) -> Explorer:
    counts = result.array("band_confusions")
    sounds = result.array("phone_sounds")

    def confusions(band: int, phone: str) -> Figure:
        return band_confusions(counts, frontend.gammatone_centres(), band - 1, phone)

    def band_sound(band: int, phone: str) -> np.ndarray:
        return frontend.gammatone(sounds.sel(label=phone).values)[:, band - 1].real

    best = 1 + int(np.argmin(result.summary["band_errors"]))
    return Explorer(
        {"band": _band_slider(best), "phone": choice(sounds.label.values, "s")},
        [confusions, band_sound],
    )
