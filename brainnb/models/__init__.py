"""Models of speech, the recogniser among them, and what they make of words and corpora."""

from .acoustic import (
    acoustic_controls,
    envelope_model,
    gammatone_model,
    log_mel_model,
    phone_features,
    simple_controls,
    with_baselines,
)
from .held_out import hold_out, unheard, without_stimuli
from .instances import instance_responses, onset_averages
from .layers import as_layer
from .loading import load_model, model_labels
from .portraits import variant_portraits
from .readout import phone_readout
from .recogniser.adaptation import is_adapted_for
from .recogniser.architectures import ARCHITECTURES, architecture, n_parameters
from .recogniser.evaluation import (
    adapt_to_speaker,
    corpus_scores,
    decoding_graph,
    frame_accuracy,
    sentence_errors,
    stimulus_errors,
    tune_decoding,
)
from .recogniser.files import load_network
from .recogniser.log_mels import LogMels
from .recogniser.network import Network
from .recogniser.training import train, train_nagamine
from .seam import Model, combine
from .torch_model import TorchModel
from .words import load_activations, save_activations, word_activations

__all__ = [
    "ARCHITECTURES",
    "LogMels",
    "Model",
    "Network",
    "TorchModel",
    "acoustic_controls",
    "adapt_to_speaker",
    "architecture",
    "as_layer",
    "combine",
    "corpus_scores",
    "decoding_graph",
    "envelope_model",
    "frame_accuracy",
    "gammatone_model",
    "hold_out",
    "instance_responses",
    "is_adapted_for",
    "load_activations",
    "load_model",
    "load_network",
    "log_mel_model",
    "model_labels",
    "n_parameters",
    "onset_averages",
    "phone_features",
    "phone_readout",
    "save_activations",
    "sentence_errors",
    "simple_controls",
    "stimulus_errors",
    "train",
    "train_nagamine",
    "tune_decoding",
    "unheard",
    "variant_portraits",
    "with_baselines",
    "without_stimuli",
    "word_activations",
]

# Until the notebooks use the new names.
from ..bands import AllBands, BandFeatures, fit_bands  # noqa: F401
from .recogniser.adaptation import adapt  # noqa: F401
from .recogniser.architectures import hidden_widths  # noqa: F401

history, hidden_layers = (lambda network: network.history), (lambda model: model.hidden())
