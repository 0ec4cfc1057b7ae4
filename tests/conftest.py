import os
from pathlib import Path

import pytest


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
