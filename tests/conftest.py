import os
from pathlib import Path

import pytest
from hypothesis import settings

from brainnb import hmm, models, results, speech

pytest_plugins = ["small_notebooks"]

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The notebooks take one worker as long as all the rest takes another, so they start first."""
    items.sort(key=lambda item: item.path.name != "test_notebooks.py")


@pytest.fixture(scope="session")
def data():
    folder = os.environ.get("BRAINNB_TEST_DATA")
    if not folder:
        pytest.skip("BRAINNB_TEST_DATA does not name the folder of real test data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def workdir(tmp_path_factory):
    """Where the notebooks run. Other tests share its cache."""
    return tmp_path_factory.mktemp("work")


@pytest.fixture(scope="session")
def cache(workdir):
    return results.Cache(workdir / "results" / "cache")


@pytest.fixture(scope="session")
def split(cache):
    return hmm.align_split(speech.read_split("sample", n_utterances=130), cache)


@pytest.fixture(scope="session")
def network(split, cache):
    return models.train(
        [96, 96, 24], hmm.monophone_states(), split, "modern", n_epochs=8, cache=cache
    )
