"""How a lab's recordings are read and cleaned."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

# Each kind of channel's limit, and that parameter's unit in MNE's.
REJECTION = {
    "eeg": ("reject_uv", 1e-6),
    "ecog": ("reject_uv", 1e-6),
    "seeg": ("reject_uv", 1e-6),
    "dbs": ("reject_uv", 1e-6),
    "mag": ("reject_ft", 1e-15),
    "grad": ("reject_ft_per_cm", 1e-13),
}


@dataclass(frozen=True)
class Settings:
    """Notebook 07's parameters, whose cell gives each one's meaning and unit.

    Parameters
    ----------
    label_column, mapping, keep_events, ignore_events, triggers, log, log_rows, log_time_column
        How events are matched to stimuli. ``mapping`` is a CSV file, or a dict of event to label.
    stories, sound_of_run
        Whether each trial is as long as its sound, and the sound with which every run starts.
    locked_to, audio_delay_ms, epoch_ms
        Where time zero is, and what is cut around it from continuous recordings.
    channels, montage, bad_channels
        Which channels are used, and where they are.
    highpass_hz, lowpass_hz, line_noise_hz, resample_hz, reference, remove_blinks
        Cleaning. By default there is none.
    reject_uv, reject_ft, reject_ft_per_cm
        The largest range that a trial may have: of electrodes, magnetometers and gradiometers.
    space, mask, subjects_dir, template_head
        Whether and how sources are estimated.
    keep_repetitions
        Whether a word's trials are kept apart, for crossnobis distances, or averaged.
    """

    label_column: str | None = None
    mapping: str | Mapping[str, str] | None = None
    keep_events: Sequence[str] = ()
    ignore_events: Sequence[str] = ()
    triggers: str | None = None
    log: str | None = None
    log_rows: str | None = None
    log_time_column: str | None = None
    stories: bool = False
    sound_of_run: str | None = None
    locked_to: str = "file"
    audio_delay_ms: float = 0
    epoch_ms: Sequence[float] = (-300, 1300)
    channels: str = "all"
    montage: str | None = None
    bad_channels: Sequence[str] = ()
    highpass_hz: float | None = None
    lowpass_hz: float | None = None
    line_noise_hz: float | None = None
    resample_hz: float | None = None
    reference: Sequence[str] = ()
    remove_blinks: bool = False
    reject_uv: float | None = None
    reject_ft: float | None = None
    reject_ft_per_cm: float | None = None
    space: str = "source"
    mask: str | Sequence[str] = "auditory"
    subjects_dir: str | None = None
    template_head: bool = False
    keep_repetitions: bool = False

    def __post_init__(self) -> None:
        if self.highpass_hz and self.lowpass_hz and self.highpass_hz >= self.lowpass_hz:
            raise ValueError(
                f"highpass_hz is {self.highpass_hz:g}; it must be below lowpass_hz, which is "
                f"{self.lowpass_hz:g}."
            )
        start_ms, stop_ms = self.window_ms if len(self.epoch_ms) == 2 else (0, 0)
        if not (start_ms < 0 and stop_ms >= 50):
            raise ValueError(
                f"epoch_ms is {list(self.epoch_ms)}; it must be a time before the sound and one "
                "at least 50 ms after it, such as [-300, 1300]."
            )
        if self.sound_of_run:
            others = ["log", "label_column", "mapping", "keep_events", "ignore_events"]
            self.refuse(others, "sound_of_run names each run's sound")
            if not self.stories:
                raise ValueError("sound_of_run is for stories, so set stories to true.")
        if self.stories and self.locked_to != "file":
            raise ValueError(
                "A story is timed from the start of its audio file. Leave out locked_to."
            )
        if self.log and not self.label_column:
            raise ValueError("With a log, set label_column to its column that names the stimulus.")
        if self.log_rows and "=" not in self.log_rows:
            raise ValueError(f"log_rows is {self.log_rows!r}; it must be like 'Event_Type=Sound'.")

    @classmethod
    def among(cls, values: Mapping[str, Any], **others: Any) -> "Settings":
        """The settings among a notebook's variables, with ``others`` in place of theirs."""
        names = {field.name for field in fields(cls)} & set(values)
        return cls(**{name: values[name] for name in names} | others)

    @property
    def window_ms(self) -> tuple[float, float]:
        return float(self.epoch_ms[0]), float(self.epoch_ms[1])

    @property
    def limits(self) -> dict[str, float]:
        """The largest range for each kind of channel, as MNE's ``reject`` takes it."""
        asked = {kind: (getattr(self, name), unit) for kind, (name, unit) in REJECTION.items()}
        return {kind: limit * unit for kind, (limit, unit) in asked.items() if limit}

    def refuse(self, names: Sequence[str], why: str) -> None:
        """A step that was asked for and cannot be done is never passed over."""
        if asked := [name for name in names if getattr(self, name)]:
            raise ValueError(f"{', '.join(asked)} cannot be used: {why}.")
