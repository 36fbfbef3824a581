from pathlib import Path

from small_notebooks import COUNT, run_cells, write_notebook

CACHED = [*COUNT[:3], "run.cache.json('square', scale, lambda: scale**2)", *COUNT[3:]]


def squares():
    return sorted(int(file.read_text()) for file in Path("results/cache").glob("*/value.json"))


def test_only_what_no_result_or_live_run_uses_is_removed(command):
    write_notebook("count", CACHED)
    for arguments in ("-p scale 2", "-p scale 3", "-p scale 4 -p label other"):
        command(f"run count {arguments}")
    live = run_cells(CACHED[:4], scale=5)
    Path("results/cache/my-own").mkdir()
    assert "Would remove 1 entries" in command("clean --dry-run") and squares() == [4, 9, 16, 25]
    assert "Removed 1 entries" in command("clean") and squares() == [9, 16, 25]
    assert Path("results/cache/my-own").exists() and live["run"]
    assert "not a results folder" in command("clean texts", succeeds=False)


def test_a_sweep_that_is_named_keeps_the_shared_entries_that_it_uses(command):
    write_notebook("count", CACHED)
    command("run count -p scale 2")
    command("run count -p scale 2 -p inputs_dir results -p results_dir sweep")
    command("run count -p scale 3")
    command("clean results sweep")
    assert squares() == [4, 9]
