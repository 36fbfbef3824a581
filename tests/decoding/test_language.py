import gzip

import pytest

from brainnb.decoding.language import clean_language_model

KNOWN = {"the", "cat", "sat"}
UNIGRAMS = ["-99 <s> -0.1", "-1 </s>", "-0.6 cat -0.2", "-0.7 sat"]
PREAMBLE = """This file is in the ARPA format.
Beginning of data mark: \\data\\
ngram 1=nr

\\1-grams:
p_1 wd_1 bo_wt_1

\\end\\
"""


def arpa(*sections):
    counts = [f"ngram {n}={len(lines)}" for n, lines in enumerate(sections, start=1)]
    bodies = [line for n, own in enumerate(sections, start=1) for line in (f"\\{n}-grams:", *own)]
    return "\n".join(["\\data\\", *counts, *bodies, "\\end\\", ""])


def cleaned(tmp_path, content):
    """Each n-gram's probability and backoff weight."""
    (tmp_path / "in.arpa").write_bytes(content if isinstance(content, bytes) else content.encode())
    clean_language_model(tmp_path / "in.arpa", tmp_path / "out.arpa", KNOWN)
    found, order = {}, 0
    for line in (tmp_path / "out.arpa").read_text().splitlines():
        order += line.endswith("-grams:")
        if line[:1] in ("-", "0"):
            log_p, *rest = line.split()
            found[" ".join(rest[:order])] = 10 ** float(log_p), 10 ** float([*rest, 0][order])
    return found


def test_a_preamble_capitals_and_gzip_change_nothing(tmp_path):
    model = arpa(UNIGRAMS, ["-0.3 cat sat"])
    plain = cleaned(tmp_path, model)
    assert plain["cat"] == pytest.approx((10**-0.6, 10**-0.2))
    for content in (PREAMBLE + model, model.upper(), gzip.compress(model.encode(), mtime=0)):
        assert cleaned(tmp_path, content) == plain


@pytest.mark.parametrize("step", [1, -1])
def test_spellings_of_one_word_are_merged(tmp_path, step):
    unigrams = [*UNIGRAMS, "-1 THE -1", "-0.5 the -0.5"]
    bigrams = ["-0.4 <s> THE", "-0.3 THE cat", "-0.2 the cat", "-0.9 the sat", "-0.3 cat sat"]
    found = cleaned(tmp_path, arpa(unigrams[::step], bigrams[::step]))
    upper, lower = 10**-1, 10**-0.5

    def mean(after_upper, after_lower):
        return (upper * after_upper + lower * after_lower) / (upper + lower)

    assert found["the"] == pytest.approx((upper + lower, mean(10**-1, 10**-0.5)))
    assert found["<s> the"][0] == pytest.approx(10**-0.4 + 10**-0.1 * lower)
    assert found["the cat"][0] == pytest.approx(mean(10**-0.3, 10**-0.2))
    assert found["the sat"][0] == pytest.approx(mean(10**-1 * 10**-0.7, 10**-0.9))
    assert found["cat sat"][0] == pytest.approx(10**-0.3)


MODEL = arpa(UNIGRAMS, ["-0.3 cat sat"])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (MODEL[:-8], "cut off"),
        (gzip.compress(MODEL.encode(), mtime=0)[:-15], "ended before"),
        (MODEL.replace("-0.7 sat", "oops sat"), "line 8 is not a 1-gram"),
        (MODEL.replace("ngram 1=4", "ngram 1=9"), "its header counts"),
        ("hello", "not an ARPA file"),
        (MODEL.replace("ngram 2=1", "ngram 2=9000000"), "Prune it"),
        (MODEL.replace("ngram 2=1", "ngram 5=1"), "its order is 5"),
        (MODEL.replace("cat", "dog").replace("sat", "ran"), "any word in the English dictionary"),
    ],
)
def test_a_damaged_or_huge_model_is_named(tmp_path, content, cause):
    with pytest.raises(ValueError, match=f"in.arpa cannot be used: .*{cause}"):
        cleaned(tmp_path, content)
