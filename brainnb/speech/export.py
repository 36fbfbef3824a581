"""Writing corpora and alignments, and cutting out phones to listen to."""

import dataclasses
from pathlib import Path

import numpy as np
import pandas as pd
import soundfile
import xarray as xr

from .. import jobs
from ..store import read_json, write_json
from .audio import SAMPLE_RATE_HZ, SAMPLES_PER_MS
from .corpora import Utterance
from .splits import Split
from .textgrids import write_textgrid

_MARGIN_MS = 60
_CLIP_MS = 400


def write_textgrids(corpus: list[Utterance], folder: Path) -> None:
    """Write a TextGrid for each utterance, under its own name.

    Parameters
    ----------
    corpus : list of Utterance
        Aligned speech.
    folder : Path
        Made if it is missing.
    """
    for utterance in corpus:
        path = folder / f"{utterance.name}.TextGrid"
        path.parent.mkdir(parents=True, exist_ok=True)
        write_textgrid(utterance.segments, path)


def write_examples(corpus: list[Utterance], folder: Path) -> None:
    """Write audio and TextGrids, numbered so that ``read_corpus`` gives them back in order.

    Parameters
    ----------
    corpus : list of Utterance
        Aligned speech.
    folder : Path
        Made if it is missing.
    """
    numbered = [dataclasses.replace(one, name=f"{number:04d}") for number, one in enumerate(corpus)]
    write_textgrids(numbered, folder)
    for utterance in numbered:
        soundfile.write(
            folder / f"{utterance.name}.flac", utterance.audio().clip(-1, 1), SAMPLE_RATE_HZ
        )


def save_alignments(split: Split, path: Path) -> None:
    """Write every alignment with its state boundaries, which a TextGrid leaves out.

    Parameters
    ----------
    split : Split
        Aligned speech.
    path : Path
        A JSON file.
    """
    write_json([{one.name: one.segments.to_dict("list") for one in part} for part in split], path)


def load_alignments(split: Split, path: Path) -> Split:
    """Give utterances the alignments that `save_alignments` wrote.

    Parameters
    ----------
    split : Split
        The same corpus, read and split in the same way.
    path : Path
        The JSON file.

    Returns
    -------
    Split
        The utterances that the file has, aligned.
    """
    return Split(
        *(
            [
                dataclasses.replace(one, alignment=pd.DataFrame(saved[one.name]))
                for one in part
                if one.name in saved
            ]
            for part, saved in zip(split, read_json(path), strict=True)
        )
    )


def phone_sounds(corpus: list[Utterance], instances: pd.DataFrame) -> xr.DataArray:
    """Cut out phones to listen to, each with a little context, faded and padded to 400 ms.

    Parameters
    ----------
    corpus : list of Utterance
        Aligned speech.
    instances : DataFrame
        Rows of ``phone_instances(corpus)``. Their index gives the labels.

    Returns
    -------
    DataArray of int8, label x sample
        At 16 kHz.
    """
    clips = np.zeros((len(instances), _CLIP_MS * SAMPLES_PER_MS), np.int8)
    spans_ms = instances[["start_ms", "end_ms"]].to_numpy(float) + [-_MARGIN_MS, _MARGIN_MS]

    def cut(item: tuple) -> None:
        audio = corpus[item[0]].audio()
        for row in item[1]:
            start, stop = (spans_ms[row].clip(0) * SAMPLES_PER_MS).astype(int)
            clip = audio[start:stop][: clips.shape[1]]
            ramp = (np.arange(len(clip)) / (_MARGIN_MS * SAMPLES_PER_MS)).clip(max=1)
            clip = clip * ramp * ramp[::-1]
            clips[row, : len(clip)] = np.rint(127 * clip / np.abs(clip).max(initial=1e-9))

    list(jobs.on_threads(cut, list(instances.groupby("utterance").indices.items())))
    return xr.DataArray(clips, {"label": instances.index.to_numpy()}, ("label", "sample"), "audio")
