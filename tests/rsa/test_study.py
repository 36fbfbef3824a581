import os
import signal
import threading
import time

import numpy as np
import pytest
import xarray as xr
from oracle import (
    line_patches,
    random_layers,
    random_responses,
    words,
)

from brainnb import brain, rsa
from brainnb.brain import studies
from brainnb.store import Cache


def test_dask_with_a_killed_worker_and_a_job_array_equal_a_local_run(tmp_path):
    from distributed import LocalCluster

    random = np.random.default_rng(11)
    for n in range(8):
        studies.write_person(tmp_path / f"sub-{n}.nc", random_responses(random, 60, 200))
    people, models = brain.open_study(tmp_path), rsa.model_rdms(random_layers(random, 60))
    arguments, latencies = (models, line_patches(200)), {"latencies_ms": range(0, 40, 2)}
    local = rsa.fit_study(people, *arguments, **latencies)

    shared = Cache(tmp_path / ".array")
    for n in range(8):
        rsa.fit_study(brain.open_study(tmp_path, [n]), *arguments, cache=shared, **latencies)
    xr.testing.assert_equal(rsa.fit_study(people, *arguments, cache=shared, **latencies), local)
    assert len(list(shared.folders[0].glob("fit-*"))) == 8

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster:
        victim, killed = cluster.workers[0].pid, []

        def kill_when_busy():
            for _ in range(6000):
                if any(worker.processing for worker in list(cluster.scheduler.workers.values())):
                    killed.append(os.kill(victim, signal.SIGKILL))
                    return
                time.sleep(0.005)

        threading.Thread(target=kill_when_busy).start()
        remote = rsa.fit_study(people, *arguments, scheduler=cluster.scheduler_address, **latencies)
    assert killed
    xr.testing.assert_equal(remote, local)


def edited_in_place(person):
    person = person.load()
    person[0, 0] = 7
    return person


EDITS = {
    "rolled": lambda x: x.roll(stimulus=1),
    "shifted": lambda x: x.shift(time_ms=2, fill_value=0),
    "other values": lambda x: x.copy(data=x.values[::-1]),
    "one value": edited_in_place,
    "labels moved": lambda x: x.isel(stimulus=np.roll(range(8), 1)).assign_coords(
        stimulus=words(8)
    ),
    "times moved": lambda x: x.assign_coords(time_ms=x.time_ms - 10),
}


@pytest.mark.parametrize("edit", EDITS.values(), ids=EDITS)
@pytest.mark.parametrize("has_kernel", [False, True])
def test_the_cache_never_gives_an_old_fit_for_edited_responses(edit, has_kernel, tmp_path):
    random, cache = np.random.default_rng(0), Cache(tmp_path / ".cache")
    responses, rdms = random_responses(random, 8, 3), rsa.model_rdms(random_layers(random, 8))
    kernel = xr.DataArray(random.random((3, 3)), {"site": range(3), "channel": range(3)})
    data = (responses.rename(site="channel"), kernel) if has_kernel else (responses,)
    studies.write_person(tmp_path / "ann.nc", *data)

    def fit(change, cache):
        people = {"ann": change(brain.open_study(tmp_path)["ann"])}
        return rsa.fit_study(people, rdms, line_patches(3), latencies_ms=[0], cache=cache)

    first = fit(lambda x: x, cache)
    assert fit(lambda x: x, cache).equals(first) and len(list(tmp_path.glob(".cache/fit-*"))) == 1
    assert fit(edit, cache).equals(fit(edit, None)) and not fit(edit, cache).equals(first)


def test_sites_in_another_order_are_matched_by_name():
    random = np.random.default_rng(1)
    ann, rdms = random_responses(random, 8), rsa.model_rdms(random_layers(random, 8))
    people = {"ann": ann, "bob": ann.isel(site=random.permutation(9))}
    rho = rsa.fit_study(people, rdms, line_patches(9), latencies_ms=[0])
    np.testing.assert_array_equal(rho[0], rho[1])
    np.testing.assert_array_equal(*rsa.study_rdms(people, line_patches(9)[[0]], [0], rdms))
