"""Our recogniser against pocketsphinx: word error on the same test speech with the same language
model, speed on one core, and training's input pipeline and memory (on Linux).

    python benchmarks/recogniser.py RESULTS_DIR    # after notebook 02 ran with a language_model
"""

import copy
import functools
import gzip
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pocketsphinx
import torch
from threadpoolctl import threadpool_limits

from brainnb import decoding, frontend, jobs, models, results, speech
from brainnb.decoding.general_english import general_english
from brainnb.models.recogniser.batches import batches, frame_targets
from brainnb.models.recogniser.recipes import RECIPES, Recipe
from brainnb.models.recogniser.trainer import Trainer
from brainnb.speech.audio import SAMPLE_RATE_HZ


def sphinx(language_model: str) -> pocketsphinx.Decoder:
    opener = gzip.open if language_model.endswith(".gz") else open
    with tempfile.TemporaryDirectory() as folder, opener(language_model, "rb") as file:
        Path(folder, "model.arpa").write_bytes(file.read())
        return pocketsphinx.Decoder(lm=os.path.join(folder, "model.arpa"), loglevel="FATAL")


def sphinx_words(decoder: pocketsphinx.Decoder, audio: np.ndarray) -> list[str]:
    decoder.start_utt()
    decoder.process_raw((audio.clip(-1, 1) * 32767).astype(np.int16).tobytes(), full_utt=True)
    decoder.end_utt()
    return decoder.hyp().hypstr.split() if decoder.hyp() else []


def sphinx_error(test: list[speech.Utterance], language_model: str, cache: results.Cache) -> float:
    decoder = functools.cache(lambda: sphinx(language_model))
    guesses = [
        cache.json(
            "sphinx",
            [one.path, Path(language_model)],
            lambda one=one: sphinx_words(decoder(), one.audio()),
        )
        for one in jobs.progress(test, "pocketsphinx")
    ]
    return decoding.word_error_rate(decoding.word_errors([one.words for one in test], guesses))


def pipeline_share(
    network: models.Network,
    corpus: list[speech.Utterance],
    recipe: Recipe,
    cache: results.Cache,
) -> float:
    """The time to make an epoch's batches, over the time of the whole epoch."""
    log_mels = models.LogMels(corpus, cache)
    targets = frame_targets(network, log_mels)
    started = time.perf_counter()
    for _ in batches(network, log_mels, targets, recipe, np.random.default_rng(0)):
        pass
    feeding = time.perf_counter() - started
    trainer = Trainer(copy.deepcopy(network), recipe, 1, 0, [log_mels] * 2, [targets] * 2)
    trainer._accuracy = lambda *_: 0.0
    started = time.perf_counter()
    trainer._epoch(
        trainer.network.stack,
        trainer._optimisers(trainer.network.stack.hidden, trainer.network.stack.TRI),
        lambda _: 1e-6,
        np.random.default_rng(0),
    )
    return feeding / (time.perf_counter() - started)


def training_gigabytes(
    network: models.Network, split: speech.Split, recipe: str, cache: results.Cache
) -> float:
    """The peak memory of a process that trains for one epoch."""
    models.train(
        network.architecture,
        network.tying,
        split,
        recipe,
        n_epochs=1,
        cache=results.Cache(None, *cache.folders),
    )
    status = Path("/proc/self/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1e6


def main(results_dir: Path) -> None:
    result, cache = (
        results.Result(results_dir / "02_dnn_training"),
        results.Cache(results_dir / "cache"),
    )
    used, summary = result.parameters, result.summary
    recipe, arpa = used["recipe"] or "paper", used["language_model"]
    arpa = str(general_english(cache)) if arpa == "general" else arpa
    split = speech.read_split(used["corpus"], used["test_corpus"], used["n_utterances"])
    split = speech.load_alignments(split, result / "alignments.json")
    network = models.load_network(result / "network.safetensors")
    print(
        f"word error: brainnb {summary['wer']:.3f}, pocketsphinx "
        f"{sphinx_error(split.test, arpa, cache):.3f}"
    )
    share = pipeline_share(network, split.train[::3], RECIPES[recipe], cache)
    print(f"input pipeline: {share:.1%} of an epoch")

    for step in (10, 1):
        part = split._replace(train=split.train[::step], test=[])
        gigabytes = jobs.in_quiet_process(training_gigabytes, network, part, recipe, cache)
        print(
            f"training on {sum(one.segments.end_ms.max() for one in part.train) / 3.6e6:.1f} h: "
            f"{gigabytes:.2f} GB"
        )

    graph, peer = (
        decoding.sentence_graph(network.tying, arpa, cache=cache),
        sphinx(arpa),
    )
    weights = decoding.Weights(summary["language_weight"], summary["insertion_penalty"])
    sounds = [one.audio() for one in split.test[::30]]
    systems = {
        "brainnb": lambda: decoding.decode(
            graph, (network.scores(frontend.log_mel(audio)) for audio in sounds), weights
        ),
        "pocketsphinx": lambda: [sphinx_words(peer, audio) for audio in sounds],
    }
    torch.set_num_threads(1)
    for name, recognise in systems.items():
        with threadpool_limits(1):
            started = time.perf_counter()
            recognise()
        speed = sum(map(len, sounds)) / SAMPLE_RATE_HZ / (time.perf_counter() - started)
        print(f"{name}: {speed:.1f} times real time, from audio to words, on one core")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
