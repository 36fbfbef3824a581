import dataclasses
import shutil

from brainnb import decoding, models, speech


def test_sentences_that_were_trained_on_are_never_scored(network, split, cache):
    graph, _ = models.prepare_decoding(network.tying, split, cache=cache)
    corpus = [split.train[0], split.test[0], split.validation[0], split.test[1]]
    errors = models.sentence_errors(network, graph, decoding.Weights(), corpus, cache)
    assert list(errors.utterance) == [one.name for one in split.test[:2]]
    assert list(errors.said) == [" ".join(one.words) for one in split.test[:2]]


def test_a_stimulus_is_recognised_with_what_comes_just_before_its_onset(network, cache):
    def from_onsets(words):
        scores = models.corpus_scores(network, words, cache)
        return decoding.recognise_words(words, scores, network.tying, cache)

    whole = speech.read_stimuli("sample", 30).stimuli
    late = [dataclasses.replace(one, onset_ms=one.onset_ms + 100) for one in whole]
    found = models.stimulus_errors(network, late, cache)
    assert found.equals(from_onsets(whole))
    assert found.errors.sum() < from_onsets(late).errors.sum()


def test_a_copy_of_a_stimulus_is_not_adapted_on(network, cache, tmp_path):
    stimulus, other = speech.read_stimuli("sample", 2).stimuli
    copy = dataclasses.replace(stimulus, path=shutil.copy(stimulus.path, tmp_path / "again.opus"))
    adapted = models.adapt_to_speaker(network, speech.StimulusSet([stimulus], [copy, other]), cache)
    assert adapted.training_speech.includes([stimulus, other]) == [False, True]


def test_no_judged_sentence_is_in_the_default_language_model(network, split, monkeypatch):
    monkeypatch.setattr(decoding, "sentence_graph", lambda tying, file, text, cache: text)
    repeated = [dataclasses.replace(one, name=f"again-{one.name}") for one in split.test]
    split = split._replace(train=split.train + repeated)
    text, judged = models.prepare_decoding(network.tying, split)
    assert judged.test and not set(text) & {one.words for one in judged.test + judged.validation}
