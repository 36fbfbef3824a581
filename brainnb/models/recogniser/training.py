"""Training a network on an aligned corpus: seeded, and resumable after any epoch."""

import math
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch.nn.functional import cross_entropy

from ... import hmm, jobs, phones
from ...frontend import FrontEnd
from ...hmm import Tying
from ...speech import Split
from ...store import Cache
from ..training_speech import mark_recordings
from .architectures import FeedForward, feed_forward, narrowest_layer
from .batches import batches, frame_targets
from .files import OPTIMISER, load_network, save_network
from .log_mels import LogMels
from .network import Network
from .precision import fast_products, in_chunks, pick_device
from .rbm import train_rbm
from .recipes import Recipe, cosine_cycle, find_recipe, newbob

Forward = Callable[[torch.Tensor], torch.Tensor]
_N_UTTERANCES_FOR_SCALING = 300


def train(
    widths: FeedForward | Sequence[int],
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
    """Train a network to name the HMM state of each frame.

    Parameters
    ----------
    widths : FeedForward or list of int
        From ``architecture``, or the nodes in each hidden layer. A list gets the recipe's
        activation; under ReLUs, a layer that is narrower than all others is linear.
    tying : Tying
        The states to learn.
    split : Split
        Aligned. It learns from ``split.train``, and is steered by ``split.validation``.
    recipe : str
        "paper", "modern" or "nagamine".
    n_epochs : int
        The most that follow the pre-training, which takes one for each hidden layer.
    front_end : FrontEnd, optional
        By default Wingfield's 720 inputs.
    seed : int
    device : str
        "cpu", "cuda" or "mps".
    cache : Cache, optional
        With one, a killed run resumes and ends on the same weights.

    Returns
    -------
    Network
        On the CPU, with its ``history`` and its ``training_speech``.
    """
    recipe, cache = find_recipe(recipe), cache or Cache()
    if isinstance(widths, Iterable):
        shape = feed_forward(widths, recipe.activation, narrowest_layer(widths))
    else:
        shape = widths
    network = Network(shape, tying, front_end, seed)
    data = [LogMels(part, cache, network.front_end.n_bands) for part in split[:2]]
    targets = [frame_targets(network, part) for part in data]
    inputs = [[part.key for part in data], [np.concatenate(part) for part in targets], tying]
    key = [inputs, shape, network.front_end, recipe, n_epochs, seed]

    def build(folder: Path) -> None:
        checkpoint = folder / "checkpoint.safetensors"
        trainer = _Trainer(network, recipe, n_epochs, seed, data, targets)
        trained = trainer.run(checkpoint, pick_device(device))
        trained.trained_on = mark_recordings(split.train + split.validation)
        trained.save(folder / "network.safetensors")
        checkpoint.unlink(missing_ok=True)

    return load_network(cache.get("network", key, build) / "network.safetensors")


def train_nagamine(
    split: Split,
    inventory: list[str] | None = None,
    n_epochs: int = 25,
    seed: int = 0,
    device: str = "cpu",
    cache: Cache | None = None,
) -> Network:
    """Train Nagamine's network: 792 inputs, five RBM-pretrained layers of 256, an output a phone.

    Parameters
    ----------
    split : Split
        Aligned.
    inventory : list of str, optional
        The phones, with silence first; by default those of English.
    n_epochs, seed, device, cache
        As for ``train``.

    Returns
    -------
    Network
    """
    return train(
        [256] * 5,
        hmm.monophone_states(inventory or phones.inventory(), n_states=1),
        split,
        "nagamine",
        n_epochs=n_epochs,
        front_end=FrontEnd(n_bands=24, n_deltas=2, context=5),
        seed=seed,
        device=device,
        cache=cache,
    )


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
        self.n_pretraining = 0 if recipe.pretraining == "none" else len(network.stack.hidden)

    def run(self, checkpoint: Path, device: torch.device) -> Network:
        if checkpoint.exists():
            self.network = load_network(checkpoint)
        else:
            self._measure_inputs()
        rows = self.network.to(device).epochs
        optimiser = self._optimiser([self.network.stack])
        if checkpoint.exists():
            _restore(optimiser, checkpoint)
        for epoch in jobs.progress(range(len(rows), self.n_pretraining + self.n_epochs), "Epochs"):
            random = np.random.default_rng([self.seed, epoch])
            if epoch < self.n_pretraining:
                pretrain = self._grow if self.recipe.pretraining == "growth" else self._rbm
                rows.append(pretrain(epoch, random))
            elif rate := self._schedule(rows):
                row = self._epoch(self.network.stack, optimiser, rate, random)
                rows.append({"stage": "fine-tuning"} | row)
            else:
                break
            unfinished = checkpoint.with_stem("next")
            save_network(self.network, unfinished, _flatten(optimiser))
            unfinished.replace(checkpoint)
        return self.network

    def _measure_inputs(self) -> None:
        network, (log_mels, targets) = self.network, self.training
        some = range(0, len(log_mels), math.ceil(len(log_mels) / _N_UTTERANCES_FOR_SCALING))
        band_mean = np.mean([log_mels[i].mean(axis=0) for i in some], axis=0)
        network.band_mean = torch.from_numpy(band_mean)
        power = np.mean([np.square(network.normalise(log_mels[i])).mean(axis=0) for i in some], 0)
        network.input_scale = torch.from_numpy(1 / np.sqrt(power + np.float32(1e-6)))
        # -1, for unknown speech, lands in the bin that is dropped.
        counts = np.bincount(np.concatenate(targets) + 1, minlength=network.tying.n_outputs + 1)[1:]
        network.log_prior = torch.from_numpy(np.log((counts + 1) / (counts + 1).sum())).float()

    def _optimiser(self, layers: Iterable[torch.nn.Module]) -> torch.optim.Optimizer:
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

    def _grow(self, number: int, random: np.random.Generator) -> dict:
        """Train the layers up to ``number`` under an output layer of their own."""
        stack, depth = self.network.stack, number + 1
        head = stack.TRI
        if depth < len(stack.hidden):
            head = stack.new_output(depth, _generator(random, "cpu")).to(self.network.device)
        head.bias.data += self.network.log_prior
        row = self._epoch(
            lambda inputs: head(stack.through(inputs, 0, depth)),
            self._optimiser([*stack.hidden[:depth], head]),
            lambda done: self.recipe.learning_rate,
            random,
        )
        return {"stage": f"add {stack.hidden_names[number]}"} | row

    def _rbm(self, number: int, random: np.random.Generator) -> dict:
        stream = batches(self.network, *self.training, self.recipe.batch_size, random)
        stack = self.network.stack
        visible = (stack.through(inputs, 0, number) for inputs, _ in stream)
        generator = _generator(random, self.network.device)
        error = train_rbm(stack.hidden[number], visible, number == 0, generator)
        return {"stage": f"RBM {stack.hidden_names[number]}", "reconstruction_error": error}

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
        f"{number}/{name}": tensor
        for number, state in optimiser.state_dict()["state"].items()
        for name, tensor in state.items()
    }


def _restore(optimiser: torch.optim.Optimizer, checkpoint: Path) -> None:
    saved = optimiser.state_dict()
    for key, tensor in safetensors.torch.load(checkpoint.read_bytes()).items():
        if key.startswith(OPTIMISER):
            _, number, name = key.split("/")
            saved["state"].setdefault(int(number), {})[name] = tensor.clone()
    optimiser.load_state_dict(saved)
