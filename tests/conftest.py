import os

import pytest
from threadpoolctl import threadpool_limits

from trainrec_state import Engine, Settings
from trainrec_state.numeric.compiled import always_compile

always_compile()  # Commands that the tests start choose for themselves, as a user's do.
pytest_plugins = ["tests.web.browsing"]


def pytest_collection_modifyitems(items):
    """Kafka's tests are long and mostly wait, so they start first and the rest fill in."""
    items.sort(
        key=lambda item: (item.path.name != "test_faults.py", "kafka" not in item.path.parts[-2:])
    )


@pytest.fixture(autouse=True)
def _no_settings_from_the_shell(monkeypatch):
    for name in list(os.environ):
        if name.startswith("TRAINREC_") and not name.startswith("TRAINREC_TEST_"):
            monkeypatch.delenv(name)


@pytest.fixture(autouse=True, scope="module")
def _one_thread():
    """As in a refresh. On matrices this small, more threads only wait for one another."""
    with threadpool_limits(1):
        yield


@pytest.fixture
def open_engine(tmp_path):
    """Opens an engine on a new folder, or on a named one again, and closes it after the test."""
    opened = []

    def open_engine(folder=None, *, read_only=False, **settings):
        state = tmp_path / (folder or f"state-{len(opened)}")
        opened.append(
            Engine(state, Settings(**settings) if settings else None, read_only=read_only)
        )
        return opened[-1]

    yield open_engine
    for engine in opened:
        engine.database.close()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _no_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _no_skips_in_ci((yield))


def _no_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"skipped in CI: {report.longrepr}"
    return report
