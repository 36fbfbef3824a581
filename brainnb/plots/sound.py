"""Waveforms, features over time, and filter banks."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .canvas import BLUE, GREY, ORANGE, heatmap, new_figure, plain, quick_figure

_SAMPLES_PER_MS = 16


def draw_phones(axis: Axes, alignment: pd.DataFrame, highlight: str | None = None) -> None:
    """Boundaries, and above the axes the labels that have room."""
    width_in = axis.get_position().width * axis.figure.bbox.width / axis.figure.dpi
    letter_ms = 0.065 * np.ptp(axis.get_xlim()) / width_in
    shown = alignment[alignment.start_ms < axis.get_xlim()[1]]
    axis.vlines(
        shown.start_ms[1:], 0, 1, transform=axis.get_xaxis_transform(), color=GREY, linewidth=0.4
    )
    for start_ms, end_ms, phone in shown[["start_ms", "end_ms", "phone"]].to_numpy():
        if phone == highlight:
            axis.axvspan(start_ms, end_ms, color=ORANGE, alpha=0.3, linewidth=0)
        if end_ms - start_ms > letter_ms * (len(phone) + 0.3) and end_ms <= axis.get_xlim()[1]:
            axis.text(
                (start_ms + end_ms) / 2,
                1.02,
                plain(phone),
                transform=axis.get_xaxis_transform(),
                ha="center",
                va="bottom",
                fontsize=7.5,
            )


def draw_waveform(axis: Axes, audio: np.ndarray, alignment: pd.DataFrame | None = None) -> None:
    # Each millisecond's range looks the same as every sample, and draws much faster.
    chunks = audio[: len(audio) // _SAMPLES_PER_MS * _SAMPLES_PER_MS].reshape(-1, _SAMPLES_PER_MS)
    axis.fill_between(
        np.arange(len(chunks)), chunks.min(axis=1), chunks.max(axis=1), color=BLUE, linewidth=0.3
    )
    axis.set(xlim=(0, len(chunks)), ylabel="amplitude")
    if alignment is not None:
        draw_phones(axis, alignment)


def _centres_ms(features: np.ndarray) -> np.ndarray:
    return 12.5 + 10 * np.arange(len(features))


def features(
    title: str,
    audio: np.ndarray,
    alignment: pd.DataFrame | None,
    panels: Mapping[tuple[str, str], np.ndarray],
) -> Figure:
    """A waveform above arrays of features.

    Parameters
    ----------
    title : str
    audio : ndarray, shape (sample,)
        At 16 kHz.
    alignment : DataFrame or None
        With ``start_ms``, ``end_ms`` and ``phone``.
    panels : dict of ndarray, each shape (frame, row)
        With a frame every 10 ms. Each key says what the rows are, and what the values are.

    Returns
    -------
    Figure
    """
    figure, axes = new_figure(
        title, 1 + len(panels), size=(9, 1.9 + 1.5 * len(panels)), sharex=True, squeeze=False
    )
    for axis, ((rows, unit), values) in zip(axes[1:, 0], panels.items(), strict=True):
        is_signed = abs(values.mean()) < 0.3 * values.std()
        heatmap(axis, values.T, _centres_ms(values), unit, is_signed)
        axis.set_ylabel(rows)
    draw_waveform(axes[0, 0], audio, alignment)
    axes[-1, 0].set_xlabel("time (ms)")
    return figure


def frame_input(
    audio: np.ndarray, alignment: pd.DataFrame, log_mel: np.ndarray, stacked: np.ndarray, frame: int
) -> Figure:
    """Where one frame lies in the sound, and the 720 values that the network gets for it.

    Parameters
    ----------
    audio : ndarray, shape (sample,)
        At 16 kHz.
    alignment : DataFrame
        With ``start_ms``, ``end_ms`` and ``phone``.
    log_mel : ndarray, shape (frame, band)
    stacked : ndarray, shape (frame, 720)
        From ``frontend.stack_context``.
    frame : int
        The frame's number.

    Returns
    -------
    Figure
    """
    boxes = (0.07, 0.62, 0.56, 0.2), (0.07, 0.14, 0.56, 0.44), (0.77, 0.14, 0.14, 0.68)
    figure, (wave, mel, inputs) = quick_figure(
        f"The frame at {10 * frame} ms (white line), and the sound that it hears (shaded)",
        (9, 3.4),
        *boxes,
    )
    draw_waveform(wave, audio, alignment)
    heatmap(mel, log_mel.T, _centres_ms(log_mel), "log power")
    wave.set_xticks([])
    wave.axvspan(10 * frame - 50, 10 * frame + 75, color=ORANGE, alpha=0.3, linewidth=0)
    mel.axvline(10 * frame + 12.5, color="white")
    mel.set(xlim=wave.get_xlim(), xlabel="time (ms)", ylabel="mel band")
    heatmap(inputs, stacked[frame].reshape(9, -1).T, np.arange(-4, 5), "log power", True, vmax=8)
    inputs.set(xlabel="frames from centre", title="720 values", yticks=[20, 60], xticks=[-4, 0, 4])
    inputs.set_yticklabels(["log-mel", "deltas"], rotation=90, va="center")
    return figure


def mel_bank(filters: np.ndarray, power: np.ndarray) -> Figure:
    """One frame's spectrum above the filters that pool it.

    Parameters
    ----------
    filters : ndarray, shape (band, bin)
    power : ndarray, shape (bin,)
        In even steps from 0 to 8000 Hz.

    Returns
    -------
    Figure
    """
    figure, (top, bottom) = new_figure(
        "One frame's spectrum, and the mel filters", 2, size=(9, 3.6), sharex=True
    )
    frequencies_hz = np.linspace(0, 8000, filters.shape[1])
    top.plot(frequencies_hz, 10 * np.log10(power + 1e-12), color=BLUE)
    bottom.plot(frequencies_hz, filters.T, color=GREY, linewidth=0.8)
    top.set_ylabel("power (dB)")
    bottom.set(xlabel="frequency (Hz)", ylabel="weight", xlim=(0, 8000))
    return figure


def gammatone_bank(impulse_responses: np.ndarray, band: int = 13) -> Figure:
    """Höge's Figure 2: one band's impulse response, and every band's gain.

    Parameters
    ----------
    impulse_responses : complex ndarray, shape (sample, band)
        At 16 kHz.
    band : int
        The band in colour, counted from 0.

    Returns
    -------
    Figure
    """
    figure, (left, right) = new_figure(
        f"The gammatone bank, with band {band + 1} in colour", 1, 2, width_ratios=[1, 2]
    )
    own = impulse_responses[: 20 * _SAMPLES_PER_MS, band]
    left.plot(
        np.arange(len(own)) / _SAMPLES_PER_MS,
        np.c_[own.real, abs(own)],
        label=["real part", "envelope"],
    )
    left.set(xlabel="time (ms)", ylabel="impulse response")
    left.legend()
    frequencies_hz = np.fft.rfftfreq(len(impulse_responses), 1 / 16_000)
    gains_db = 20 * np.log10(abs(np.fft.rfft(impulse_responses.real, axis=0)) + 1e-9)
    right.semilogx(frequencies_hz[1:], gains_db[1:], color=GREY, linewidth=0.6)
    right.semilogx(frequencies_hz[1:], gains_db[1:, band], color=BLUE, linewidth=2)
    right.set(xlim=(40, 8000), ylim=(-50, 3), xlabel="frequency (Hz)", ylabel="gain (dB)")
    right.set_xticks([100, 300, 1000, 3000], ["100", "300", "1000", "3000"])
    return figure


def band_modulations(
    title: str,
    analytic: np.ndarray,
    deviation_hz: np.ndarray,
    rates_hz: np.ndarray,
    spectra: np.ndarray,
) -> Figure:
    """Höge's Figures 3 and 4: the modulation of one phone in one band.

    Parameters
    ----------
    title : str
    analytic : complex ndarray, shape (sample,)
        The band's output, at 16 kHz.
    deviation_hz : ndarray, shape (sample,)
        Its frequency minus the band's centre.
    rates_hz : ndarray, shape (rate,)
    spectra : ndarray, shape (feature,)
        A value for each rate of AM, and then for each rate of FM.

    Returns
    -------
    Figure
    """
    boxes = [(x, y, 0.39, 0.3) for y in (0.58, 0.12) for x in (0.09, 0.59)]
    figure, (envelope, deviation, am, fm) = quick_figure(title, (9, 4), *boxes)
    times_ms, n = np.arange(len(analytic)) / _SAMPLES_PER_MS, len(rates_hz)
    envelope.plot(times_ms, analytic.real, color=GREY, linewidth=0.5)
    envelope.plot(times_ms, abs(analytic), color=BLUE)
    deviation.plot(times_ms, deviation_hz, color=ORANGE)
    am.plot(rates_hz[1:], spectra[1:n], color=BLUE)
    fm.plot(rates_hz, spectra[n : 2 * n], color=ORANGE)
    envelope.set(xlabel="time in the phone (ms)", ylabel="amplitude")
    envelope.set_title("the band's output (grey) and its envelope (blue)", fontsize=8)
    deviation.set(xlabel="time in the phone (ms)", ylabel="deviation (Hz)")
    am.set(xlabel="modulation rate (Hz)", ylabel="AM / mean envelope")
    fm.set(xlabel="modulation rate (Hz)", ylabel="FM (rad)")
    return figure
