import pytest

from tests.cli.command import copy_fixture


@pytest.fixture
def median(tmp_path):
    return copy_fixture("median", tmp_path)
