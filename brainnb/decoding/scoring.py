"""Word errors."""

from collections.abc import Sequence

import jiwer
import pandas as pd

from ..hmm.lexicon import lexicon


def word_errors(
    references: Sequence[Sequence[str]], guesses: Sequence[Sequence[str]]
) -> pd.DataFrame:
    """Count the word errors of each utterance.

    Parameters
    ----------
    references, guesses : sequence of sequence of str
        The words that were said, and those that were heard.

    Returns
    -------
    DataFrame
        A row for each utterance: ``said``, ``heard``, and the numbers of ``words``, ``errors``,
        ``substitutions``, ``deletions`` and ``insertions``.
    """
    rows = []
    for reference, guess in zip(references, guesses, strict=True):
        said, heard = " ".join(reference), " ".join(guess)
        found = jiwer.process_words(said, heard)
        kinds = [found.substitutions, found.deletions, found.insertions]
        rows.append([said, heard, len(reference), sum(kinds), *kinds])
    columns = ["said", "heard", "words", "errors", "substitutions", "deletions", "insertions"]
    return pd.DataFrame(rows, columns=columns)


def isolated_word_errors(
    references: Sequence[Sequence[str]], guesses: Sequence[Sequence[str]]
) -> pd.DataFrame:
    """As ``word_errors``, but a homophone is right: without context, nothing tells them apart."""

    def sounds(words: Sequence[str]) -> set:
        return set(lexicon().get(" ".join(words), []))

    pairs = zip(references, guesses, strict=True)
    return word_errors(references, [a if sounds(a) & sounds(b) else b for a, b in pairs])


def word_error_rate(errors: pd.DataFrame) -> float:
    """Pool word errors over utterances.

    Parameters
    ----------
    errors : DataFrame
        From `word_errors`.

    Returns
    -------
    float
        Errors for each word said, as a fraction; NaN if none was.
    """
    return float(errors.errors.sum() / errors.words.sum()) if errors.words.sum() else float("nan")


def word_by_word(said: str, heard: str) -> list[tuple[str, str, str]]:
    """Runs of (kind, words said, words heard); kind is equal, substitute, delete or insert."""
    return [
        (
            run.type,
            " ".join(said.split()[run.ref_start_idx : run.ref_end_idx]),
            " ".join(heard.split()[run.hyp_start_idx : run.hyp_end_idx]),
        )
        for run in jiwer.process_words(said, heard).alignments[0]
    ]
