import numpy as np

from brainnb import models, speech


def test_a_network_answers_alike_from_every_layer_and_beats_a_readout_of_its_input(network, split):
    instances = speech.phone_instances(split.test)
    labels, is_judged = instances.phone.to_numpy(str), instances.utterance.to_numpy() % 2 == 0
    responses = models.instance_responses(network, split.test, instances, kinds=["middle"])

    def guesses(model, layer):
        values = responses[layer].middle.values
        readout = models.phone_readout(model, layer, values[~is_judged], labels[~is_judged])
        return readout(values[is_judged])

    from_first, from_input = guesses(network, "L2"), guesses(models.log_mel_model, "FBK")
    assert np.mean(from_first == guesses(network.hidden(), "L4")) > 0.99
    assert np.mean(from_first == labels[is_judged]) > np.mean(from_input == labels[is_judged]) > 0.2
