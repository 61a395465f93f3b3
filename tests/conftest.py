"""Fixtures of the end-to-end tests. scripts/test builds the project and then runs them."""

from pathlib import Path

import pytest

import harness

collect_ignore = ["bench", "programs"]


def pytest_sessionstart(session):
    if not hasattr(session.config, "workerinput"):  # once, not in each parallel worker
        harness.stage()


@pytest.fixture(scope="session")
def prefix():
    """Where the build tree was installed."""
    return harness.staged_prefix()


@pytest.fixture
def leaktrace(prefix, tmp_path):
    """The installed leaktrace, working in the test's own directory."""
    return harness.Leaktrace(prefix, tmp_path)


@pytest.fixture
def build(tmp_path):
    """Compiles a Path, or source text, into the test's directory: build(SOURCE, *FLAGS, name=, suffix=, compiler=)."""

    def compile_program(source, *flags, name=None, suffix=".c", compiler=None):
        path = source if isinstance(source, Path) else harness.source_file(source, suffix)
        return harness.compile_cached(path, tmp_path / (name or path.stem), flags, compiler)

    return compile_program
