import dataclasses
import shutil

from brainnb import decoding, models, speech


def test_sentences_that_were_trained_on_are_never_scored(network, split, cache):
    graph = models.decoding_graph(network.tying, split._replace(train=split.train[:3]), cache=cache)
    corpus = [split.train[0], split.test[0], split.validation[0], split.test[1]]
    errors = models.sentence_errors(network, graph, decoding.Weights(), corpus, cache)
    assert list(errors.utterance) == [one.name for one in split.test[:2]]
    assert list(errors.said) == [" ".join(one.words) for one in split.test[:2]]


def test_a_copy_of_a_stimulus_is_not_adapted_on(network, cache, tmp_path):
    stimulus, other = speech.read_stimuli("sample", 2).stimuli
    copy = dataclasses.replace(stimulus, path=shutil.copy(stimulus.path, tmp_path / "again.opus"))
    adapted = models.adapt_to_speaker(network, speech.StimulusSet([stimulus], [copy, other]), cache)
    assert adapted.training_speech.includes([stimulus, other]) == [False, True]
