import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from jupyter_client.manager import start_new_kernel
from matplotlib.figure import Figure
from small_notebooks import COUNT, DOUBLE, run_cells, write_notebook

from brainnb import results, store

COUNTED = results.Result("results/count")
# After an error, a kernel would drop the cells that follow within a moment, as nobody's hand does.
BY_HAND = {"allow_stdin": True, "stop_on_error": False}


@pytest.fixture
def kernel(project):
    """A live kernel, and a function that runs a cell in it and gives any error's text."""
    manager, client = start_new_kernel(cwd=str(project))

    def run(*cells):
        for cell in cells:
            reply = client.execute(cell, **BY_HAND, reply=True, timeout=120)["content"]
            if reply["status"] != "ok":
                return f"{reply['ename']}: {reply['evalue']}"
        return None

    yield run, manager, client
    client.stop_channels()
    manager.shutdown_kernel(now=True)


def test_a_student_in_a_live_kernel(kernel):
    run, manager, client = kernel
    parameters, declare, start, compute, save, finish = COUNT

    # The Run cell too early; a typo, which is saved and then mended; a cell of her own.
    assert "Run the parameters cell first" in run(declare, start)
    write_notebook("count", COUNT, "scale = 1", "scale = = 1")
    assert "SyntaxError" in run(parameters.replace("scale = 1", "scale = = 1"))
    assert run("# Parameters\nscales = 3", *COUNT) is None
    write_notebook("count", COUNT)
    assert COUNTED.summary["total"] == 5
    first = store.fingerprint(COUNTED.folder)

    # The Run cell again, and straight on to the end.
    assert "has not written counts.nc, counts.csv" in run(start, finish)
    # A parameter changed halfway.
    assert "scale was 1 when the Run cell ran, and is now 3" in run("scale = 3", compute, save)
    assert "scale was 1" in run(finish)
    # An interrupt.
    assert run(start, compute, save) is None
    slow = "import time; print(end='.', flush=True); time.sleep(600); run.finish()"
    client.execute(slow, **BY_HAND)
    while client.get_iopub_msg(timeout=60)["content"].get("text") != ".":
        pass
    manager.interrupt_kernel()
    assert client.get_shell_msg(timeout=60)["content"]["ename"] == "KeyboardInterrupt"
    assert store.fingerprint(COUNTED.folder) == first

    # She goes on, and runs cells again after the end, the parameters cell among them.
    assert run("scale = 3", finish) is None
    assert (COUNTED.parameters["scale"], COUNTED.summary["total"]) == (3, 15)
    second = store.fingerprint(COUNTED.folder)
    assert run("sizes = [0]", save) is None
    assert store.fingerprint(COUNTED.folder) == second
    assert run(parameters.replace("scale = 1", "scale = 3"), compute, save, finish, finish) is None
    assert COUNTED.array("counts").values.tolist() == [15]

    # A batch leaves the same files, and a notebook in a batch can use hers.
    command = [sys.executable, "-m", "brainnb", "run", "double", "count", "-p", "scale", "3"]
    subprocess.run([*command, "-p", "results_dir", "batch"], check=True)
    assert store.fingerprint(Path("batch/count/report.html")) == store.fingerprint(
        COUNTED / "report.html"
    )
    names = [{file.name for file in Path(top, "count").iterdir()} for top in ("batch", "results")]
    assert names[0] == names[1]
    assert results.Result("batch/double").json("doubled") == 30
    assert not list(Path("batch").glob(".staging-*"))


def test_plain_papermill_is_checked_too(project):
    with pytest.raises(ValueError, match="no parameter 'scael'. Did you mean 'scale'"):
        run_cells(COUNT, scael=3)
    with pytest.raises(ValueError, match="scale is 0; it must be at least 1"):
        run_cells(COUNT, scale=0)


def test_values_for_a_needed_notebook_reach_it(command):
    run_cells(DOUBLE, scale=4)
    assert results.Result("results/double").summary["total"] == 40


def test_a_list_that_is_changed_in_place_is_noticed(project):
    write_notebook("count", COUNT, "scale = 1", "scale = 1\nwords = ['a']")
    namespace = run_cells(COUNT[:5], words=["a"])
    with pytest.raises(ValueError, match="words was"):
        run_cells(["words.append('b')", COUNT[5]], namespace)


def test_a_notebook_that_declares_nothing_is_not_emptied(project):
    cells = ["n = 1", "from brainnb import results\nrun = results.Run('bare', globals())"]
    cells += ["run.json(n, 'n')", "run.finish()"]
    write_notebook("bare", cells)
    namespace = run_cells(cells)
    with pytest.raises(ValueError, match="has not written n.json"):
        run_cells([cells[1], cells[3]], namespace)


def test_finishing_early_never_replaces_a_whole_result(project):
    run_cells([*COUNT[:3], "run.finish_early(total=0)"])
    run_cells(COUNT)
    with pytest.raises(ValueError, match="stays as it is"):
        run_cells([*COUNT[:3], "run.finish_early(total=0)"])
    assert COUNTED.summary["total"] == 5


@pytest.mark.parametrize("is_simulated", [0, 1])
@pytest.mark.parametrize("is_linked", [False, True])
def test_the_data_say_whether_a_run_is_simulated(project, is_simulated, is_linked):
    namespace = run_cells(COUNT[:4])
    run, figure = namespace["run"], Figure((1, 1))
    Path("study").mkdir()
    run.link("recordings", "study")
    person = xr.Dataset({"responses": ("site", [1])}, attrs={"simulated": is_simulated})
    store.write_netcdf(person, Path("study/a.nc") if is_linked else run / "responses/a.nc")
    run.figure(figure, "map")
    run_cells(COUNT[4:], namespace)
    said = [figure.get_suptitle(), COUNTED.summary.values(), (COUNTED / "counts.csv").read_text()]
    assert ["simulated" in one for one in said] == [bool(is_simulated)] * 3


def test_a_summary_is_strict_json_and_stays_text_in_the_pages(project):
    run = run_cells(COUNT[:5])["run"]
    run.finish(rate=np.float32(0.5), undefined=np.nan, note="<b>")
    summary = json.loads((COUNTED / "summary.json").read_text())
    assert summary == {"rate": 0.5, "undefined": None, "note": "<b>"}
    for page in (Path("results/index.html"), COUNTED / "report.html"):
        assert "&lt;b&gt;" in page.read_text()
