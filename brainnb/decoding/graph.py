"""The decoding graph: HMMs (H) over triphones (C) over a lexicon (L) over a grammar (G)."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kaldifst
import kaldilm

from .. import jobs
from ..hmm import Tying
from ..hmm.lexicon import lexicon
from ..store import Cache, fingerprint, read_json, write_json
from .general_english import GENERAL, general_english
from .language import END, START, clean_language_model, train_language_model, write_word_list_model

_SILENCE_COST = math.log(2)  # a pause between two words is as likely as none


@dataclass(frozen=True)
class Graph:
    """A decoding graph on disk, from `sentence_graph`.

    Input label ``1 + k`` reads score column ``k``; output label ``n`` is word ``n``. The scores are
    given twice, side by side. The first frame of a word reads the second copy, which carries the
    insertion penalty, so that tuning the penalty needs no new graph.

    Attributes
    ----------
    folder : Path
        Holds the transducer, ``HCLG.fst``, and its ``words.json``.
    cache : Cache
        Where the folder lies; this keeps a temporary one alive.
    """

    folder: Path
    cache: Cache

    @property
    def n_bytes(self) -> int:
        return (self.folder / "HCLG.fst").stat().st_size


@functools.lru_cache(1)
def load_graph(folder: Path) -> tuple[Any, list[str]]:
    """A graph's transducer and its words, read once in each process that decodes."""
    return kaldifst.StdConstFst.read(str(folder / "HCLG.fst")), read_json(folder / "words.json")


def sentence_graph(
    tying: Tying,
    language_model: str | Path | None = None,
    sentences: Iterable[Iterable[str]] = (),
    cache: Cache | None = None,
) -> Graph:
    """Build the graph of HMMs, triphones, dictionary and language model.

    Parameters
    ----------
    tying : Tying
        What the network's outputs stand for.
    language_model : str or Path, optional
        An ARPA file, plain or gzipped, or "general" for pocketsphinx's model of English.
    sentences : iterable of sequence of str
        Without a file, the text for a trigram model. See `speech.separate_sentences`.
    cache : Cache, optional
        Keeps the work for later calls.

    Returns
    -------
    Graph
        For `decode`.
    """
    if language_model:
        cache = cache or Cache()
        is_general = language_model == GENERAL
        path = general_english(cache) if is_general else Path(language_model).expanduser()
        return _graph(tying, path, lambda scratch: path, cache)
    text = [list(words) for words in sentences if words]
    return _graph(tying, text, lambda scratch: train_language_model(text, scratch), cache)


def word_graph(tying: Tying, words: Iterable[str], cache: Cache | None = None) -> Graph:
    """The graph for exactly one of ``words``, with no language model."""
    choices = sorted(set(words))
    return _graph(tying, choices, lambda scratch: write_word_list_model(choices, scratch), cache)


def _graph(
    tying: Tying, source: Any, make_arpa: Callable[[Path], Path | None], cache: Cache | None
) -> Graph:
    def build(folder: Path) -> None:
        scratch = folder / "model.arpa"
        vocabulary = clean_language_model(make_arpa(scratch) or scratch, scratch, lexicon())
        words = ["<eps>", *vocabulary, "#0", START, END]
        write_json(words, folder / "words.json")
        jobs.in_quiet_process(_compose, tying, words, scratch, folder / "HCLG.fst")
        scratch.unlink()

    cache = cache or Cache()
    return Graph(cache.get("graph", fingerprint(source, tying.table, tying.phones), build), cache)


def _compose(tying: Tying, words: list[str], arpa: Path, target: Path) -> None:
    spelling, markers = _lexicon_fst(words, tying.phones)
    graph = kaldifst.compose(spelling, _grammar_fst(arpa, words))
    kaldifst.determinize_star(graph)
    kaldifst.minimize_encoded(graph)
    graph, windows = kaldifst.compose_context(markers, 3, 1, graph)
    kaldifst.arcsort(graph, "ilabel")
    graph = kaldifst.compose(_hmm_fst(tying, windows), graph)
    kaldifst.StdConstFst(graph).write(str(target))


def _grammar_fst(arpa: Path, words: list[str]) -> Any:
    symbols, binary = arpa.with_name("words.txt"), arpa.with_name("G.fst")
    symbols.write_bytes("".join(f"{word} {n}\n" for n, word in enumerate(words)).encode())
    kaldilm.arpa2fst(
        str(arpa),
        str(binary),
        disambig_symbol="#0",
        read_symbol_table=str(symbols),
        max_arpa_warnings=0,
    )
    grammar = kaldifst.StdVectorFst.read(str(binary))
    symbols.unlink()
    binary.unlink()
    return grammar


def _compile(arcs: list[tuple], final: int) -> Any:
    lines = [" ".join(map(str, arc)) for arc in arcs]
    fst = kaldifst.compile("\n".join([*lines, str(final)]) + "\n")
    kaldifst.arcsort(fst, "olabel")
    return fst


def _lexicon_fst(words: list[str], phones: list[str]) -> tuple[Any, list[int]]:
    """Phones to words, and the marker labels that keep it determinisable.

    Phone ``p`` has label ``1 + p``, or ``1 + len(phones) + p`` at the start of a word.
    """
    labels = {phone: 1 + number for number, phone in enumerate(phones)}
    backoff = 1 + 2 * len(phones)
    entries = [(n, sounds) for n, word in enumerate(words) for sounds in lexicon().get(word, [])]
    n_homophones = Counter(sounds for _, sounds in entries)
    prefixes = {sounds[:end] for sounds in n_homophones for end in range(1, len(sounds))}
    start, between, pause = 0, 1, 2
    arcs: list[tuple] = [
        (start, between, 0, 0, _SILENCE_COST),
        (start, between, labels["sil"], 0, _SILENCE_COST),
        (pause, between, labels["sil"], 0),
        (between, between, backoff, words.index("#0")),
    ]
    n_states = 3
    n_marked: Counter[tuple] = Counter()
    for word, sounds in entries:
        path = [labels[sounds[0]] + len(phones), *(labels[sound] for sound in sounds[1:])]
        if n_homophones[sounds] > 1 or sounds in prefixes:
            n_marked[sounds] += 1
            path.append(backoff + n_marked[sounds])
        state = between
        for label in path[:-1]:
            arcs.append((state, n_states, label, word))
            state, n_states, word = n_states, n_states + 1, 0
        arcs += [(state, after, path[-1], word, _SILENCE_COST) for after in (between, pause)]
    markers = range(backoff, backoff + max(n_marked.values(), default=0) + 1)
    return _compile(arcs, between), list(markers)


def _hmm_fst(tying: Tying, windows: list[list[int]]) -> Any:
    """Tied states to triphones. Staying and moving on are equally likely, so they cost nothing."""
    arcs: list[tuple] = []
    states: dict[tuple, int] = {}

    def chain(outputs: tuple) -> int:
        """The state that emits ``outputs[0]`` and goes on through the rest; tails are shared."""
        if outputs not in states:
            state = states[outputs] = len(states) + 1
            onward = (chain(outputs[1:]), 1 + outputs[1]) if outputs[1:] else (0, 0)
            arcs.extend([(state, state, 1 + outputs[0], 0), (state, *onward, 0)])
        return states[outputs]

    n_phones, n_outputs, entries = len(tying.phones), tying.n_outputs, []
    for label, window in enumerate(windows[1:], start=1):
        if len(window) < 3:  # a marker
            entries.append((0, 0, 0, label))
            continue
        # 0, for the edge of the utterance, counts as silence.
        left, phone, right = (max(symbol - 1, 0) % n_phones for symbol in window)
        outputs = tuple(tying.table[left, phone, right].tolist())
        column = outputs[0] + n_outputs * (window[1] > n_phones)
        entries.append((0, chain(outputs), 1 + column, label))
    return _compile(entries + arcs, 0)
