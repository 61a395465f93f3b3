"""A pytest plugin that accounts for every test that does not run.

A skip that allowed_skips.py does not list is a failure, and the tests that are left out of the run are counted.
"""

from __future__ import annotations  # pytest 6 does not export its types

from collections import Counter
from collections.abc import Generator
from typing import Any

import pytest

from allowed_skips import is_allowed

# The markers that leave a test out, and how the summary names them.
LEFT_OUT = {"skip_line": "by the `// skip:` lines of cases", "thorough": "that need --thorough"}
counts: dict[str, int] = {}


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--thorough", action="store_true", help="also run the tests that take minutes")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "thorough: takes too long for every run; needs --thorough")
    config.addinivalue_line("markers", "skip_line: a case whose header says that this way of running it makes no sense")


@pytest.hookimpl(trylast=True)  # after -k, so that only tests that were asked for count
def pytest_collection_modifyitems(config: pytest.Config, items: list[pytest.Item]) -> None:
    markers = [name for name in LEFT_OUT if name != "thorough" or not config.getoption("thorough")]
    causes = [next((name for name in markers if item.get_closest_marker(name)), None) for item in items]
    items[:] = [item for item, cause in zip(items, causes) if not cause]
    counts.update(Counter(filter(None, causes)))
    if hasattr(config, "workeroutput"):
        config.workeroutput["left_out"] = counts


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node: Any) -> None:
    """In a parallel run only the workers collect, and each collects everything."""
    counts.update(getattr(node, "workeroutput", {}).get("left_out", {}))


def fail_unless_allowed(report: Any) -> None:
    if not report.skipped:
        return
    # An expected failure is a skip by another name.
    message = vars(report).pop("wasxfail") if not isinstance(report.longrepr, tuple) else report.longrepr[2]
    message = message.removeprefix("Skipped: ")
    if not isinstance(report.longrepr, tuple) or not is_allowed(report.nodeid, message):
        report.outcome = "failed"
        report.longrepr = f"skipped ({message}), which tests/allowed_skips.py does not allow on this machine"


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    fail_unless_allowed((yield).get_result())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, Any, None]:
    fail_unless_allowed((yield).get_result())


def pytest_terminal_summary(terminalreporter: Any) -> None:
    if counts:
        parts = [f"{counts[name]} {words}" for name, words in LEFT_OUT.items() if name in counts]
        terminalreporter.write_line(f"left out: {', '.join(parts)}")
