"""Facts about the results of release 0.1.0, whose records do not hold them. They never change."""

import re
from pathlib import Path
from typing import Any

_FIGURE = r"\.(png|pdf|svg)"
_EXAMPLE = r"\d{4}\.(flac|TextGrid)"
# The files that each notebook wrote, as regular expressions.
_FILES = {
    "01_front_end": (
        r"(waveform|mel_filters|log_mel|network_input|gammatone_bank|auditory_spectrogram"
        rf"|modulation)\.png|example/{_EXAMPLE}"
    ),
    "02_dnn_training": (
        r"(corpus|history|frame_accuracy|tuning|sentence_errors|stimulus_errors)\.csv"
        r"|(decision_tree|learning_curves)\.png|(network|adapted)\.safetensors"
        rf"|(alignments|examples)\.json|examples/{_EXAMPLE}"
        r"|textgrids/(train|validation|test)/.*\.TextGrid"
    ),
    "03_node_selectivity": (
        r"(psi|sparsity|f_ratio|davies_bouldin|confusions|silencing|claims)\.csv"
        r"|(f_ratio_over_time|node_responses|psi_matrix_\d+|sparsity|f_ratio|davies_bouldin"
        r"|sammon|variants|confusions|silencing)\.png"
        r"|(layers/\d+|example_sounds)\.nc|network\.safetensors"
    ),
    "04_rsa_mapping": (
        r"(layers|clusters|clusters_within_layer|recovery|contrast_clusters|rho_by_person"
        r"|region_peaks)\.csv|(model_rdms|leakage|layer_likeness|context)\.png"
        rf"|(layer_maps|peak_maps|cluster_extent|best_layer|region_fit){_FIGURE}"
        r"|(rho|group_test|contrasts|region|ceiling|model_rdms)\.nc|methods\.txt|patches\.npz"
        r"|stc/(simulated_)?\d+_.*-[lr]h\.stc"
    ),
    "05_bottleneck_relocation": (
        r"(proposal|table1_by_seed|table1|differences|davies_bouldin|held_out_fit)\.csv"
        r"|(learning_curves|differences|davies_bouldin|u_curve|held_out_fit)\.png"
        r"|(BN[4-7]|none)\.safetensors"
    ),
    "06_band_recognisers": (
        r"(table[245]|fletcher|confusions|training_size|extension)\.csv"
        r"|(band_errors|fletcher|confusions|training_size)\.png|(band_confusions|phone_sounds)\.nc"
    ),
    "07_your_recordings": r"check\.csv|onset_check\.png|responses/[^/]*\.nc",
    "08_pretrained_models": (
        rf"by_layer\.csv|side_by_side{_FIGURE}|whole_word\.png|(region_fit|activations/[^/]*)\.nc"
    ),
}
FOLDERS = ("example", "examples", "textgrids", "layers", "stc", "responses", "activations")
_FAULTY = "07_your_recordings"
# Its inputs were single files or folders, except for these.
_NOT_ONE_PATH = ("mask", "region", "pretrained", "subjects_dir")
# The digests of the copies that it made, in full and for students.
COPIES = {
    False: {
        "01_front_end.ipynb": "9508e05519d5a8a6",
        "02_dnn_training.ipynb": "baeed981eb296fb3",
        "03_node_selectivity.ipynb": "253375952e8d3978",
        "04_rsa_mapping.ipynb": "dc006325b8419d3d",
        "05_bottleneck_relocation.ipynb": "7fbdb8b2f4c04dda",
        "06_band_recognisers.ipynb": "be704c88abf25cd7",
        "07_your_recordings.ipynb": "3ae5838617d7dd0b",
        "08_pretrained_models.ipynb": "04d802b5076589ed",
        "presets/librispeech.yml": "4035632c96c0cb22",
        "presets/paper.yml": "b08477bb835be20a",
        "presets/quick.yml": "65643136e2fe7c62",
    },
    True: {
        "01_front_end.ipynb": "16bb12950e27ad0e",
        "02_dnn_training.ipynb": "a68617aed98af399",
        "03_node_selectivity.ipynb": "de4cd6adfe5e2f18",
        "04_rsa_mapping.ipynb": "bae6b40ca68381ba",
        "05_bottleneck_relocation.ipynb": "f81e186d28c84d1b",
        "06_band_recognisers.ipynb": "7acd9a6fbc78db57",
        "07_your_recordings.ipynb": "d9d14e919ad59021",
        "08_pretrained_models.ipynb": "7ca206ce1f9c6e4c",
        "presets/librispeech.yml": "4035632c96c0cb22",
        "presets/paper.yml": "b08477bb835be20a",
        "presets/quick.yml": "65643136e2fe7c62",
    },
}


def is_old(record: dict[str, Any]) -> bool:
    return record["format_version"] == 1


def wrote(record: dict[str, Any], name: str) -> bool:
    """Whether a file, named from its result's folder, is one that the notebook wrote."""
    notebook = record["notebook"]
    shared = ("record.json", "summary.json", f"{notebook}.ipynb", f"{notebook}.html")
    return name in shared or bool(re.fullmatch(_FILES.get(notebook, ""), name))


def fault(record: dict[str, Any]) -> str | None:
    """Why a result cannot be trusted, whatever it was made from."""
    named = re.split(r"[/\\]", record["parameters"].get("recordings") or "")
    if _FAULTY in (record["notebook"], *record["upstream"], *named):
        return "it rests on recordings that brainnb 0.1.0 read, and that could mislabel trials"
    return None


def is_worth_reusing(record: dict[str, Any], folder: Path) -> bool:
    """A trained network is the same network under any code, and may have taken hours."""
    return not is_old(record) or (folder / "network.safetensors").exists()


def inputs(record: dict[str, Any]) -> dict[str, tuple[Path, str]]:
    """Each input's path, and the name of the function that was hashed with it."""
    found = {}
    for name in record["inputs"]:
        if name not in _NOT_ONE_PATH:
            file, is_python, function = record["parameters"][name].partition(".py:")
            found[name] = (Path(f"{file}.py" if is_python else file), function)
    return found
