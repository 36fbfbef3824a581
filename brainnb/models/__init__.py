"""Networks, their training, other models, and what they make of words and corpora."""

from .adaptation import adapt, is_adapted_for
from .frames import LogMels, corpus_scores
from .layers import (
    Layers,
    Model,
    as_layer,
    combine,
    load_activations,
    save_activations,
    word_activations,
)
from .network import ARCHITECTURES, Network, hidden_widths, load_network, n_parameters
from .recipes import RECIPES, Recipe
from .training import frame_accuracy, history, train
from .bands import AllBands, BandFeatures, BandScores, fit_bands
from .instances import instance_responses, onset_averages, phone_readout, variant_portraits
from .named import hidden_layers, load_model, train_nagamine, with_baselines
from .pretrained import TorchModel, load_pretrained
from .simple import auditory_spectrogram, envelope_model, gammatone_model, log_mel_model, simple_controls
