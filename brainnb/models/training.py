"""Training a network on an aligned corpus: seeded, and resumable after any epoch."""

import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import safetensors.torch
import torch
from torch.nn.functional import cross_entropy

from .. import jobs
from ..frontend import FrontEnd
from ..hmm import Tying
from ..speech import Split, Utterance
from ..store import Cache
from .frames import LogMels, batches, frame_targets
from .network import Network, fast_products, in_chunks, load_network, pick_device
from .rbm import train_rbm
from .recipes import RECIPES, Recipe, cosine_cycle, newbob

Forward = Callable[[torch.Tensor], torch.Tensor]
_N_UTTERANCES_FOR_SCALING = 300


def train(
    widths: list[int],
    tying: Tying,
    split: Split,
    recipe: str | Recipe = "paper",
    *,
    n_epochs: int = 20,
    front_end: FrontEnd | None = None,
    seed: int = 0,
    device: str = "cpu",
    cache: Cache | None = None,
) -> Network:
    """Train on ``split.train``, steered by ``split.validation``.

    ``n_epochs`` is the most that follow the pre-training, which takes one for each hidden layer.
    With a cache, a killed run resumes and ends on the same weights. See ``history``.
    """
    recipe = RECIPES[recipe] if isinstance(recipe, str) else recipe
    cache = cache or Cache()
    network = Network(widths, tying, front_end, recipe.activation, seed)
    data = [LogMels(part, cache, network.front_end.n_bands) for part in split[:2]]
    targets = [frame_targets(network, part) for part in data]
    inputs = [[part.key for part in data], [np.concatenate(part) for part in targets], tying]
    key = [inputs, widths, network.front_end, recipe, n_epochs, seed]

    def build(folder: Path) -> None:
        _Trainer(network, recipe, n_epochs, seed, data, targets).run(folder, pick_device(device))

    return load_network(cache.get("network", key, build) / "network.safetensors")


def history(network: Network) -> pd.DataFrame:
    """A row for each epoch of a trained network: stage, rate, loss and accuracies."""
    rows = pd.DataFrame(network.notes["history"])
    return rows.set_index(pd.RangeIndex(1, len(rows) + 1, name="epoch"))


def frame_accuracy(
    network: Network, corpus: list[Utterance], cache: Cache | None = None
) -> dict[str, float]:
    """The share of frames with the right state and phone, and the commonest state's share."""
    log_mels = LogMels(corpus, cache, network.front_end.n_bands)
    owners = network.tying.output_phones
    wanted = np.concatenate(frame_targets(network, log_mels))
    states, phones = [], []
    for log_mel in log_mels:
        posteriors = torch.from_numpy(network.log_posteriors(log_mel)).exp()
        by_phone = torch.zeros(len(log_mel), len(network.tying.phones))
        states.append(posteriors.argmax(dim=1))
        phones.append(by_phone.index_add_(1, torch.from_numpy(owners), posteriors).argmax(dim=1))
    known = wanted >= 0
    return {
        "state": float((np.concatenate(states) == wanted)[known].mean()),
        "phone": float((np.concatenate(phones) == owners[wanted])[known].mean()),
        "commonest_state": float(np.bincount(wanted[known]).max() / known.sum()),
    }


class _Trainer:
    def __init__(
        self,
        network: Network,
        recipe: Recipe,
        n_epochs: int,
        seed: int,
        data: list[LogMels],
        targets: list[list[np.ndarray]],
    ) -> None:
        self.network, self.recipe, self.n_epochs, self.seed = network, recipe, n_epochs, seed
        self.training, self.validation = zip(data, targets, strict=True)
        self.n_pretraining = 0 if recipe.pretraining == "none" else len(network.widths)

    def run(self, folder: Path, device: torch.device) -> None:
        checkpoint = folder / "checkpoint.safetensors"
        if checkpoint.exists():
            self.network = load_network(checkpoint)
        else:
            self._measure_inputs()
        rows = self.network.to(device).notes.setdefault("history", [])
        optimiser = self._optimiser(self.network.layers)
        if checkpoint.exists():
            _restore(optimiser, checkpoint)
        for epoch in jobs.progress(range(len(rows), self.n_pretraining + self.n_epochs), "Epochs"):
            random = np.random.default_rng([self.seed, epoch])
            if epoch < self.n_pretraining:
                pretrain = self._grow if self.recipe.pretraining == "growth" else self._rbm
                rows.append(pretrain(epoch, random))
            elif rate := self._schedule(rows):
                row = self._epoch(self.network.logits, optimiser, rate, random)
                rows.append({"stage": "fine-tuning"} | row)
            else:
                break
            self.network.save(folder / "next.safetensors", _flatten(optimiser))
            (folder / "next.safetensors").replace(checkpoint)
        self.network.save(folder / "network.safetensors")
        checkpoint.unlink()

    def _measure_inputs(self) -> None:
        network, (log_mels, targets) = self.network, self.training
        some = range(0, len(log_mels), -(-len(log_mels) // _N_UTTERANCES_FOR_SCALING))
        network.band_mean = np.mean([log_mels[i].mean(axis=0) for i in some], axis=0)
        power = np.mean([np.square(network.normalise(log_mels[i])).mean(axis=0) for i in some], 0)
        network.input_scale = 1 / np.sqrt(power + np.float32(1e-6))
        # -1, for unknown speech, lands in the bin that is dropped.
        counts = np.bincount(np.concatenate(targets) + 1, minlength=network.tying.n_outputs + 1)[1:]
        network.log_prior = np.log((counts + 1) / (counts + 1).sum()).astype(np.float32)

    def _optimiser(self, layers: list[torch.nn.Linear]) -> torch.optim.Optimizer:
        weights = [weight for layer in layers for weight in layer.parameters()]
        if self.recipe.optimiser == "adam":
            betas = (self.recipe.momentum, 0.99)
            return torch.optim.AdamW(weights, betas=betas, weight_decay=0.02, fused=True)
        return torch.optim.SGD(weights, momentum=self.recipe.momentum, fused=True)

    def _schedule(self, rows: list[dict]) -> Callable[[float], float] | None:
        """The next epoch's rate, by the share of that epoch that is done; None to stop."""
        peak, n_done = self.recipe.learning_rate, len(rows) - self.n_pretraining
        if self.recipe.optimiser == "adam":
            return lambda done: peak * cosine_cycle((n_done + done) / self.n_epochs)
        accuracies = [0.0] + [row.get("validation_accuracy", 0.0) for row in rows]
        share = newbob(accuracies[self.n_pretraining :], self.n_epochs)
        return (lambda done: peak * share) if share else None

    def _hidden(self, depth: int, values: torch.Tensor) -> torch.Tensor:
        return functools.reduce(lambda below, n: self.network.step(n, below), range(depth), values)

    def _grow(self, number: int, random: np.random.Generator) -> dict:
        """Train the layers up to ``number`` under an output layer of their own."""
        network, head = self.network, self.network.layers[-1]
        if number + 1 < len(network.widths):
            shape = len(network.widths), network.widths[number], network.tying.n_outputs
            head = network.new_layer(*shape, _generator(random, "cpu")).to(network.device)
        head.bias.data += torch.from_numpy(network.log_prior).to(network.device)
        row = self._epoch(
            lambda inputs: head(self._hidden(number + 1, inputs)),
            self._optimiser([*network.layers[: number + 1], head]),
            lambda done: self.recipe.learning_rate,
            random,
        )
        return {"stage": f"add {network.hidden_names[number]}"} | row

    def _rbm(self, number: int, random: np.random.Generator) -> dict:
        stream = batches(self.network, *self.training, self.recipe.batch_size, random)
        visible = (self._hidden(number, inputs) for inputs, _ in stream)
        generator = _generator(random, self.network.device)
        error = train_rbm(self.network.layers[number], visible, number == 0, generator)
        return {"stage": f"RBM {self.network.hidden_names[number]}", "reconstruction_error": error}

    def _epoch(
        self,
        forward: Forward,
        optimiser: torch.optim.Optimizer,
        rate: Callable[[float], float],
        random: np.random.Generator,
    ) -> dict:
        recipe, device = self.recipe, self.network.device
        n_expected = sum(int((part >= 0).sum()) for part in self.training[1])
        n_seen, loss_sum = 0, torch.zeros((), device=device)
        stream = batches(self.network, *self.training, recipe.batch_size, random, recipe.perturbed)
        for inputs, wanted in stream:
            optimiser.param_groups[0]["lr"] = float(rate(n_seen / n_expected))
            with fast_products(device):
                loss = cross_entropy(forward(inputs), wanted, reduction="sum")
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            n_seen, loss_sum = n_seen + len(wanted), loss_sum + loss.detach()
        if not loss_sum.isfinite():
            raise RuntimeError("Training diverged. Use a Recipe with a lower learning_rate.")
        return {
            "learning_rate": float(rate(0.5)),
            "loss": float(loss_sum) / n_seen,
            "train_accuracy": self._accuracy(forward, *self.training),
            "validation_accuracy": self._accuracy(forward, *self.validation),
        }

    @torch.no_grad()
    def _accuracy(self, forward: Forward, log_mels: LogMels, targets: list[np.ndarray]) -> float:
        """On all of the validation speech, or on as much of the training speech."""
        n_right = n_known = 0
        for number in range(0, len(log_mels), max(1, len(log_mels) // len(self.validation[0]))):
            guesses = in_chunks(forward, self.network.inputs(log_mels[number])).argmax(dim=1)
            n_right += int((guesses.cpu().numpy() == targets[number]).sum())
            n_known += int((targets[number] >= 0).sum())
        return n_right / max(n_known, 1)


def _generator(random: np.random.Generator, device: str | torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(random.integers(2**62)))


def _flatten(optimiser: torch.optim.Optimizer) -> dict[str, torch.Tensor]:
    return {
        f"optimiser/{number}/{name}": tensor
        for number, state in optimiser.state_dict()["state"].items()
        for name, tensor in state.items()
    }


def _restore(optimiser: torch.optim.Optimizer, checkpoint: Path) -> None:
    saved = optimiser.state_dict()
    for key, tensor in safetensors.torch.load(checkpoint.read_bytes()).items():
        if key.startswith("optimiser/"):
            _, number, name = key.split("/")
            saved["state"].setdefault(int(number), {})[name] = tensor.clone()
    optimiser.load_state_dict(saved)
