"""Files as a lab has them, written by other tools, in which each trial carries its own number."""

import tempfile
from pathlib import Path

import mne
import numpy as np
import pandas as pd
from meg_formats import write_ctf, write_kit

from brainnb import brain

CAP = ["Fp1", "Fz", "Cz", "Pz", "C3", "C4", "T7", "T8", "Oz", "F3", "F4", "P3"]
RATE_HZ = 100
WORDS = ["cat", "dog", "hen"]
_SPACING, _PULSE = 200, 20  # samples
_UNIT = 10  # the second channel's pulse, which the first's is measured by


def prepare(
    folder,
    words=WORDS,
    cache=None,
    task=(),
    session=(),
    lengths_ms=None,
    file_pattern=None,
    **settings,
):
    """As notebook 07 does. ``words`` may be a series of their onsets."""
    onsets_ms = words if isinstance(words, pd.Series) else pd.Series(0, list(words))
    settings = brain.Settings(**{"space": "sensor", "keep_repetitions": True} | settings)
    found = brain.find_people(folder, task, session, settings.channels, file_pattern)
    target = Path(tempfile.mkdtemp(prefix=".prepared", dir=folder))
    return brain.prepare_study(found, onsets_ms, settings, target, cache, lengths_ms)


def only(prepared):
    (person,) = prepared.people.values()
    return person.load()


def numbers_by_word(prepared):
    """The numbers that each word's trials carry, read back from the responses."""
    pulses = only(prepared).sel(time_ms=100, method="nearest").transpose("stimulus", ...)
    numbers = _UNIT * pulses.isel(site=0) / pulses.isel(site=1)
    return {
        own.stimulus.item(): sorted(np.rint(own.dropna("repetition")).astype(int).values.tolist())
        for own in numbers
    }


def expected_numbers(heard, first=1):
    """The same from the truth: the word of each event in turn, or None for a marker."""
    return {
        word: [number for number, other in enumerate(heard, first) if other == word]
        for word in set(heard) - {None}
    }


def onsets_s(n_events):
    return (_SPACING * np.arange(1, n_events + 1) + np.arange(n_events) ** 2 % 17) / RATE_HZ


def numbered_raw(n_events, first=1, names=CAP, kind="eeg"):
    """A recording with a pulse after each of ``onsets_s``, whose height is its number."""
    shape = len(names), _SPACING * (n_events + 2)
    signals = np.random.default_rng(first).normal(0, 0.002, shape)
    for number, start in enumerate(np.rint(onsets_s(n_events) * RATE_HZ).astype(int), first):
        signals[:2, start + 1 : start + _PULSE] += [[number], [_UNIT]]
    scale = 1e-13 if kind == "mag" else 1e-6
    return mne.io.RawArray(scale * signals, mne.create_info(list(names), RATE_HZ, kind))


def annotated(events, first=1, **options):
    raw = numbered_raw(len(events), first, **options)
    return raw.set_annotations(mne.Annotations(onsets_s(len(events)), 0, list(events)))


def trigger_line(codes, n_samples):
    line = np.zeros(n_samples, int)
    for code, start in zip(codes, np.rint(onsets_s(len(codes)) * RATE_HZ).astype(int), strict=True):
        line[start : start + 3] = code
    return line


def with_triggers(raw, line, name="STI 014"):
    channel = mne.io.RawArray(line[None], mne.create_info([name], RATE_HZ, "stim"))
    return raw.add_channels([channel], force_update_info=True)


def as_epochs(raw, event_id="auto", metadata=None):
    """As most people make them, with MNE's own numbering."""
    events, codes = mne.events_from_annotations(raw, event_id, regexp=None)
    options = {"metadata": metadata, "preload": True, "reject_by_annotation": False}
    return mne.Epochs(raw, events, codes, -0.2, 0.5, None, **options)


def write_coded(folder, stem, layout, codes, first=1):
    """One run whose events are trigger codes."""
    import pybv

    folder.mkdir(parents=True, exist_ok=True)
    raw = numbered_raw(len(codes), first, kind="mag" if layout in ("kit", "ctf") else "eeg")
    line = trigger_line(codes, raw.n_times)
    if layout == "kit":
        write_kit(folder / f"{stem}.con", raw.get_data(), RATE_HZ, line)
    elif layout == "ctf":
        write_ctf(folder / f"{stem}.ds", raw.get_data(), RATE_HZ, line)
    elif layout == "stim.fif":
        late = mne.io.RawArray(raw.get_data(), raw.info, first_samp=12_345)
        with_triggers(late, line).save(folder / f"{stem}_raw.fif")
    elif layout == "stim.bdf":
        import edfio

        signals = [
            edfio.BdfSignal(1e6 * values, RATE_HZ, label=name, physical_dimension="uV")
            for name, values in zip(raw.ch_names, raw.get_data(), strict=True)
        ]
        limits = (-(2**23), 2**23 - 1)  # BioSemi keeps its own status in the top byte
        status = edfio.BdfSignal(line + 0x1D0000, RATE_HZ, label="Status", physical_range=limits)
        edfio.Bdf([*signals, status]).write(folder / f"{stem}.bdf")
    else:
        events = np.c_[np.rint(onsets_s(len(codes)) * RATE_HZ).astype(int), codes]
        pybv.write_brainvision(
            data=raw.get_data(),
            sfreq=RATE_HZ,
            ch_names=raw.ch_names,
            fname_base=stem,
            folder_out=folder,
            events=events,
        )


def write_named(folder, stem, layout, names, first=1):
    """One run whose events are annotations, or epochs made from them."""
    folder.mkdir(parents=True, exist_ok=True)
    raw = annotated(names, first)
    if layout == "epo.fif":
        as_epochs(raw).save(folder / f"{stem}-epo.fif")
    elif layout == "epo.set":
        as_epochs(raw).set_annotations(None).export(folder / f"{stem}.set")
    elif layout == "fif":
        raw.crop(0.5).save(folder / f"{stem}_raw.fif")
    else:
        raw.export(folder / f"{stem}.{layout}")


def write_bids(root, columns, stem="sub-01_task-listen", first=1, onsets=None, raw=None):
    """One BrainVision run, with ``columns`` in its events.tsv."""
    folder = root.joinpath(*[part for part in stem.split("_") if part[:3] in ("sub", "ses")], "eeg")
    folder.mkdir(parents=True, exist_ok=True)
    (root / "dataset_description.json").write_text('{"Name": "words", "BIDSVersion": "1.9.0"}')
    rows = pd.DataFrame(columns)
    rows.insert(0, "duration", 0)
    rows.insert(0, "onset", onsets_s(len(rows)) if onsets is None else onsets)
    rows.to_csv(folder / f"{stem}_events.tsv", sep="\t", index=False, na_rep="n/a")
    (raw or numbered_raw(len(rows), first)).export(folder / f"{stem}_eeg.vhdr")
    return folder
