"""Networks, their training, other models, and what they make of words and corpora."""

from .adaptation import adapt, is_adapted_for
from .bands import AllBands, BandFeatures, BandScores, fit_bands
from .frames import LogMels, corpus_scores
from .instances import instance_responses, onset_averages, phone_readout, variant_portraits
from .layers import (
    Layers,
    Model,
    as_layer,
    combine,
    load_activations,
    save_activations,
    word_activations,
)
from .named import hidden_layers, load_model, train_nagamine, with_baselines
from .network import ARCHITECTURES, Network, hidden_widths, load_network, n_parameters
from .pretrained import TorchModel, load_pretrained
from .recipes import RECIPES, Recipe
from .simple import (
    auditory_spectrogram,
    envelope_model,
    gammatone_model,
    log_mel_model,
    simple_controls,
)
from .training import frame_accuracy, history, train

__all__ = [
    "ARCHITECTURES",
    "RECIPES",
    "AllBands",
    "BandFeatures",
    "BandScores",
    "Layers",
    "LogMels",
    "Model",
    "Network",
    "Recipe",
    "TorchModel",
    "adapt",
    "as_layer",
    "auditory_spectrogram",
    "combine",
    "corpus_scores",
    "envelope_model",
    "fit_bands",
    "frame_accuracy",
    "gammatone_model",
    "hidden_layers",
    "hidden_widths",
    "history",
    "instance_responses",
    "is_adapted_for",
    "load_activations",
    "load_model",
    "load_network",
    "load_pretrained",
    "log_mel_model",
    "n_parameters",
    "onset_averages",
    "phone_readout",
    "save_activations",
    "simple_controls",
    "train",
    "train_nagamine",
    "variant_portraits",
    "with_baselines",
    "word_activations",
]
