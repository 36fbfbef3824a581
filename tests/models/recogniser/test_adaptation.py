from brainnb import hmm, models, speech


def test_adaptation_helps_with_a_new_speaker(data, network, tmp_path):
    words = speech.read_stimuli(data / "words", 500)
    models.adapt_to_speaker(network, words).save(tmp_path / "adapted.safetensors")
    adapted = models.load_network(tmp_path / "adapted.safetensors")
    unseen = hmm.align(words.stimuli[::20])
    before, after = (models.frame_accuracy(one, unseen)["phone"] for one in (network, adapted))
    assert after > before + 0.03
    assert models.is_adapted_for(adapted, words) and not models.is_adapted_for(network, words)
    assert not models.is_adapted_for(adapted, speech.with_stimuli(words, [words.others[0].name]))
