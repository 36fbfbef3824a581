import hashlib
import json
import os

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import sparse

from brainnb.store import Cache, fingerprint


def test_whatever_differs_has_another_fingerprint():
    array, table = xr.DataArray(np.zeros((2, 2)), dims=("a", "b")), pd.DataFrame({"a": [1], "b": 2})
    values = [
        array,
        array.assign_attrs(length_ms=25),
        array.assign_attrs(length_ms=20),
        array.rename(a="c"),
        array.T,
        array.astype(np.int64),
        array.assign_coords(x=("a", [1, 2])),
        array.assign_coords(x=("b", [1, 2])),
        array.to_dataset(name="one"),
        array.to_dataset(name="two"),
        table,
        table.set_axis([7]),
        table[["b", "a"]],
        sparse.eye_array(2),
        2 * sparse.eye_array(2),
        lambda x: x + 1,
        lambda x: x + 2,
    ]
    assert len(set(map(fingerprint, values))) == len(values)
    assert fingerprint(array) == fingerprint(array.copy(data=np.zeros((2, 2), order="F")))


def test_a_files_fingerprint_is_the_one_that_saved_networks_hold(tmp_path):
    (tmp_path / "a").write_bytes(b"word")
    text = json.dumps([1, [hashlib.sha256(b"word").hexdigest()]])
    assert fingerprint(tmp_path / "a") == hashlib.sha256(text.encode()).hexdigest()[:16]


def overwrite(file):
    file.write_text("y" * 10)
    os.utime(file, (1, 1))


@pytest.mark.parametrize(
    "damage",
    [
        lambda entry: (entry / "deep/b").unlink(),
        lambda entry: (entry / "deep/b").write_text("x"),
        lambda entry: overwrite(entry / "deep/b"),
        lambda entry: (entry / ".manifest.json").write_text("{"),
    ],
)
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_damaged_entry_is_built_again(tmp_path, damage, is_shared):
    built = []

    def build(folder):
        built.append(folder)
        (folder / "deep").mkdir()
        (folder / "deep/b").write_text("x" * 10)

    entry = Cache(tmp_path / "first").get("thing", 1, build)
    cache = Cache(tmp_path / ("second" if is_shared else "first"), tmp_path / "first")
    os.utime(entry / "deep/b", (0, 0))
    assert cache.get("thing", 1, build) == cache.find("thing", 1, build) == entry
    damage(entry)
    assert (cache.get("thing", 1, build) / "deep/b").read_text() == "x" * 10 and len(built) == 2


def test_other_code_is_another_entry():
    cache = Cache()
    assert [cache.json("n", 0, lambda: 1), cache.json("n", 0, lambda: 2)] == [1, 2]


def test_a_killed_build_finds_its_files_again():
    def build(folder):
        if not (folder / "checkpoint").exists():
            (folder / "checkpoint").touch()
            raise KeyboardInterrupt

    cache = Cache()
    with pytest.raises(KeyboardInterrupt):
        cache.get("long", 0, build)
    assert cache.find("long", 0, build) is None and cache.get("long", 0, build).exists()
