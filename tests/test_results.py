import json
import threading

import numpy as np
import pytest

from brainnb import cli, results, store
from brainnb.results import parameters, records


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-p n_permutation 5", "Did you mean 'n_permutations'"),
        ("-p n_epochs many", "n_epochs is 'many'; it must be int"),
        ("-p n_epochs 0", "too small"),
        ("-p recipe fast", "one of paper, modern"),
        ("-p model gamatone", "Did you mean 'gammatone'"),
        ("-p corpus nowhere", "no such file or folder"),
        ("-p device gpu", "device is 'gpu'"),
        ("04 -p recordings . -p stimuli sample", "name both model and stimuli"),
        ("09", "no notebook '09'"),
        ("-f nothing.yml", "no parameter file"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(
    arguments, message, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    assert cli.main(["run", *arguments.split()]) == 1
    assert message in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_text_from_the_command_line_gets_its_type():
    given = {
        "two_sided": "false",
        "alpha": "1e-3",
        "subjects": "08",
        "mask": "[insula, lh]",
        "model": "None",
        "utterance": 7,
    }
    assert parameters.check(given) == {
        "two_sided": False,
        "alpha": 0.001,
        "subjects": [8],
        "mask": ["insula", "lh"],
        "model": None,
        "utterance": "7",
    }


def test_plain_papermill_is_checked_too(tmp_path):
    history = ["# Parameters\nbnad = 3\n"]
    with pytest.raises(ValueError, match="Did you mean 'band'"):
        results.Run("01_front_end", {"In": history, "bnad": 3, "results_dir": str(tmp_path)})


def finish(folder, **values):
    run = results.Run(
        "01_front_end", parameters.defaults("01_front_end") | {"results_dir": str(folder)} | values
    )
    run.finish(rate=np.float32(0.5), undefined=np.nan, note="<b>")
    return results.Result(folder / "01_front_end")


def test_a_result_is_stale_only_when_its_parameters_or_files_change(tmp_path):
    (tmp_path / "speech").mkdir()
    (tmp_path / "speech" / "a.txt").write_text("one")
    result = finish(tmp_path / "out", corpus=str(tmp_path / "speech"))
    assert result.summary == {"rate": 0.5, "undefined": None, "note": "<b>"}
    assert "&lt;b&gt;" in (tmp_path / "out" / "index.html").read_text()
    (tmp_path / "speech" / "a.txt").write_text("one")
    assert (
        records.why_stale(result, {"band": 14, "n_epochs": 3, "inputs_dir": "x"}, tmp_path) is None
    )
    assert "band was 14" in records.why_stale(result, {"band": 2}, tmp_path)
    (tmp_path / "speech" / "a.txt").write_text("three")
    assert "files of corpus" in records.why_stale(result, {}, tmp_path)


def test_a_kill_between_the_renames_loses_nothing(tmp_path):
    result = finish(tmp_path)
    result.folder.rename(tmp_path / ".01_front_end.old")
    assert result.exists() and result.summary["rate"] == 0.5


def test_jobs_that_share_a_folder_never_leave_a_mixture(tmp_path):
    for writer in range(6):
        (tmp_path / str(writer)).mkdir()
        for name in range(30):
            (tmp_path / str(writer) / str(name)).write_text(str(writer))
    threads = [
        threading.Thread(target=store.publish, args=(tmp_path / str(n), tmp_path / "result"))
        for n in range(6)
    ]
    for action in ("start", "join"):
        for thread in threads:
            getattr(thread, action)()
    contents = [file.read_text() for file in (tmp_path / "result").iterdir()]
    assert len(contents) == 30 and len(set(contents)) == 1


def test_students_get_no_solutions_and_nobody_loses_edits(tmp_path, capsys):
    assert cli.main(["copy", str(tmp_path), "--student"]) == 0
    notebooks = [json.loads(file.read_bytes()) for file in tmp_path.glob("*.ipynb")]
    assert (
        len(notebooks) == 8
        and "solved_" not in str(notebooks)
        and "exercises.check" in str(notebooks)
    )
    assert (
        cli.main(["copy", str(tmp_path)]) == 1 and "nothing was copied" in capsys.readouterr().err
    )
