import json

import pytest
import safetensors.torch
from tiny_models import noise, pretend_to_train

from brainnb import hmm, models


@pytest.fixture
def path(tmp_path):
    shape = models.architecture("BN6", 118, 12, 8, "modern")
    pretend_to_train(models.Network(shape, hmm.monophone_states())).save(tmp_path / "n.safetensors")
    return tmp_path / "n.safetensors"


def test_a_saved_network_is_the_same(path):
    shape = models.architecture("BN6", 118, 12, 8, "modern")
    original = pretend_to_train(models.Network(shape, hmm.monophone_states()))
    loaded = models.load_network(path)
    assert loaded.architecture == shape
    assert loaded(noise(100))["TRI"].equals(original(noise(100))["TRI"])


def test_a_file_that_is_cut_off_is_named(path):
    path.write_bytes(path.read_bytes()[:-99])
    with pytest.raises(ValueError, match="n.safetensors is damaged"):
        models.load_network(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tensors, about: tensors.pop("L3.weight"), "L3.weight"),
        (lambda tensors, about: tensors.update({"L3.bias": tensors["L3.bias"][:1]}), "L3.bias"),
        (lambda tensors, about: about.update(format_version=99), "later brainnb"),
        (lambda tensors, about: about.clear(), "not a brainnb network"),
    ],
    ids=["missing", "would broadcast", "from the future", "no description"],
)
def test_weights_that_do_not_fit_are_refused(path, change, message):
    with safetensors.safe_open(path, "pt") as file:
        about = json.loads(file.metadata()["brainnb"])
    tensors = safetensors.torch.load(path.read_bytes())
    change(tensors, about)
    safetensors.torch.save_file(tensors, path, {"brainnb": json.dumps(about)})
    with pytest.raises(ValueError, match=message):
        models.load_network(path)
