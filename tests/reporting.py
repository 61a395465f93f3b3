"""Runs `leaktrace report` on traces that were written by hand."""

import shutil

from harness import Environment, Leaktrace, Result, Word, with_reports
from traces import Trace


def report(leaktrace: Leaktrace, *arguments: Trace | Word, env: Environment | None = None) -> Result:
    """Each Trace among the arguments is saved and replaced by its path. The result has the JSON report."""
    directory = leaktrace.directory / "report"
    shutil.rmtree(directory, ignore_errors=True)
    directory.mkdir()
    words = [word.save(directory / f"{index}.trace") if isinstance(word, Trace) else word
             for index, word in enumerate(arguments)]
    return with_reports(leaktrace.tool("report", "--output", directory / "out.json", *words, env=env), directory)


def last_line(result: Result) -> str:
    return result.stderr.splitlines()[-1]


def assert_refused(result: Result, *phrases: str) -> None:
    """One line that has every phrase, nothing else, and status 125."""
    assert (result.status, result.stdout) == (125, ""), result.stderr
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert result.stderr.startswith("leaktrace: ")
    for phrase in phrases:
        assert phrase in result.stderr
