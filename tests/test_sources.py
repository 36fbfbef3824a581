import ast

import pytest

from brainnb import decoding, frontend, hmm, models, plots, rsa, sources
from brainnb.results import notebooks


@pytest.fixture
def edit(monkeypatch):
    """Change the package's text as an upgrade would, in memory."""
    caches = (sources._module, sources._definition, sources._digest)

    def change(function, line):
        """Add a line to the end of a function, or else change its docstring."""
        tree = ast.parse(sources._TEXTS[function.__module__])
        (node,) = (one for one in tree.body if getattr(one, "name", "") == function.__name__)
        if line:
            node.body.append(ast.parse(line).body[0])
        else:
            node.body[0].value.value = "Another docstring."
        monkeypatch.setitem(sources._TEXTS, function.__module__, ast.unparse(tree).encode())
        for cache in caches:
            cache.cache_clear()

    yield change
    for cache in caches:
        cache.cache_clear()


def fingerprints():
    code = notebooks.Notebook(notebooks.find("02").path).code
    return [sources.of_function(models.train), code["computing"], code["all"]]


def test_an_edit_counts_only_for_the_work_that_it_can_change(edit):
    edits = [
        (models.train, "", [False, False, False]),
        (rsa.searchlight, "x = 1", [False, False, False]),
        (frontend.gammatone, "x = 1", [False, False, False]),
        (plots.learning_curves, "x = 1", [False, False, True]),
        (decoding.decode, "x = 1", [False, True, True]),
        (hmm.tie_states, "x = 1", [False, True, True]),
        (frontend.mel_filters, "x = 1", [True, True, True]),
        (models.train, "x = 1", [True, True, True]),
    ]
    for function, line, expected in edits:
        before = fingerprints()
        edit(function, line)
        assert [a != b for a, b in zip(before, fingerprints(), strict=True)] == expected, function


def defined(text):
    namespace = {"__name__": "mine"}
    exec(text, namespace)
    return sources.of_function(namespace["f"])


def test_a_users_function_counts_with_its_helpers_but_not_its_remarks():
    text = "def helper():\n return 1\ndef f():\n 'One.'\n return [helper() for _ in 'ab']"
    assert defined(text) == defined("\n# remark\n" + text.replace("One.", "Two."))
    assert defined(text) != defined(text.replace("return 1", "return 2"))
