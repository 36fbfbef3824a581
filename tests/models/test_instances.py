import numpy as np

from brainnb import frontend, models, speech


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
