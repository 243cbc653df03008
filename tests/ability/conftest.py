import pytest
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """As in a refresh. On matrices this small, more threads only wait for one another."""
    with threadpool_limits(1):
        yield
