import dataclasses
import shutil
from unittest import mock

import pytest
import soundfile
from hypothesis import example, given
from hypothesis import strategies as st
from tiny_models import noise, write_words

from brainnb import hmm, models, speech
from brainnb.models.training_speech import mark_recordings

pytestmark = pytest.mark.filterwarnings("ignore:The network has heard")


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    sounds = {f"u{number:02d}": noise(30, number) for number in range(12)}
    words = write_words(tmp_path_factory.mktemp("corpus"), sounds)
    return [dataclasses.replace(one, speaker=f"s{n // 3}") for n, one in enumerate(words)]


def trained_on(recordings):
    network = models.Network(
        models.architecture("BN7", 4, 2, 1), hmm.monophone_states(["sil", "s"])
    )
    network.trained_on = mark_recordings(recordings)
    return network


def test_a_trained_network_knows_its_speech_after_saving_and_wrapping(network, split, tmp_path):
    network.save(tmp_path / "moved.safetensors")
    moved = models.load_model(tmp_path / "moved.safetensors")
    corpus = split.train[:5] + split.validation[:3] + split.test[:4]
    for model in (moved, moved.hidden(), models.with_baselines(models.gammatone_model, moved)):
        assert models.unheard(model, corpus) == split.test[:4]


def test_copies_count_as_heard_and_namesakes_do_not(corpus, tmp_path):
    shutil.copy(corpus[0].path, tmp_path / "renamed.wav")
    soundfile.write(tmp_path / "converted.flac", *soundfile.read(corpus[1].path, dtype="int16"))
    shutil.copy(corpus[5].path, tmp_path / corpus[0].path.name)
    copies = [speech.Utterance(path.stem, path, ()) for path in sorted(tmp_path.iterdir())]
    assert [one.name for one in models.unheard(trained_on(corpus[:2]), copies)] == [corpus[0].name]


def held_out(network, split, test_corpus=None):
    """``read_held_out`` on corpora that are already read."""

    def read_split(corpus, test, *_):
        return split._replace(test=test) if test else split

    with mock.patch("brainnb.models.held_out.read_split", read_split):
        return models.read_held_out(network, "corpus", test_corpus)


@given(heard=st.sets(st.integers(0, 11)), has_test_corpus=st.booleans())
@example(heard=set(range(12)), has_test_corpus=False)
def test_what_is_held_out_was_never_heard(corpus, heard, has_test_corpus):
    split = speech.Split(corpus[:7], corpus[7:9], corpus[9:])
    known = [corpus[number] for number in heard]
    arguments = trained_on(known), split, split.test if has_test_corpus else None
    candidates = set(split.test if has_test_corpus else split.train + split.test) - set(known)
    if not candidates:
        with pytest.raises(ValueError, match="trained on all 3 recordings.*test_corpus"):
            held_out(*arguments)
        return
    new = held_out(*arguments)
    assert set(split.test) - set(known) <= set(new.test) <= candidates
    assert len(new.test) == min(3, len(candidates))
    assert not set(new.test) & set(new.train + new.validation)


def test_new_speakers_are_held_out_first(corpus):
    split = speech.Split(corpus[:8], corpus[8:9], corpus[9:])
    assert held_out(trained_on([corpus[0], corpus[6], *corpus[9:]]), split).test == corpus[3:6]


def test_a_network_from_a_part_of_the_corpus_is_not_tested_on_that_part(network, split):
    """As when notebook 02 ran with the quick preset, and 03 without it."""
    heard = {one.name for one in split.train + split.validation}
    usual = speech.read_split("sample").test
    assert {one.name for one in usual} <= heard
    with pytest.warns(UserWarning, match=f"has heard {len(usual)} of the test recordings"):
        test = models.read_held_out(network, "sample").test
    assert len(test) == len(usual) and not heard & {one.name for one in test}


def test_a_network_that_heard_the_whole_corpus_gets_its_own_test_corpus(tmp_path):
    for folder, seeds in {"a": range(10), "b": range(10, 13)}.items():
        for word in write_words(tmp_path / folder, {f"u{n}": noise(30, n) for n in seeds}):
            word.path.with_suffix(".txt").write_text("noise")
    first, second = str(tmp_path / "a"), str(tmp_path / "b")
    network = trained_on(speech.read_corpus(first))
    test = models.read_held_out(network, first, fallback=second).test
    assert [one.name for one in test] == ["u10", "u11", "u12"]


def test_stimuli_are_taken_out_of_the_training_speech(corpus, tmp_path):
    stimuli = write_words(tmp_path, {"cat": noise(30, 1), "dog": noise(30, 7), "eel": noise(31)})
    split = models.without_recordings(speech.Split(corpus[:7], corpus[7:9], corpus[9:]), stimuli)
    assert split == (corpus[:1] + corpus[2:7], corpus[8:9], corpus[9:])
