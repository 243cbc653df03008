import pytest

from tests.cli.conftest import trainrec as trainrec
from tests.sync.department import Department


@pytest.fixture
def department(open_engine, tmp_path):
    return Department(open_engine(), tmp_path / "files")
