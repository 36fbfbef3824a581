import pytest

from brainnb import brain, models, rsa, speech

LATENCIES_MS = range(0, 201, 10)


@pytest.fixture(scope="module")
def planted():
    stimuli = speech.read_stimuli(n_stimuli=30).stimuli
    frames = models.word_activations(models.log_mel_model, stimuli)
    return frames, [brain.Effect("FBK", brain.central_site("transversetemporal-lh"), 100)]


def recovered(people, planted):
    frames, effects = planted
    rho = rsa.fit_study(
        people,
        rsa.model_rdms(frames),
        brain.patches(brain.study_sites(people)),
        latencies_ms=LATENCIES_MS,
    )
    return brain.recovery(rho.mean("subject"), effects).iloc[0]


def test_a_planted_effect_comes_back_and_the_control_has_none(planted, cache):
    frames, effects = planted
    real, null = (
        recovered(
            brain.open_study(
                brain.simulate_study(
                    frames, own, brain.cortex_sites("auditory-lh"), cache, n_people=6, strength=1.5
                )
            ),
            planted,
        )
        for own in (effects, [])
    )
    assert real.error_mm <= 15 and abs(real.error_ms) <= 10 and real.peak_rho > 3 * null.peak_rho
