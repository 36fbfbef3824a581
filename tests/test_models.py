import numpy as np
import pytest
import torch
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture

from brainnb import frontend, hmm, models, results, speech
from brainnb.models import frames, mixtures, recipes, training


def test_architectures_have_the_papers_sizes():
    widths = {name: models.hidden_widths(name, 6027) for name in models.ARCHITECTURES}
    sizes = {name: models.n_parameters(720, own, 6027) for name, own in widths.items()}
    assert sizes["BN7"] == 4_913_755 and widths["none"] == [524] * 6
    assert widths["BN5"][:4] == [1000, 1000, 1000, 26]
    assert all(abs(size / sizes["BN7"] - 1) < 0.03 for size in sizes.values())


def test_training_beats_guessing_by_far(network, split, cache):
    accuracy = models.frame_accuracy(network, split.test, cache)
    assert (
        accuracy["commonest_state"] < 0.15 and accuracy["state"] > 0.45 and accuracy["phone"] > 0.6
    )
    assert models.frame_accuracy(network.untrained(), split.test, cache)["state"] < 0.15


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("recipe", ["paper", "modern", "nagamine"])
def test_a_gpu_trains_as_well_as_the_cpu(split, cache, recipe):
    accuracies = []
    for device in ("cpu", "cuda"):
        # A cache of its own, or the second run would find the first one's network.
        own = results.Cache(None, *cache.folders)
        network = models.train(
            [96, 48], hmm.monophone_states(), split, recipe, n_epochs=6, device=device, cache=own
        )
        accuracies.append(models.frame_accuracy(network.to(device), split.test, cache)["phone"])
    assert accuracies[0] > 0.4 and abs(accuracies[1] - accuracies[0]) < 0.05


def test_batches_hold_what_the_network_sees_when_decoding(network, split, cache):
    log_mels = models.LogMels(split.test[:3], cache)
    numbers = np.split(np.arange(log_mels.lengths.sum()), log_mels.lengths.cumsum()[:-1])
    ((inputs, picked),) = frames.batches(
        network, log_mels, numbers, 10**6, np.random.default_rng(0)
    )
    assert torch.equal(inputs, torch.cat([network.inputs(one) for one in log_mels])[picked])


@pytest.mark.parametrize("recipe", ["paper", "modern", "nagamine"])
@pytest.mark.parametrize("n_before", [1, 3])
def test_a_killed_run_resumes_to_the_same_weights(split, tmp_path, monkeypatch, recipe, n_before):
    small = speech.Split(split.train[:12], split.validation[:2], [])
    arguments = [16, 8], hmm.monophone_states(), small, recipe
    unbroken = models.train(*arguments, n_epochs=4)
    calls, batches = [], training.batches

    def dying(*given):
        calls.append(None)
        if len(calls) == n_before + 1:
            raise KeyboardInterrupt
        return batches(*given)

    monkeypatch.setattr(training, "batches", dying)
    with pytest.raises(KeyboardInterrupt):
        models.train(*arguments, n_epochs=4, cache=results.Cache(tmp_path))
    resumed = models.train(*arguments, n_epochs=4, cache=results.Cache(tmp_path))
    assert len(calls) == len(models.history(unbroken)) + 1  # only the broken epoch ran twice
    assert all(torch.equal(a, resumed.tensors()[name]) for name, a in unbroken.tensors().items())


def test_newbob_holds_then_halves_then_stops():
    accuracies = [0.1, 0.1, 0.3, 0.302, 0.31, 0.3105]
    assert [recipes.newbob(accuracies[:n], 6) for n in range(1, 7)] == [1, 1, 1, 0.5, 0.25, 0]


def test_rbm_pretraining_learns_to_reconstruct(split, cache):
    network = models.train_nagamine(split, n_epochs=3, cache=cache)
    assert network.front_end.n_inputs == 792 and network.tying.n_outputs == 40
    assert models.history(network).reconstruction_error[1] < 0.85  # the inputs have variance 1
    assert models.frame_accuracy(network, split.test, cache)["phone"] > 0.5


def test_adaptation_helps_with_a_new_speaker(data, network, tmp_path):
    words = speech.read_stimuli(data / "words", 500)
    adapted, unseen = models.adapt(network, hmm.align(words.others)), hmm.align(words.stimuli[::20])
    adapted.save(tmp_path / "adapted.safetensors")
    adapted = models.load_network(tmp_path / "adapted.safetensors")
    assert (
        models.frame_accuracy(adapted, unseen)["phone"]
        > models.frame_accuracy(network, unseen)["phone"] + 0.03
    )
    assert models.is_adapted_for(adapted, words)
    assert not models.is_adapted_for(adapted, speech.with_stimuli(words, [words.others[0].name]))


def test_a_damaged_network_file_is_named(network, tmp_path):
    network.save(tmp_path / "cut.safetensors")
    (tmp_path / "cut.safetensors").write_bytes((tmp_path / "cut.safetensors").read_bytes()[:-99])
    with pytest.raises(ValueError, match="cut.safetensors"):
        models.load_network(tmp_path / "cut.safetensors")


@pytest.fixture(scope="module", params=["network", "gammatone", "envelope", "whisper", "wav2vec2"])
def model(request, network):
    return network if request.param == "network" else models.load_model(request.param)


def test_no_model_hears_a_click_before_its_stated_lookahead(model):
    """The contract of every model: a frame changes once, and only once, it can have heard."""
    quiet = np.random.default_rng(0).normal(0, 0.003, 4800).astype(np.float32)
    clicked = quiet + 0.8 * (np.arange(4800) == 203 * 16).astype(np.float32)
    if hasattr(model, "causal"):
        before, after = model.causal([quiet, clicked], 300)
    else:
        before, after = model(quiet), model(clicked)
    for name, layer in before.items():
        heard_until_ms = layer.frame_ms + layer.length_ms + layer.lookahead_ms
        change = abs(after[name] - layer).max("node") / abs(layer).max()
        assert layer.dims == ("frame_ms", "node")
        assert change[heard_until_ms < 203].max() < 1e-4
        assert change[heard_until_ms > 203][0] > 1e-3


def test_whisper_equals_the_library_and_is_never_padded(split):
    model = models.load_model("whisper")
    audio = np.concatenate([one.audio() for one in split.train[:20]])[: 31 * 16_000]
    mels = model.extractor(
        audio[:480_000], sampling_rate=16_000, return_tensors="pt"
    ).input_features
    with torch.no_grad():
        theirs = model.module(mels, output_hidden_states=True).hidden_states[2][0]
    ours = model(audio)["T2"]
    np.testing.assert_allclose(ours[:1500], theirs, atol=1e-3)
    assert len(ours) == 1550 and len(model(audio[:8000])["T2"]) == 25


def test_a_users_module_is_a_model_and_its_activations_can_be_saved(tmp_path):
    (tmp_path / "own.py").write_text(
        "import torch\nfrom brainnb import models\n"
        "def make(step_ms=10):\n"
        "    net = torch.nn.Sequential(torch.nn.Unflatten(1, (1, -1)), torch.nn.Conv1d(1, 4, 400, "
        "160))\n"
        "    return models.TorchModel(net, {'a/b': '1'}, step_ms=step_ms, length_ms=25, "
        "time_axis=2)\n"
        "def wrong(): return make(20)\n"
    )
    model, words = (
        models.load_model(f"{tmp_path}/own.py:make"),
        speech.read_stimuli(n_stimuli=3).stimuli,
    )
    layers = models.word_activations(model, words)
    np.testing.assert_allclose(
        layers["a/b"], models.word_activations(model, words, whole_word=True)["a/b"], atol=1e-5
    )
    models.save_activations(layers, tmp_path / "saved.nc")
    assert layers["a/b"].shape == (3, 27, 4) and models.load_activations(tmp_path / "saved.nc")[
        "a/b"
    ].equals(layers["a/b"])
    with pytest.raises(ValueError, match="Check step_ms"):
        models.load_model(f"{tmp_path}/own.py:wrong")(words[0].audio())


def test_without_the_extra_the_error_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(__import__("sys").modules, "transformers", None)
    with pytest.raises(ImportError, match='pip install "transformers"'):
        models.load_model("whisper")


def test_streamed_responses_equal_slices_of_the_whole(split):
    corpus = split.test[:4]
    instances = speech.phone_instances(corpus)
    whole = [frontend.log_mel(one.audio()).astype(float) for one in corpus]
    segments, at_30_ms = [], []
    for row in instances.itertuples():
        centres_ms = 12.5 + 10 * np.arange(len(whole[row.utterance]))
        segments.append(
            whole[row.utterance][(centres_ms >= row.start_ms) & (centres_ms < row.end_ms)].mean(
                axis=0
            )
        )
        at_30_ms.append(whole[row.utterance][abs(centres_ms - row.start_ms - 30).argmin()])
    found = models.instance_responses(
        models.log_mel_model, corpus, instances, {"FBK": 30}, ["segment", "peak"]
    )["FBK"]
    np.testing.assert_allclose(found.segment, segments, atol=1e-4)
    np.testing.assert_allclose(found.peak, at_30_ms, atol=1e-4)
    scores = (np.array(at_30_ms) - np.vstack(whole).mean(axis=0)) / np.vstack(whole).std(axis=0)
    average = models.onset_averages(models.log_mel_model, corpus, instances)["FBK"].sel(
        group="n", lag_ms=30
    )
    np.testing.assert_allclose(
        average["mean"], scores[instances.phone == "n"].mean(axis=0), atol=1e-6
    )
    np.testing.assert_allclose(
        average["variance"], scores[instances.phone == "n"].var(axis=0), atol=1e-6
    )


@pytest.fixture
def blobs():
    random = np.random.default_rng(0)
    classes = np.repeat([0, 1, 2], [150, 300, 500])
    return (4 * random.normal(size=(3, 5))[classes] + random.normal(size=(950, 5))) @ random.normal(
        size=(5, 5)
    ), classes


def test_mixtures_of_one_class_equal_scikit_learns_tied_mixture(blobs):
    values, classes = blobs
    ours = mixtures.fit_mixtures(values, np.zeros(950, int), 3, n_iterations=300)
    truth = [values[classes == number].mean(axis=0) for number in range(3)]
    precision = np.linalg.inv(np.cov(values[classes == 2].T))
    theirs = GaussianMixture(
        3,
        covariance_type="tied",
        tol=1e-10,
        means_init=truth,
        precisions_init=precision,
        random_state=0,
    ).fit(values)
    np.testing.assert_allclose(
        ours.log_likelihoods(values)[:, 0], theirs.score_samples(values), atol=1e-3
    )


def test_one_mode_for_each_class_equals_scikit_learns_lda(blobs):
    values, classes = blobs
    theirs = LinearDiscriminantAnalysis(solver="eigen").fit(values, classes)
    axes = mixtures.discriminant_axes(*mixtures.scatter_matrices(values, classes), 2)
    np.testing.assert_allclose(abs(axes), abs(theirs.scalings_[:, :2]), rtol=0.01, atol=1e-3)
    ours = mixtures.fit_mixtures(values, classes, 3).log_likelihoods(values) + np.log(
        theirs.priors_
    )
    expected = theirs.decision_function(values)
    np.testing.assert_allclose(np.diff(ours), np.diff(expected), rtol=0.01, atol=0.05)
