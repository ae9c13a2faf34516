import pytest

from tests.consumer.catalog.frontend import Frontend


@pytest.fixture
def frontend():
    with Frontend() as frontend:
        yield frontend
