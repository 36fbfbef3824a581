"""Log-mel frames, gammatone bands and modulation features.

Attributes
----------
AM, FM, WHOLE_PHONE, WITH_THIRDS : slice
    Features of `phone_modulations`: the AM spectrum, the FM spectrum, both, and both with those of
    the phone's thirds.
"""

from .filterbank import envelope_and_deviation, gammatone, gammatone_centres
from .mel import (
    FrontEnd,
    deltas,
    log_mel,
    mel_filters,
    power_spectra,
    remove_running_mean,
    stack_context,
)
from .modulation import (
    AM,
    FM,
    WHOLE_PHONE,
    WITH_THIRDS,
    modulation_rates_hz,
    phone_modulations,
    short_time_modulations,
)

__all__ = [
    "AM",
    "FM",
    "WHOLE_PHONE",
    "WITH_THIRDS",
    "FrontEnd",
    "deltas",
    "envelope_and_deviation",
    "gammatone",
    "gammatone_centres",
    "log_mel",
    "mel_filters",
    "modulation_rates_hz",
    "phone_modulations",
    "power_spectra",
    "remove_running_mean",
    "short_time_modulations",
    "stack_context",
]
