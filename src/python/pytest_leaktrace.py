"""A pytest plugin that fails each test that leaks: leaktrace run -- python3 -m pytest --leaktrace

After each test, leaktrace looks for the blocks that were lost since the test before. If there are any, the test is
repeated, and fails only if it still loses some. Without --leaktrace the plugin does nothing.
"""

from __future__ import annotations

import gc
import os
import sys
import tempfile
from typing import TYPE_CHECKING, Any, NamedTuple

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable

# By enum python_tracking, of src/runtime/engine/python_heap.h.
TRACKED, UNKNOWN_BUILD, HAS_HOOKS = range(3)

ONLY_MALLOC = ("leaktrace: this interpreter's objects cannot be tracked, so only leaks of malloc and new are found; "
               "leaks of references need CPython 3.10 to 3.15, built with the GIL")


class Loss(NamedTuple):
    blocks: int  # below 0 if the check could not be made
    report: str


def compile_wiper() -> Callable[[int], None]:
    """Gives a function that clears the unused part of Python's stack, where old arguments would hide a leak."""
    names = " = ".join(f"local{number}" for number in range(200))
    scope: dict[str, Any] = {}
    exec(f"def wipe(depth):\n if depth: wipe(depth - 1)\n else: return\n {names} = None", scope)
    wipe: Callable[[int], None] = scope["wipe"]
    return wipe


class Runtime:
    """The calls into libleaktrace.so."""

    def __init__(self) -> None:
        import ctypes

        self.library = ctypes.PyDLL(None)
        if not hasattr(self.library, "leaktrace_pytest_begin"):
            raise pytest.UsageError("--leaktrace needs leaktrace's library: start pytest with `leaktrace run --`")
        self.library.leaktrace_pytest_check.restype = ctypes.c_long
        self.tracking: int = self.library.leaktrace_pytest_begin(ctypes.pythonapi.PyMem_Malloc)
        if self.tracking == HAS_HOOKS:
            raise pytest.UsageError("--leaktrace cannot track objects behind tracemalloc or debug hooks by itself; "
                                    "set PYTHONMALLOC=malloc")
        self.output = tempfile.TemporaryFile(buffering=0)
        self.wipe_stack = compile_wiper()

    def check(self) -> Loss:
        """What was lost since the last call."""
        gc.collect()
        self.wipe_stack(16)
        self.output.seek(0)
        self.output.truncate()
        errors = os.dup(2)
        try:
            os.dup2(self.output.fileno(), 2)
            blocks: int = self.library.leaktrace_pytest_check()
        finally:
            os.dup2(errors, 2)
            os.close(errors)
        self.output.seek(0)
        lines = self.output.read().decode(errors="replace").splitlines()
        return Loss(blocks, "\n".join(line for line in lines if not line.endswith("asked for a leak check")).strip())

    def forgive(self) -> None:
        """Keeps what the last check found out of the report at exit."""
        self.library.leaktrace_pytest_forgive()


def run_once(item: pytest.Item, following: pytest.Item | None) -> list[pytest.TestReport]:
    from _pytest.runner import runtestprotocol

    return runtestprotocol(item, log=False, nextitem=following)


def have_passed(reports: list[pytest.TestReport]) -> bool:
    return all(report.passed and not hasattr(report, "wasxfail") for report in reports)


class Checker:
    """Runs the tests, in the process that has them: under pytest-xdist, in each worker."""

    def __init__(self, runtime: Runtime, repeats: int) -> None:
        self.runtime = runtime
        self.repeats = repeats
        self.has_begun = False

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: pytest.Item, nextitem: pytest.Item | None) -> bool:
        if not self.has_begun:
            # What collection has lost is no test's, and is left for the report at exit.
            self.runtime.check()
            self.has_begun = True
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        restore = self.save_state(item)
        reports = run_once(item, nextitem)
        loss = self.runtime.check()
        if item.get_closest_marker("no_leak_check") or not have_passed(reports):
            self.runtime.forgive()
        elif loss.blocks:
            call = next((report for report in reports if report.when == "call"), reports[0])
            self.judge(item, nextitem, loss, restore, call)
        for report in reports:
            item.ihook.pytest_runtest_logreport(report=report)
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    @staticmethod
    def save_state(item: pytest.Item) -> Callable[[], object]:
        """Gives what prepares the test for another run. A doctest's globals are cleared after each."""
        doctest = getattr(item, "dtest", None)
        names = dict(doctest.globs) if doctest else {}
        return lambda: doctest and doctest.globs.update(names)

    def judge(self, item: pytest.Item, following: pytest.Item | None, loss: Loss, restore: Callable[[], object],
              report: pytest.TestReport) -> None:
        """Repeats a test that has lost something, and changes its report if the last run has too."""
        heading = "leaks"
        run, last_run = 1, self.repeats + 1 if loss.blocks > 0 else 1
        while run < last_run:
            run += 1
            self.runtime.forgive()
            restore()
            has_passed = have_passed(run_once(item, following))
            again = self.runtime.check()
            if not has_passed:
                heading = "leaks, and does not pass when it is repeated to rule out warm-up"
                break
            # A stale pointer may have hidden this run's leak, so one clean run does not outweigh several that leaked.
            if run == self.repeats + 1 > 2 and loss.blocks and not again.blocks:
                last_run += 1
            loss, heading = again, f"still leaks in run {run}"
        if not loss.blocks:
            report.user_properties.append(("leaktrace", "warm-up"))
            return
        heading = heading if loss.blocks > 0 else "could not be checked for leaks"
        report.outcome = "failed"
        report.longrepr = f"leaktrace: the test {heading}\n\n{loss.report}"


class Summary:
    """Says what was checked, in the process that has the terminal."""

    def __init__(self, tracking: int) -> None:
        self.tracking = tracking
        self.warmed_up: list[str] = []

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and dict(report.user_properties).get("leaktrace") == "warm-up":
            self.warmed_up.append(report.nodeid)

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self.tracking != TRACKED:
            terminalreporter.write_line(ONLY_MALLOC, yellow=True)
        for name in self.warmed_up:
            terminalreporter.write_line(f"leaktrace: warm-up, lost only at first: {name}")


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("leaktrace")
    group.addoption("--leaktrace", action="store_true", help="fail each test that leaks; needs `leaktrace run`")
    group.addoption("--leaktrace-repeats", type=int, default=2, metavar="N",
                    help="how often to repeat a test that loses memory, to rule out warm-up (default: 2)")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "no_leak_check: under --leaktrace, this test may leak")
    if not config.getoption("leaktrace"):
        return
    if sys.implementation.name != "cpython":
        raise pytest.UsageError("--leaktrace needs CPython")
    runtime = Runtime()
    config.add_cleanup(runtime.output.close)
    config.pluginmanager.register(Checker(runtime, max(config.getoption("leaktrace_repeats"), 0)), "leaktrace-checker")
    config.pluginmanager.register(Summary(runtime.tracking), "leaktrace-summary")
