import numpy as np
import pandas as pd
import pytest

from brainnb import phones, selectivity

TABLE = phones.table()
LABELLINGS = ["phone", "manner", "consonant place", "vowel place", "voicing", "speaker sex"]
SCHEMES = ["phone", "place", "manner", "frontness", "closeness"]


def planted_psi(members, height):
    """Half of the nodes prefer these phones, and the others the rest."""
    prefers = np.asarray(members)[:, None] ^ (np.arange(40) < 20)
    jitter = np.random.default_rng(0).integers(5, size=prefers.shape)
    return pd.DataFrame(height * prefers + jitter, TABLE.index)


SONORITY, KIND = TABLE.sonority == "sonorant", TABLE.kind == "vowel"
AS_IN_THE_PAPERS = {
    "psi L2": planted_psi(SONORITY, 30),
    "psi L3": planted_psi(KIND, 22),
    "psi beside/L2": planted_psi(SONORITY, 30),
    "f L2": [10, 30, 5, 8, 6, 9],
    "f L3": [20, 60, 10, 16, 12, 4],
    "index L2": [4, 5, 3, 3, 3],
    "index L3": [3, 4, 2, 2, 2],
    "p": 0.001,
}


def claims(changes):
    """The table for the papers' pattern with these changes; None takes a part away."""
    parts = {key: part for key, part in (AS_IN_THE_PAPERS | changes).items() if part is not None}

    def of_kind(kind):
        return {key.split()[1]: part for key, part in parts.items() if key.startswith(f"{kind} ")}

    def tidy(kind, labellings, column):
        return pd.DataFrame(
            {"role": "model", "layer": layer, "labelling": labelling, column: value}
            for layer, values in of_kind(kind).items()
            for labelling, value in zip(labellings, values, strict=True)
        )

    f_ratios, indices = tidy("f", LABELLINGS, "f_ratio"), tidy("index", SCHEMES, "davies_bouldin")
    return selectivity.check_claims(of_kind("psi"), f_ratios, indices, {"p": parts["p"]})


def test_the_papers_pattern_reproduces_every_claim():
    table = claims({})
    assert table.verdict.tolist() == ["reproduced"] * 11
    assert table.set_index("claim").evidence["The F-ratio for sex falls"] == "L2 9; L3 4"


def assert_only(table, verdict, expected):
    others = table[table.verdict != "reproduced"]
    assert others.verdict.tolist() == [verdict] * len(expected)
    assert all(words in claim for words, claim in zip(expected, others.claim, strict=True))


@pytest.mark.parametrize(
    ("changes", "failing"),
    [
        ({"psi L2": planted_psi(KIND, 30), "psi beside/L2": planted_psi(KIND, 30)}, ["in L2"]),
        ({"psi L3": planted_psi(SONORITY, 22)}, ["split in L3"]),
        ({"psi L2": planted_psi(SONORITY, 21)}, ["sparser"]),
        ({"f L3": [20, 60, 10, 16, 5, 4]}, ["Every F-ratio"]),
        ({"f L3": [20, 60, 10, 16, 12, 10]}, ["sex falls"]),
        ({"f L3": [99, 60, 10, 16, 12, 4]}, ["Manner"]),
        ({"f L3": [20, 60, 20, 16, 12, 4]}, ["Vowel place"]),
        ({"p": 0.2}, ["Errors follow"]),
        ({"psi beside/L2": planted_psi(np.arange(39) % 2 == 0, 30)}, ["beside"]),
        ({"index L3": [3, 4, 2, 2, 4]}, ["falls with depth"]),
        ({"index L3": [3, 6, 2, 2, 2]}, ["falls with depth", "clusters best"]),
    ],
)
def test_each_claim_fails_on_its_own_evidence(changes, failing):
    assert_only(claims(changes), "not reproduced", failing)


@pytest.mark.parametrize(
    ("changes", "untestable"),
    [
        ({"f L2": [10, 30, 5, 8, 6, np.nan], "f L3": [20, 60, 10, 16, 12, np.nan]}, ["sex"]),
        ({"psi beside/L2": None}, ["beside"]),
        ({"p": np.nan}, ["Errors follow"]),
    ],
)
def test_a_claim_without_evidence_is_not_testable(changes, untestable):
    assert_only(claims(changes), "not testable", untestable)


def test_one_layer_says_nothing_about_depth():
    table = claims({"psi L3": None, "f L3": None, "index L3": None})
    about_depth = table[table.claim.str.contains("depth|sex falls|clusters best")]
    assert about_depth.verdict.tolist() == ["not testable"] * 5
