"""Fixtures that open HTML reports in headless Chromium. A page must cause no error and ask for nothing."""

import shutil
from collections.abc import Callable, Iterator
from typing import Any

import pytest

import browser
from harness import Leaktrace, Word
from reporting import report
from traces import Trace


@pytest.fixture(scope="module")
def tab() -> Iterator[browser.Browser]:
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with browser.chromium(program) as opened:
        yield opened


@pytest.fixture
def show(tab: browser.Browser, leaktrace: Leaktrace) -> Iterator[Callable[..., browser.Browser]]:
    """Runs a command, or reports on traces, and opens the page. The text report is left in report.txt."""

    def run(*words: Any, options: tuple[Word, ...] = (), stdin: str = "", verb: str = "run",
            **view: Any) -> browser.Browser:
        options = ("--output", "report.html,report.txt", *options)
        if isinstance(words[0], Trace):
            report(leaktrace, *options, *words)
        else:
            leaktrace.run(*words, options=options, stdin=stdin, verb=verb)
        tab.open(leaktrace.directory / "report.html", **view)
        return tab

    yield run
    assert tab.problems() == []
