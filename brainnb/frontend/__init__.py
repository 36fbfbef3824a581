"""Log-mel frames, gammatone bands and modulation features."""

from .mel import (
    FRAME_MS,
    STEP_MS,
    FrontEnd,
    deltas,
    frames,
    log_mel,
    mel_edges_hz,
    mel_filters,
    power_spectra,
    remove_running_mean,
    stack_context,
)
