"""Fixtures of the end-to-end tests. scripts/test builds the project and then runs them."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness

pytest_plugins = ["pages", "tally"]
collect_ignore = ["bench", "packages", "subjects"]


def pytest_sessionstart(session):
    if not hasattr(session.config, "workerinput"):  # once, not in each parallel worker
        harness.stage()
        harness.stage_with_assertions()


@pytest.fixture(scope="session")
def prefix():
    """Where the build tree was installed, with the runtime's assertions on."""
    return harness.PREFIX_WITH_ASSERTIONS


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


@pytest.fixture
def leaky(build):
    """A program that loses 100 bytes, prints "ok", and ends with its argument or 0."""
    return build(harness.SUBJECTS / "leaky.c")


@pytest.fixture
def clean(build):
    """The same without the leak."""
    return build(harness.SUBJECTS / "leaky.c", "-DCLEAN", name="clean")


@pytest.fixture
def mishap(build):
    """A program that loses 100 bytes, and then does what its argument names: see subjects/mishap.c."""
    return build(harness.SUBJECTS / "mishap.c")


@pytest.fixture
def api(build):
    """A program that uses leaktrace.h in the way that its argument names: see subjects/api."""
    return build(*sorted(harness.SUBJECTS.glob("api/*.c")), name="api")


@pytest.fixture
def forgotten(build):
    """A program that forgets one resource of each kind."""
    return build(harness.SUBJECTS / "forgotten.c")


@pytest.fixture
def descriptors(build):
    """A program that opens and closes in the way that its argument names."""
    return build(harness.SUBJECTS / "descriptors.c")


@pytest.fixture
def lifetimes(build):
    """A program that makes mappings, threads or children, or crashes, as its argument says."""
    return build(harness.SUBJECTS / "lifetimes.c")


@pytest.fixture
def public():
    """A directory that other users can reach, for tests that need root to become one of them."""
    if os.geteuid() != 0:
        pytest.skip("only root can change user")
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        os.chmod(name, 0o755)
        yield Path(name)


@pytest.fixture(scope="session")
def unshared():
    """What goes before a command to give it mounts of its own."""
    command = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*command, "true"], check=False).returncode:
        pytest.skip("user namespaces are not available")
    return command
