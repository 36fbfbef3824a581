"""The rules of the notebooks on models and bands."""

import pytest
from command import brainnb

from brainnb import phones
from brainnb.results import declaration, notebooks


def declared(number, **given):
    return declaration.read_declaration(notebooks.find(number), given)


@pytest.mark.parametrize("name", ["openai/whisper-base.en", "facebook/wav2vec2-xls-r-0.3b"])
def test_a_hub_name_with_a_dot_is_accepted(name):
    assert declared("03", model=name, beside=name).values["model"] == name
    assert declared("04", model=name).values["model"] == name
    assert declared("08", pretrained=[name]).values["pretrained"] == [name]


@pytest.mark.parametrize(
    ("number", "given", "message"),
    [
        ("03", {"model": "runs/net.safetensors"}, "no such file"),
        ("03", {"model": "runs/net.pt"}, "no such file"),
        ("03", {"model": "./whisper"}, "no such file"),
        ("03", {"phone": "sil"}, "must be one of"),
        ("03", {"phone": "tt"}, "must be one of"),
        ("03", {"n_permutations": 0}, "at least 1"),
        ("03", {"seed": 2**32}, "at most"),
        ("06", {"band_modes": 0.5}, "at least 1"),
        ("06", {"all_band_modes": 1e9}, "at most"),
        ("06", {"n_utterances": 2}, "at least 3"),
        ("08", {"pretrained": []}, "must name models"),
    ],
)
def test_a_bad_value_is_refused_before_anything_runs(number, given, message):
    with pytest.raises(ValueError, match=message):
        declared(number, **given)


def test_another_languages_phones_need_another_model(tmp_path):
    phones.table().rename(index={"zh": "x"}).to_csv(tmp_path / "phones.csv")
    with pytest.raises(ValueError, match="has no output for"):
        declared("03", phone_table=str(tmp_path / "phones.csv"))
    assert declared("03", phone_table=str(tmp_path / "phones.csv"), model="nagamine", phone="x")


def test_a_phone_that_is_too_rare_is_refused_with_those_that_are_not(workdir, split):
    printed = brainnb(workdir, "run 3 -f quick -p model envelope -p phone sh", False)
    allowed = printed.partition("it must be one of")[2].split(".")[0].replace(",", " ").split()
    assert "phone is 'sh'" in printed and "n" in allowed and "sh" not in allowed
