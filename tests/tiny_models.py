"""Tiny random versions of the pretrained models, and made-up words to play to them."""

import numpy as np
import soundfile
import torch

from brainnb import models, speech


def save_checkpoint(kind, folder):
    """Write a Hugging Face folder. No weight has its starting value, as after training."""
    import transformers

    torch.manual_seed(5)
    if kind == "whisper":
        sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 16}
        config = transformers.WhisperConfig(
            d_model=8,
            vocab_size=8,
            pad_token_id=0,
            bos_token_id=1,
            eos_token_id=2,
            decoder_start_token_id=1,
            begin_suppress_tokens=None,
            **{f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in sizes.items()},
        )
        module = transformers.WhisperForConditionalGeneration(config)
        extractor = transformers.WhisperFeatureExtractor()
    else:
        config = transformers.AutoConfig.for_model(
            kind,
            hidden_size=8,
            num_hidden_layers=2,
            num_attention_heads=2,
            intermediate_size=16,
            conv_dim=[8] * 7,
            num_conv_pos_embeddings=8,
            num_conv_pos_embedding_groups=2,
        )
        module = transformers.AutoModelForCTC.from_config(config)
        extractor = transformers.Wav2Vec2FeatureExtractor()
    pretend_to_train(module)
    module.save_pretrained(folder)
    extractor.save_pretrained(folder)
    return folder


@torch.no_grad()
def pretend_to_train(module, seed=0):
    random = torch.Generator().manual_seed(seed)
    for parameter in module.parameters():
        parameter += 0.3 * torch.randn(parameter.shape, generator=random)
    return module


class Attending(torch.nn.Module):
    """Frames of 25 ms every 10 ms, each of which attends to all others."""

    def __init__(self):
        super().__init__()
        self.filters = torch.nn.Conv1d(1, 4, 400, 160)
        self.attention = torch.nn.MultiheadAttention(4, 2, batch_first=True)

    def forward(self, audio):
        frames = self.filters(30 * audio[:, None]).transpose(1, 2)
        return self.attention(frames, frames, frames)


def attending_model():
    torch.manual_seed(1)
    module = pretend_to_train(Attending())
    return models.TorchModel(module, ["attention"], step_ms=10, length_ms=25)


def noise(length_ms, seed=0):
    return np.random.default_rng(seed).normal(0, 0.05, 16 * length_ms).astype(np.float32)


def write_words(folder, sounds):
    """An utterance for each name and its audio."""
    folder.mkdir(exist_ok=True)
    for name, audio in sounds.items():
        soundfile.write(folder / f"{name}.wav", audio, 16_000)
    return [speech.Utterance(name, folder / f"{name}.wav", (name,)) for name in sounds]


class Delays(torch.nn.Module):
    """A user's layer, which sees one frame back and some ahead."""

    def __init__(self, n_inputs, n_nodes, n_ahead):
        super().__init__()
        self.taps, self.n_ahead = torch.nn.Conv1d(n_inputs, n_nodes, 2 + n_ahead), n_ahead
        self.norm, self.dropout = torch.nn.BatchNorm1d(n_nodes), torch.nn.Dropout(0.1)

    def forward(self, values):
        padded = torch.nn.functional.pad(values.transpose(1, 2), (1, self.n_ahead))
        return self.dropout(self.norm(self.taps(padded)).tanh()).transpose(1, 2)


def own_layers(n_inputs, n_outputs):
    return torch.nn.Sequential(
        Delays(n_inputs, 32, 2), Delays(32, 32, 3), torch.nn.Linear(32, n_outputs)
    )
