"""Models of speech, the recogniser among them, and what they make of words and corpora."""

from .acoustic import (
    acoustic_controls,
    envelope_model,
    gammatone_model,
    log_mel_model,
    mean_envelope,
    phone_features,
    untrained_twins,
    with_baselines,
)
from .heard import align_heard, align_transcribed
from .held_out import read_held_out, unheard, without_recordings
from .instances import instance_responses, onset_averages
from .layers import as_layer
from .loading import load_model, model_labels
from .portraits import variant_portraits
from .readout import phone_readout
from .recogniser.adaptation import is_adapted_for
from .recogniser.architectures import architecture, front_end_for
from .recogniser.evaluation import (
    adapt_to_speaker,
    corpus_scores,
    frame_accuracy,
    prepare_decoding,
    sentence_errors,
    stimulus_errors,
    tune_decoding,
)
from .recogniser.files import load_network
from .recogniser.log_mels import LogMels
from .recogniser.network import Network
from .recogniser.training import train, train_nagamine
from .recogniser.transcription import transcribe
from .saved_features import load_features
from .seam import Model, combine
from .stories import story_features
from .story_controls import acoustic_features, phonetic_features
from .torch_model import TorchModel
from .words import load_activations, save_activations, word_activations

__all__ = [
    "LogMels",
    "Model",
    "Network",
    "TorchModel",
    "acoustic_controls",
    "acoustic_features",
    "adapt_to_speaker",
    "align_heard",
    "align_transcribed",
    "architecture",
    "as_layer",
    "combine",
    "corpus_scores",
    "envelope_model",
    "frame_accuracy",
    "front_end_for",
    "gammatone_model",
    "instance_responses",
    "is_adapted_for",
    "load_activations",
    "load_features",
    "load_model",
    "load_network",
    "log_mel_model",
    "mean_envelope",
    "model_labels",
    "onset_averages",
    "phone_features",
    "phone_readout",
    "phonetic_features",
    "prepare_decoding",
    "read_held_out",
    "save_activations",
    "sentence_errors",
    "stimulus_errors",
    "story_features",
    "train",
    "train_nagamine",
    "transcribe",
    "tune_decoding",
    "unheard",
    "untrained_twins",
    "variant_portraits",
    "with_baselines",
    "without_recordings",
    "word_activations",
]
