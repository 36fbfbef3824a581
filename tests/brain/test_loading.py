import numpy as np
import pytest
import xarray as xr
from oracle import random_responses

from brainnb import brain, exercises, models, speech
from brainnb.brain import studies


@pytest.fixture(scope="module")
def simulation(cache):
    def layers(words):
        frames = models.word_activations(models.log_mel_model, words.stimuli)["FBK"]
        return {"secret-low": frames[..., :20], "secret-high": frames[..., 20:]}

    return brain.Simulation(layers, cache, "random", "transversetemporal", n_people=2, seed=5)


def test_one_person_is_a_study_unless_picked_from_several(tmp_path):
    heard = [word.name for word in speech.read_stimuli(n_stimuli=5).stimuli]
    responses = random_responses(np.random.default_rng(0), 5).assign_coords(stimulus=heard)
    studies.write_person(tmp_path / "sub-1.nc", responses[1:])
    alone = brain.load_study(tmp_path, subjects=[1])
    assert not alone.is_array_job and not alone.simulated and alone.words is None
    studies.write_person(tmp_path / "sub-2.nc", responses)
    job = brain.load_study(tmp_path, "sample", subjects=[1])
    assert job.is_array_job and list(job.people) == ["sub-1"]
    assert job.stimuli == heard == [word.name for word in job.words.stimuli]
    assert not brain.load_study(tmp_path).is_array_job


def test_the_control_differs_from_the_study_only_once_an_effect_starts(simulation):
    study = brain.load_study(None, n_stimuli=6, simulation=simulation)
    assert study.simulated and len(study.stimuli) == 6 and len(study.effects) == 2
    before = set(simulation.cache.folders[0].glob("*scratch*"))
    with brain.unplanted(study, simulation) as control:
        change = abs(study.people["sub-02"] - control["sub-02"])
    assert set(simulation.cache.folders[0].glob("*scratch*")) == before
    first_ms = change.time_ms[change.max(["stimulus", "site"]) > 0].min()
    assert 0 <= first_ms - min(effect.latency_ms for effect in study.effects) <= 10


def test_an_exported_study_is_the_same_and_hides_its_truth(simulation, tmp_path):
    study = brain.load_study(None, n_stimuli=6, simulation=simulation)
    exercises.hand_out(study, tmp_path / "exam")
    exported = brain.load_study(tmp_path / "exam")
    assert exported.simulated and not exported.effects
    xr.testing.assert_equal(exported.people["sub-01"], study.people["sub-01"])
    layers = models.load_activations(tmp_path / "exam/activations.nc")
    assert list(layers) == list(study.planted_layers)
    files = sorted((tmp_path / "exam/responses").iterdir())
    assert [file.name for file in files] == ["sub-01.nc", "sub-02.nc"]
    # Nothing but the sensors' values tells a planted study from its control.
    with brain.unplanted(study, simulation) as people:
        control = people["sub-01"].compute()
    assert exported.people["sub-01"].copy(data=control.values).identical(control)
    assert not any(b"secret" in file.read_bytes() for file in files)
    with pytest.raises(ValueError, match="exists already"):
        exercises.hand_out(study, tmp_path / "exam")
