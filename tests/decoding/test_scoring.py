from brainnb import decoding
from brainnb.decoding.scoring import isolated_word_errors


def test_errors_are_counted_by_kind():
    errors = decoding.word_errors([["a", "b", "c"], ["d"]], [["a", "x", "c", "y"], []])
    assert errors[["substitutions", "deletions", "insertions"]].sum().tolist() == [1, 1, 1]
    assert decoding.word_error_rate(errors) == 0.75


def test_a_homophone_is_right_in_isolation():
    errors = isolated_word_errors([["two"], ["two"]], [["too"], ["tea"]])
    assert errors.errors.tolist() == [0, 1]
