"""ARPA n-gram language models: checking a user's, and making one from text."""

import contextlib
import gzip
import io
import math
import re
import zlib
from collections import Counter
from collections.abc import Container, Iterable
from pathlib import Path

import kaldingram.train

MAX_ORDER = 4
MAX_NGRAMS = 3_000_000  # beyond this, the graph takes too long and too much memory to build
START, END = "<s>", "</s>"


def train_language_model(sentences: Iterable[Iterable[str]], path: Path, order: int = 3) -> None:
    """Write a Kneser-Ney model of the sentences."""
    text = path.with_suffix(".txt")
    text.write_text("".join(" ".join(words) + "\n" for words in sentences), encoding="utf-8")
    with contextlib.redirect_stderr(io.StringIO()):
        kaldingram.train.main(["--ngram-order", str(order), "--text", str(text), "--lm", str(path)])
    text.unlink()


def write_word_list_model(words: Iterable[str], path: Path) -> None:
    """Write a model under which an utterance is any one of the words, all equally likely."""
    words = sorted(set(words))
    unigrams = [f"-99 {START} -99", f"-99 {END}", *(f"-99 {word} -99" for word in words)]
    bigrams = [line for word in words for line in (f"0 {START} {word}", f"0 {word} {END}")]
    _write_arpa([unigrams, bigrams], path)


def _write_arpa(sections: list[list[str]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.write("\\data\\\n")
        file.writelines(f"ngram {n}={len(lines)}\n" for n, lines in enumerate(sections, start=1))
        for n, lines in enumerate(sections, start=1):
            file.write(f"\n\\{n}-grams:\n")
            file.writelines(line + "\n" for line in lines)
        file.write("\n\\end\\\n")


def clean_language_model(source: Path, target: Path, known: Container[str]) -> list[str]:
    """Copy an ARPA file in lower case, with only the known words, and return its vocabulary.

    The file may be gzipped. It is checked here because Kaldi's reader aborts the process.
    """
    opener = gzip.open if source.suffix.lower() == ".gz" else open
    try:
        with opener(source, "rt", encoding="utf-8-sig", errors="replace") as file:
            sections = _read_sections(file, known)
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"The language model {source} cannot be used: {error}") from error
    _write_arpa(sections, target)
    return sorted({line.split()[1] for line in sections[0]} - {START, END})


def _read_sections(lines: Iterable[str], known: Container[str]) -> list[list[str]]:
    declared: dict[int, int] = {}
    found: Counter[int] = Counter()
    kept: list[dict[str, str]] = []
    order = 0
    for number, line in enumerate(lines, start=1):
        fields = line.lower().split()
        if fields == ["\\end\\"]:
            break
        if fields and re.fullmatch(r"\\\d-grams:", fields[0]):
            _check_size(declared)
            order = len(kept) + 1
            kept.append({})
        elif not order:
            if count := re.fullmatch(r"ngram(\d+)=(\d+)", "".join(fields)):
                declared[int(count[1])] = int(count[2])
        elif fields:
            words, numbers = fields[1 : order + 1], [fields[0], *fields[order + 1 :]]
            if len(words) < order or len(numbers) > 2 or not all(map(_is_number, numbers)):
                raise ValueError(f"line {number} is not a {order}-gram: {line.strip()[:60]!r}.")
            found[order] += 1
            if all(word in known or word in (START, END) for word in words):
                kept[-1].setdefault(" ".join(words), " ".join(fields).replace("-inf ", "-99 "))
    else:
        raise ValueError("it is cut off, or is not an ARPA file (there is no \\end\\).")
    if +found != +Counter(declared):
        raise ValueError(f"its header counts {declared} n-grams, but it holds {dict(found)}.")
    if not kept or not {START, END} < set(kept[0]):
        raise ValueError(f"it lacks {START}, {END}, or any word in the English dictionary.")
    return [list(section.values()) for section in kept if section]


def _check_size(declared: dict[int, int]) -> None:
    if max(declared, default=0) > MAX_ORDER:
        raise ValueError(f"its order is {max(declared)}, and the most is {MAX_ORDER}.")
    if (total := sum(declared.values())) > MAX_NGRAMS:
        raise ValueError(
            f"it has {total:,} n-grams, and the most is {MAX_NGRAMS:,}. Prune it with: "
            "kaldingram prune --threshold 1e-7 --lm IN.arpa --write-lm OUT.arpa"
        )


def _is_number(text: str) -> bool:
    try:
        return not math.isnan(float(text))
    except ValueError:
        return False
