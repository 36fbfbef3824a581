"""ARPA n-gram language models: checking a user's, and making one from text."""

import contextlib
import functools
import gzip
import io
import itertools
import math
import re
import zlib
from collections import defaultdict
from collections.abc import Container, Iterable
from pathlib import Path

import kaldingram.train

MAX_ORDER = 4
MAX_NGRAMS = 3_000_000  # beyond this, the graph takes too long and too much memory to build
START, END = "<s>", "</s>"
_NEVER = -99.0  # ARPA's log of zero

# For each order: the words, joined by spaces -> log10 of the probability and of the backoff weight
Ngrams = list[dict[str, tuple[float, float]]]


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
    write_arpa([unigrams, bigrams], path)


def write_arpa(sections: list[list[str]], path: Path) -> None:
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
    with source.open("rb") as raw:
        opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
    try:
        with opener(source, "rt", encoding="utf-8-sig", errors="replace") as file:
            ngrams = _in_lower_case(_read_ngrams(file, known))
        if not ngrams or not {START, END} < set(ngrams[0]):
            raise ValueError(f"it lacks {START}, {END}, or any word in the English dictionary.")
    except (ValueError, EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise ValueError(f"The language model {source} cannot be used: {error}") from error
    sections = [
        [
            f"{log_p:.7g} {words} {backoff:.7g}" if backoff else f"{log_p:.7g} {words}"
            for words, (log_p, backoff) in section.items()
        ]
        for section in ngrams
    ]
    write_arpa(sections, target)
    return sorted(set(ngrams[0]) - {START, END})


def _read_ngrams(lines: Iterable[str], known: Container[str]) -> Ngrams:
    numbered = enumerate(lines, start=1)
    # Toolkits put notes first, and some of those describe the format in its own words.
    if not any(line.strip().lower() == "\\data\\" for _, line in numbered):
        raise ValueError("it is not an ARPA file (there is no \\data\\).")
    declared: dict[int, int] = {}
    found: dict[int, int] = defaultdict(int)
    ngrams: Ngrams = []
    for number, line in numbered:
        fields, order = line.split(), len(ngrams)
        if not fields:
            continue
        if fields[0].lower() == "\\end\\":
            break
        if re.fullmatch(r"\\\d+-grams:", fields[0].lower()):
            _check_size(declared)
            ngrams.append({})
        elif not order:
            if count := re.fullmatch(r"ngram(\d+)=(\d+)", "".join(fields).lower()):
                declared[int(count[1])] = int(count[2])
        else:
            words, numbers = fields[1 : order + 1], [fields[0], *fields[order + 1 :]]
            if len(words) < order or len(numbers) > 2 or not all(map(_is_number, numbers)):
                raise ValueError(f"line {number} is not a {order}-gram: {line.strip()[:60]!r}.")
            found[order] += 1
            if all(word in known or word in (START, END) for word in map(str.lower, words)):
                logs = [max(float(text), _NEVER) for text in numbers] + [0.0]
                ngrams[-1].setdefault(" ".join(words), (logs[0], logs[1]))
    else:
        raise ValueError("it is cut off (there is no \\end\\).")
    if found != {order: count for order, count in declared.items() if count}:
        raise ValueError(f"its header counts {declared} n-grams, but it holds {dict(found)}.")
    return [section for section in ngrams if section]


def _in_lower_case(ngrams: Ngrams) -> Ngrams:
    """Merge spellings such as THE and the: sum over a word's, and average over a history's."""
    spellings = defaultdict(list)
    for word in ngrams[0] if ngrams else ():
        spellings[word.lower()].append(word)
    ambiguous = {word for word, forms in spellings.items() if len(forms) > 1}

    def probability(words: tuple[str, ...]) -> float:
        """Of the last word after the others."""
        if entry := ngrams[len(words) - 1].get(" ".join(words)):
            return 10 ** entry[0]
        return backoff_weight(words[:-1]) * probability(words[1:]) if len(words) > 1 else 0

    def backoff_weight(words: tuple[str, ...]) -> float:
        return 10 ** ngrams[len(words) - 1].get(" ".join(words), (0, 0))[1]

    @functools.lru_cache(10_000)
    def forms_of(words: tuple[str, ...]) -> dict[tuple[str, ...], float]:
        """Each spelling of a run of words, with its probability as a whole."""
        if not words:
            return {(): 1.0}
        pairs = itertools.product(forms_of(words[:-1]).items(), spellings[words[-1]])
        return {(*start, word): p * probability((*start, word)) for (start, p), word in pairs}

    def merged(words: tuple[str, ...]) -> tuple[float, float]:
        forms = forms_of(words)
        total = sum(forms.values())
        if not total:
            return _NEVER, 0
        log_p = math.log10(total / sum(forms_of(words[:-1]).values()))
        weight = sum(p / total * backoff_weight(form) for form, p in forms.items())
        return max(log_p, _NEVER), round(math.log10(weight), 9)

    def lowered(section: dict[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        entries = {words.lower(): logs for words, logs in section.items()}
        for text in entries if ambiguous else ():
            if not ambiguous.isdisjoint(words := tuple(text.split())):
                entries[text] = merged(words)
        return entries

    return [lowered(section) for section in ngrams]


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
