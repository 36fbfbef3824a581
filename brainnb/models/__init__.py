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
