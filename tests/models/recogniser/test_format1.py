"""Release 0.1.0 wrote the networks in saved_by_0.1.0, and their outputs for a burst of noise."""

import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from brainnb import frontend, models, speech

SAVED = Path(__file__).with_name("saved_by_0.1.0")


@pytest.mark.parametrize("name", ["sigmoid", "relu_adapted", "relu_wide_bottleneck"])
def test_old_networks_give_the_same_outputs_also_once_saved_again(name, tmp_path):
    expected, old = np.load(SAVED / "outputs.npz"), SAVED / f"{name}.safetensors"
    models.load_network(old).save(tmp_path / "again.safetensors")
    for network in map(models.load_network, [old, tmp_path / "again.safetensors"]):
        for layer, values in list(network(expected["audio"]).items())[1:]:
            np.testing.assert_allclose(values, expected[f"{name}/{layer}"], atol=1e-5)
        scores = network.scores(frontend.log_mel(expected["audio"], 6))
        np.testing.assert_allclose(scores, expected[f"{name}/scores"], 0.02, atol=0.1)  # bfloat16
        assert network.history.loss[1] == 1.5 and not network.training_speech.is_complete


def test_an_old_network_knows_the_word_that_it_was_adapted_on():
    network = models.load_network(SAVED / "relu_adapted.safetensors")
    words = speech.read_stimuli("sample")
    first, *rest = sorted(words.stimuli + words.others, key=lambda word: word.path.name)
    assert models.is_adapted_for(network, speech.StimulusSet(rest[:2], [first]))
    assert models.unheard(network, [first, rest[0]]) == rest[:1]


def old_result(folder, **record):
    folder.mkdir()
    record |= {"format_version": 1, "notebook": folder.name.partition(".")[0]}
    (folder / "record.json").write_text(json.dumps(record))
    return shutil.copy(SAVED / "sigmoid.safetensors", folder / "network.safetensors")


def test_old_results_tell_what_their_networks_heard(split, tmp_path):
    trained = old_result(tmp_path / "02_dnn_training", identity="a")
    alignments = [{one.name: one.segments.to_dict("list") for one in part} for part in split]
    (trained.parent / "alignments.json").write_text(json.dumps(alignments))
    moved = old_result(tmp_path / "05_bottleneck_relocation", upstream={"02_dnn_training": "a"})
    corpus = [
        dataclasses.replace(one, name=f"renamed{number}", alignment=None)
        for number, one in enumerate(split.train[:9] + split.validation[:3] + split.test)
    ]
    for path in (trained, moved):
        network = models.load_network(path)
        assert network.training_speech.is_complete
        assert models.unheard(network, corpus) == corpus[12:]

    orphan = old_result(tmp_path / "05_bottleneck_relocation.x", upstream={"02_dnn_training": "b"})
    assert not models.load_network(orphan).training_speech.is_complete


@pytest.mark.parametrize("corpus", ["sample", "/moved/away"])
def test_an_old_nagamine_network_is_known_by_its_corpus(tmp_path, corpus):
    used = {"corpus": corpus, "test_corpus": None, "n_utterances": 10, "phone_table": None}
    path = old_result(tmp_path / "03_node_selectivity.nagamine", parameters=used)
    heard = models.load_network(path).training_speech
    recordings = speech.read_corpus("sample", n_utterances=10)
    assert (heard.is_complete, sum(heard.includes(recordings))) == (
        (True, 9) if corpus == "sample" else (False, 0)
    )
