import pickle
import shutil

import numpy as np
import pytest
import xarray as xr
from oracle import random_responses

from brainnb import brain, speech
from brainnb.brain import stories, studies


def story(n_repetitions, n_samples):
    coords = {"site": ["Cz", "Fz", "Pz"], "time_ms": 1000 / 64 * np.arange(n_samples)}
    values = np.random.default_rng(n_samples).normal(size=(n_repetitions, 3, n_samples))
    return xr.DataArray(values.astype(np.float32), coords, ("repetition", *coords))


def test_stories_come_back_as_written_whole_and_in_any_part(tmp_path):
    written = {"long": story(2, 300), "short": story(1, 70)[0]}
    stories.write_stories(tmp_path / "ann.nc", written, {"simulated": 1})
    turned = {name: one.sel(site=["Pz", "Cz", "Fz"]) for name, one in written.items()}
    stories.write_stories(tmp_path / "bob.nc", turned)
    study = brain.load_stories(tmp_path, None)
    assert study.simulated and not study.are_words and study.sounds == []
    for person in pickle.loads(pickle.dumps(study.people)).values():  # as Dask sends them
        for name, expected in written.items():
            for part in (
                {},
                {"site": [2, 0]},
                {"time_ms": 5},
                {"time_ms": slice(60, 9, -7), "site": 1},
            ):
                xr.testing.assert_equal(person[name].isel(part).compute(), expected.isel(part))
    with pytest.raises(ValueError, match="stories, and RSA needs words"):
        brain.open_study(tmp_path)


def test_a_sound_and_its_alignment_start_at_the_responses_time_zero(data, tmp_path):
    (tmp_path / "audio").mkdir()
    audio = sorted((data / "aligned").rglob("*.flac"))[:3]
    for file in [*audio, *(file.with_suffix(".TextGrid") for file in audio)]:
        shutil.copyfile(file, tmp_path / "audio" / file.name)
    names, corpus = [file.stem for file in audio], speech.read_corpus(tmp_path / "audio")
    for kind in ("words", "stories"):
        (tmp_path / kind).mkdir()
    stories.write_stories(tmp_path / "stories/ann.nc", dict.fromkeys(names, story(1, 70)))
    responses = random_responses(np.random.default_rng(0), 3).assign_coords(stimulus=names)
    studies.write_person(tmp_path / "words/ann.nc", responses)
    whole, words = (
        brain.load_stories(tmp_path / kind, tmp_path / "audio") for kind in ("stories", "words")
    )
    assert np.array_equal(words.people["ann"][names[1]], responses[1]) and words.are_words
    assert any(word.onset_ms for word in words.sounds)
    for one, told, word in zip(corpus, whole.sounds, words.sounds, strict=True):
        assert told.onset_ms == 0 and told.segments.equals(one.segments)
        assert word.segments.end_ms.max() == one.segments.end_ms.max() - word.onset_ms
