import os
from pathlib import Path

import pytest

# Compiling is most of these tests' time. Set here, so that subprocesses get it too.
os.environ.setdefault("JAX_DISABLE_MOST_OPTIMIZATIONS", "1")
os.environ.setdefault("REFEXP_WORKERS", "1")  # the tests themselves fill the cores
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        cache = os.environ.get("XDG_CACHE_HOME", "~/.cache")
        patch.setenv("HF_HOME", os.environ.get("HF_HOME", f"{cache}/huggingface"))  # keep downloads
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def _test_data(folder):
    root = os.environ.get("REFEXP_TEST_DATA")
    if not root:
        pytest.skip("REFEXP_TEST_DATA is not set")
    return Path(root) / folder


@pytest.fixture(scope="session")
def excerpts():
    """The folder of real dataset excerpts."""
    return _test_data("data")


@pytest.fixture(scope="session")
def reference():
    """The folder of weights, inputs and outputs of the authors' models."""
    return _test_data("reference")
