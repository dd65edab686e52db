import pytest

from tests.editors.sample import SampleModel


@pytest.fixture(scope="session")
def endpoint():
    with SampleModel() as model:
        yield model


@pytest.fixture
def model(endpoint):
    yield endpoint
    endpoint.reset()
