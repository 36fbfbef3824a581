import contextlib
import os
import signal
import subprocess
import time
from pathlib import Path

import psutil
import pytest
from command import BRAINNB
from small_notebooks import COUNT, write_notebook

from brainnb import jobs, results

MB = 10**6
VERSION_2 = {
    "proc/self/cgroup": "0::/slurm/job_7/step_0\n",
    "sys/fs/cgroup/slurm/job_7/step_0/memory.max": "max\n",
    "sys/fs/cgroup/slurm/job_7/memory.max": f"{90 * MB}\n",
    "sys/fs/cgroup/slurm/job_7/memory.current": f"{80 * MB}\n",
    "sys/fs/cgroup/slurm/job_7/memory.stat": f"anon {50 * MB}\ninactive_file {30 * MB}\n",
}
# A container sees its own group at the root, whatever the name on the host.
VERSION_1 = {
    "proc/self/cgroup": "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n",
    "sys/fs/cgroup/memory/memory.limit_in_bytes": f"{90 * MB}\n",
    "sys/fs/cgroup/memory/memory.usage_in_bytes": f"{80 * MB}\n",
    "sys/fs/cgroup/memory/memory.stat": f"inactive_file 0\ntotal_inactive_file {30 * MB}\n",
}


@pytest.mark.parametrize("files", [VERSION_1, VERSION_2])
def test_a_control_groups_limit_counts(tmp_path, files):
    assert jobs.free_bytes(tmp_path) > 40 * MB
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert jobs.free_bytes(tmp_path) == 40 * MB


@pytest.mark.parametrize("limits", [{"MEM_PER_NODE": 2}, {"MEM_PER_CPU": 1, "CPUS_ON_NODE": 2}])
def test_slurms_limit_counts(monkeypatch, limits):
    jobs.require_memory(10 * MB, "This", "")
    for name, value in limits.items():
        monkeypatch.setenv(f"SLURM_{name}", str(value))
    with pytest.raises(MemoryError):
        jobs.require_memory(10 * MB, "This", "")
    assert jobs.n_workers(MB) == 1


WORK = """import ctypes, os, time
from brainnb import jobs

def work(holds_the_lock):
    open("started", "w").write(os.environ["GOMP_SPINCOUNT"])
    ctypes.PyDLL(None).sleep(600) if holds_the_lock else time.sleep(600)
"""


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


@pytest.mark.parametrize(
    ("call", "stop"),
    [
        ("jobs.on_processes(work, [False, False])", signal.SIGINT),
        ("jobs.on_processes(work, [False, False])", signal.SIGKILL),
        ("jobs.in_quiet_process(work, True)", signal.SIGKILL),
    ],
)
def test_a_stopped_run_says_one_line_and_leaves_no_worker(project, call, stop):
    write_notebook("count", [*COUNT[:3], WORK + call, *COUNT[3:]])
    environment = os.environ | {"BRAINNB_THREADS": "2", "TQDM_DISABLE": "1"}
    environment.pop("GOMP_SPINCOUNT", None)
    with open("errors", "w") as errors:
        job = psutil.Popen(
            [*BRAINNB, "run", "count"],
            env=environment,
            stderr=errors,
            stdout=subprocess.DEVNULL,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    while not Path("started").exists():
        assert job.poll() is None, Path("errors").read_text()
        time.sleep(0.1)
    family = job.children(recursive=True)
    os.killpg(job.pid, stop)
    status = job.wait(60)
    for _ in range(300):
        if not (left := list(filter(is_alive, family))):
            break
        time.sleep(0.1)
    for process in left:
        process.kill()
    assert len(family) >= 2 and not left
    assert Path("started").read_text() == "2000" and not results.Result("results/count").exists()
    if stop == signal.SIGINT:
        message = "brainnb: stopped. The same command goes on from here.\n"
        assert (status, Path("errors").read_text()) == (130, message)


def test_a_dask_worker_trains_with_all_its_cores():
    import torch
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "dashboard_address": None, "env": {"BRAINNB_THREADS": "3"}}
    with LocalCluster(n_workers=1, threads_per_worker=1, **options) as cluster:
        found = jobs.on_cluster(
            lambda _: torch.get_num_threads(), [0], scheduler=cluster.scheduler_address
        )
    assert found == [3]


def test_jobs_side_by_side_run_in_other_processes_and_keep_their_order(monkeypatch):
    monkeypatch.setenv("BRAINNB_THREADS", "2")
    monkeypatch.setattr(jobs, "free_bytes", lambda: 1e11)
    found = jobs.on_cluster(lambda n: (n, os.getpid()), [3, 4, 5], side_by_side=True)
    assert [n for n, _ in found] == [3, 4, 5] and os.getpid() not in dict(found).values()
