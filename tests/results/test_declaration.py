from pathlib import Path

import pytest
from small_notebooks import COUNT, write_notebook

from brainnb.results import declaration, notebooks


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p n_permutation 5", "Did you mean 'n_permutations'"),
        ("-p n_epochs many", "n_epochs is 'many'; it must be int"),
        ("-p n_epochs 0", "it must be at least 1"),
        ("05 -p n_epochs 0", "it must be at least 1"),
        ("-p recipe fast", "one of paper, modern"),
        ("-p model gamatone", "Did you mean 'gammatone'"),
        ("03 -p model nets/lost.safetensors", "no such file or folder"),
        ("-p corpus nowhere", "no such file or folder"),
        ("-p device gpu", "device is 'gpu'"),
        ("01 -p band 31", "at least 1 and at most 30"),
        ("03 -p phone shh", "phone is 'shh'; it must be one of"),
        ("04 -p alpha 5", "above 0 and below 1"),
        ("04 -p window_ms 0.025", "window_ms is 0.025"),
        ("04 -p last_latency_ms -200", "at least -100"),
        ("04 -p mask auditry", "no region 'auditry'"),
        ("04 -p region insla", "no region 'insla'"),
        ("04 -p region cuneus", "None of the recorded sites"),
        ("04 -p distance crossnobis", "n_repetitions is 1"),
        ("04 -p mask lost.label", "no such file or folder"),
        ("04 -p export_dir texts", "exists already"),
        ("04 -p results_dir texts/a.txt/out", "cannot be written to"),
        ("04 -p recordings texts -p stimuli sample", "name both model and stimuli"),
        ("99", "no notebook '99'"),
        ("-f nothing.yml", "no parameter file"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(command, project, arguments, message):
    before = set(project.rglob("*"))
    assert message in command(f"run {arguments}", succeeds=False)
    assert set(project.rglob("*")) == before


def declared(number, **given):
    return declaration.read_declaration(notebooks.find(number), given)


def test_needs_follow_the_parameters(project):
    assert list(declared("03").needed) == ["02"]
    assert not declared("03", model="gammatone").needed
    lab = {"recordings": "texts", "stimuli": "sample", "model": "gammatone"}
    assert list(declared("04", **lab).needed) == ["07"]
    Path("texts/responses").mkdir()
    Path("texts/responses/sub-01.nc").touch()
    assert not declared("04", **lab).needed


def test_another_model_or_one_person_has_a_folder_of_its_own(project):
    Path("mine.py").touch()
    assert declared("04", model="dnn", subjects="[1, 2]").folder_name == "04_rsa_mapping"
    one = declared("04", model="gammatone", subjects="010")
    assert one.folder_name == "04_rsa_mapping.gammatone.subject-010"
    names = [declared("03", model=f"{place}mine.py:make").folder_name for place in ("", "./")]
    assert names[0] == names[1] != declared("03", model="mine.py:other").folder_name


def test_a_word_is_not_taken_for_a_folder_of_that_name(project):
    for name in ("sample", "auditory"):
        Path(name).mkdir()
    assert not declared("07", stimuli="sample", mask="auditory").inputs


def test_a_rule_for_a_misspelt_parameter_is_refused(command):
    write_notebook("count", COUNT, 'limit("scale"', 'limit("scael"')
    assert "Did you mean 'scale'" in command("run count", succeeds=False)
