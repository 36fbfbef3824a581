"""The epochs of training, with a checkpoint after each."""

import dataclasses
import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import safetensors.torch
import torch

from ... import jobs
from .batches import batches, summed_loss
from .files import OPTIMISER, load_network, save_network
from .log_mels import LogMels
from .muon import Muon
from .network import Network
from .own_module import Maker
from .precision import fast_products, in_chunks
from .rbm import train_rbm
from .recipes import Recipe, cosine_cycle, newbob

Forward = Callable[[torch.Tensor], torch.Tensor]
Optimisers = list[torch.optim.Optimizer]
_N_UTTERANCES_FOR_SCALING = 300
_FRAMES_IN_CACHE = 1024
_FEWEST_STEPS, _SMALLEST_BATCH = 50, 256


class Trainer:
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
        if recipe.optimiser == "muon":  # its large batches would leave a small corpus few steps
            n_frames = int(data[0].lengths.sum()) // (network.stack.stride or 1)
            size = min(recipe.batch_size, max(_SMALLEST_BATCH, n_frames // _FEWEST_STEPS))
            self.recipe = dataclasses.replace(recipe, batch_size=size)
        self.n_pretraining = 0 if recipe.pretraining == "none" else len(network.stack.hidden)

    def run(self, checkpoint: Path, device: torch.device, make: Maker | None = None) -> Network:
        if checkpoint.exists():
            self.network = load_network(checkpoint, make)
        else:
            self._measure_inputs()
        rows = self.network.to(device).epochs
        optimisers = self._optimisers(self.network.stack.hidden, self.network.stack.TRI)
        if checkpoint.exists():
            _restore(optimisers, checkpoint)
        for epoch in jobs.progress(range(len(rows), self.n_pretraining + self.n_epochs), "Epochs"):
            random = np.random.default_rng([self.seed, epoch])
            if epoch < self.n_pretraining:
                pretrain = self._grow if self.recipe.pretraining == "growth" else self._rbm
                rows.append(pretrain(epoch, random))
            elif rate := self._schedule(rows):
                row = self._epoch(self.network.stack, optimisers, rate, random)
                rows.append({"stage": "fine-tuning"} | row)
            else:
                break
            unfinished = checkpoint.with_stem("next")
            save_network(self.network, unfinished, _flatten(optimisers))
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

    def _optimisers(self, hidden: Iterable[torch.nn.Module], output: torch.nn.Module) -> Optimisers:
        recipe, inner = self.recipe, torch.nn.ModuleList(hidden)
        weights = list(torch.nn.ModuleList([inner, output]).parameters())
        if recipe.optimiser == "sgd":
            return [torch.optim.SGD(weights, momentum=recipe.momentum, fused=True)]
        matrices = {
            one for one in inner.parameters() if one.ndim == 2 and recipe.optimiser == "muon"
        }
        adam = torch.optim.AdamW(
            [one for one in weights if one not in matrices],
            betas=(recipe.momentum, 0.99),
            weight_decay=recipe.weight_decay,
            fused=True,
        )
        ordered = [one for one in weights if one in matrices]
        return [adam, Muon(ordered, recipe.momentum, recipe.weight_decay)] if ordered else [adam]

    def _schedule(self, rows: list[dict]) -> Callable[[float], float] | None:
        """The next epoch's rate, by the share of that epoch that is done; None to stop."""
        peak, n_done = self.recipe.learning_rate, len(rows) - self.n_pretraining
        if self.recipe.optimiser != "sgd":
            return lambda done: peak * cosine_cycle((n_done + done) / self.n_epochs)
        accuracies = [0.0] + [row.get("validation_accuracy", 0.0) for row in rows]
        share = newbob(accuracies[self.n_pretraining :], self.n_epochs)
        return (lambda done: peak * share) if share else None

    def _grow(self, number: int, random: np.random.Generator) -> dict:
        """Train the layers up to ``number`` under an output layer of their own."""
        stack, depth = self.network.stack, number + 1
        head = stack.TRI
        if depth < len(stack.hidden):
            head = stack.hidden[number].new_output(len(head.bias), _generator(random, "cpu"))
        head = head.to(self.network.device)
        head.bias.data += self.network.log_prior
        row = self._epoch(
            lambda inputs: head(stack.through(inputs, 0, depth)),
            self._optimisers(stack.hidden[:depth], head),
            lambda done: self.recipe.learning_rate,
            random,
        )
        return {"stage": f"add {stack.hidden_names[number]}"} | row

    def _rbm(self, number: int, random: np.random.Generator) -> dict:
        stream = batches(self.network, *self.training, self.recipe, random)
        stack = self.network.stack
        visible = (stack.through(inputs, 0, number) for inputs, _ in stream)
        generator = _generator(random, self.network.device)
        error = train_rbm(stack.hidden[number], visible, number == 0, generator)
        return {"stage": f"RBM {stack.hidden_names[number]}", "reconstruction_error": error}

    def _epoch(
        self,
        forward: Forward,
        optimisers: Optimisers,
        rate: Callable[[float], float],
        random: np.random.Generator,
    ) -> dict:
        network, device = self.network, self.network.device
        n_known = sum(int((part >= 0).sum()) for part in self.training[1])
        n_expected = n_known / (network.stack.stride or 1)
        n_seen, loss_sum = 0, torch.zeros((), device=device)
        network.train()
        with torch.random.fork_rng([]):  # a user's module may have dropout
            torch.manual_seed(int(random.spawn(1)[0].integers(2**62)))
            for inputs, wanted in batches(network, *self.training, self.recipe, random):
                loss = _backward(forward, inputs, wanted)
                for optimiser in optimisers:
                    optimiser.param_groups[0]["lr"] = float(rate(n_seen / n_expected))
                    optimiser.step()
                    optimiser.zero_grad()
                n_seen, loss_sum = n_seen + int((wanted >= 0).sum()), loss_sum + loss
        network.eval()
        if not loss_sum.isfinite():
            raise RuntimeError("Training diverged. Use a Recipe with a lower learning_rate.")
        return {
            "learning_rate": float(rate(0.5)),
            "loss": float(loss_sum) / max(n_seen, 1),
            "train_accuracy": self._accuracy(forward, *self.training),
            "validation_accuracy": self._accuracy(forward, *self.validation),
        }

    @torch.no_grad()
    def _accuracy(self, forward: Forward, log_mels: LogMels, targets: list[np.ndarray]) -> float:
        """On all of the validation speech, or on as much of the training speech."""
        n_right = n_known = 0
        for number in range(0, len(log_mels), max(1, len(log_mels) // len(self.validation[0]))):
            inputs, wanted = self.network.inputs(log_mels[number]), targets[number]
            if stride := self.network.stack.stride:
                logits, wanted = forward(inputs[None, ::stride])[0], wanted[::stride]
            else:
                logits = in_chunks(forward, inputs)
            n_right += int((logits.max(dim=1).indices.cpu().numpy() == wanted).sum())
            n_known += int((wanted >= 0).sum())
        return n_right / max(n_known, 1)


def _backward(forward: Forward, inputs: torch.Tensor, wanted: torch.Tensor) -> torch.Tensor:
    """Add a batch's gradients, and return its loss. A CPU takes it in parts that fit its cache."""
    n_parts = math.ceil(wanted.numel() / _FRAMES_IN_CACHE) if inputs.is_cpu else 1
    total = torch.zeros((), device=inputs.device)
    for own_inputs, own_wanted in zip(inputs.chunk(n_parts), wanted.chunk(n_parts), strict=True):
        with fast_products(inputs.device):
            loss = summed_loss(forward(own_inputs), own_wanted)
        loss.backward()
        total += loss.detach()
    return total


def _generator(random: np.random.Generator, device: str | torch.device) -> torch.Generator:
    return torch.Generator(device).manual_seed(int(random.integers(2**62)))


def _flatten(optimisers: Optimisers) -> dict[str, torch.Tensor]:
    return {
        f"{which}/{number}/{name}": tensor
        for which, optimiser in enumerate(optimisers)
        for number, state in optimiser.state_dict()["state"].items()
        for name, tensor in state.items()
    }


def _restore(optimisers: Optimisers, checkpoint: Path) -> None:
    saved = [optimiser.state_dict() for optimiser in optimisers]
    for key, tensor in safetensors.torch.load(checkpoint.read_bytes()).items():
        if key.startswith(OPTIMISER):
            _, which, number, name = key.split("/")
            saved[int(which)]["state"].setdefault(int(number), {})[name] = tensor.clone()
    for optimiser, own in zip(optimisers, saved, strict=True):
        optimiser.load_state_dict(own)
