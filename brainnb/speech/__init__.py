"""Audio, alignment files, corpora and stimuli."""

from .alignments import read_alignment
from .audio import read_audio
from .corpora import Utterance, read_corpus
from .export import load_alignments, phone_sounds, save_alignments, write_examples, write_textgrids
from .selection import phone_instances, some_minutes
from .splits import Split, describe, read_split, separate_sentences
from .stimuli import StimulusSet, read_stimuli, stimulus_label, with_stimuli

__all__ = [
    "Split",
    "Utterance",
    "StimulusSet",
    "describe",
    "load_alignments",
    "phone_instances",
    "phone_sounds",
    "read_alignment",
    "read_audio",
    "read_corpus",
    "read_split",
    "read_stimuli",
    "save_alignments",
    "separate_sentences",
    "some_minutes",
    "stimulus_label",
    "with_stimuli",
    "write_examples",
    "write_textgrids",
]
