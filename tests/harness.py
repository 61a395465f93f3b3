"""What the end-to-end tests share: compiling small programs, and running them natively or under leaktrace."""

import contextlib
import functools
import hashlib
import json
import os
import platform
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("BUILD_DIR") or ROOT / "build").resolve()
PREFIX_WITH_ASSERTIONS = BUILD / "stage-assertions"
SUBJECTS = ROOT / "tests/subjects"
SEARCH_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
COMPILER_FLAGS = ("-O2", "-g", "-fomit-frame-pointer", "-pthread", "-w")
COMPILERS = {".c": os.environ.get("TEST_CC", "cc"), ".cpp": os.environ.get("TEST_CXX", "c++")}
EMULATION = {name: os.environ[name] for name in ["QEMU_LD_PREFIX"] if name in os.environ}  # see scripts/test-arm64
# scripts/test-glibcs has the programs linked against another glibc than the system's.
OTHER_GLIBC = {"GCONV_PATH": os.environ["TEST_GCONV_PATH"]} if "TEST_GLIBC" in os.environ else {}
GLIBC = tuple(map(int, (os.environ.get("TEST_GLIBC") or platform.libc_ver()[1]).split(".")[:2]))
TIME_LIMIT = 120.0

Word = str | Path
Environment = Mapping[str, Word]
Report = dict[str, Any]


@dataclass
class Result:
    """How a command ended. A negative status is the signal that killed it."""

    status: int
    stdout: str
    stderr: str
    reports: list[Report] = field(default_factory=list)

    @property
    def report(self) -> Report:
        """The JSON report, where there must be exactly one."""
        assert len(self.reports) == 1, f"{len(self.reports)} reports; status {self.status}\n{self.stderr}"
        return self.reports[0]

    def total(self, kind: str) -> tuple[int, int]:
        """Blocks and bytes of one kind, over all reports."""
        totals = [report["totals"][kind] for report in self.reports]
        return sum(total["blocks"] for total in totals), sum(total["bytes"] for total in totals)

    def processes(self, name: str) -> list[Report]:
        """The report's entries for the processes whose executable has this name."""
        return [process for process in self.report["processes"] if Path(process["executable"]).name == name]


def functions(stack: Sequence[Report]) -> list[str]:
    return [frame.get("function") or "" for frame in stack]


@contextlib.contextmanager
def started(command: Sequence[Word], directory: Path, env: Environment | None = None,
            **streams: Any) -> Iterator["subprocess.Popen[str]"]:
    """Starts a command with a bare environment in a session of its own, and ends whatever is left of it."""
    variables = {"PATH": SEARCH_PATH, "LC_ALL": "C"} | EMULATION | OTHER_GLIBC
    variables |= {name: str(value) for name, value in (env or {}).items()}
    pipes: dict[str, Any] = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE) | streams
    with subprocess.Popen([str(word) for word in command], cwd=directory, env=variables, text=True,
                          errors="replace", start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def execute(command: Sequence[Word], directory: Path, env: Environment | None = None, stdin: str = "",
            seconds: float = TIME_LIMIT) -> Result:
    """Runs a command to its end; raises subprocess.TimeoutExpired if it hangs."""
    with started(command, directory, env) as process:
        stdout, stderr = process.communicate(stdin, timeout=seconds)
        return Result(process.returncode, stdout, stderr)


def wait_until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + TIME_LIMIT
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


@functools.cache
def compiler_identity(compiler: str) -> bytes:
    """What a program depends on besides its own source and flags."""
    headers = sorted([*ROOT.glob("include/*.h"), *ROOT.glob("tests/**/*.h")])
    wrappers = [Path(compiler)] if OTHER_GLIBC and os.path.isabs(compiler) else []
    version = subprocess.check_output([compiler, "--version"])
    return version + b"".join(path.read_bytes() for path in headers + wrappers)


def compile_cached(source: Path, output: Path, flags: Sequence[Word] = (), compiler: str | None = None) -> Path:
    """Compiles a file, and any other Path among the flags, in the output's directory, unless that was done before."""
    compiler = compiler or COMPILERS[source.suffix]
    command = [compiler, *COMPILER_FLAGS, f"-I{ROOT / 'include'}", str(source), *map(str, flags)]
    inputs = b"".join(word.read_bytes() for word in (source, *flags) if isinstance(word, Path) and word.is_file())
    key = hashlib.sha256(compiler_identity(compiler) + inputs + "\0".join(command).encode())
    cached = BUILD / "test-cache" / key.hexdigest()
    if cached.exists():
        shutil.copy(cached, output)
        return output
    subprocess.run([*command, "-o", output.name], cwd=output.parent, check=True)
    publish(cached, output.read_bytes(), 0o755)
    return output


def publish(path: Path, content: bytes, mode: int) -> None:
    """Writes a file so that tests running in parallel never see half of it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as file:
        file.write(content)
    os.chmod(file.name, mode)
    os.replace(file.name, path)


def source_file(text: str, suffix: str) -> Path:
    """Keeps source text under a name that depends on it alone, so that debug information stays valid."""
    path = BUILD / "test-cache" / hashlib.sha256(text.encode()).hexdigest() / f"program{suffix}"
    if not path.exists():
        publish(path, text.encode(), 0o644)
    return path


def stage() -> None:
    """Installs the build tree under itself, so that the tests see what users get."""
    shutil.rmtree(BUILD / "stage", ignore_errors=True)
    subprocess.run(["meson", "install", "-C", BUILD, "--no-rebuild", "--quiet", "--destdir", BUILD / "stage"],
                   check=True)


def stage_with_assertions() -> None:
    """Copies the staged installation, and gives the copy the library that checks its own invariants."""
    shutil.rmtree(PREFIX_WITH_ASSERTIONS, ignore_errors=True)
    shutil.copytree(staged_prefix(), PREFIX_WITH_ASSERTIONS, symlinks=True)
    shutil.copy(BUILD / "tests/libleaktrace.so", Leaktrace(PREFIX_WITH_ASSERTIONS, BUILD).library)


def staged_prefix() -> Path:
    options = json.loads((BUILD / "meson-info/intro-buildoptions.json").read_text())
    prefix: str = next(option["value"] for option in options if option["name"] == "prefix")
    return BUILD / "stage" / prefix.lstrip("/")


def unit_tests() -> list[dict[str, Any]]:
    """Meson's description of each."""
    tests: list[dict[str, Any]] = json.loads((BUILD / "meson-info/intro-tests.json").read_text())
    return tests


@dataclass
class Leaktrace:
    """An installed leaktrace, used from one working directory."""

    prefix: Path
    directory: Path
    seconds: float = TIME_LIMIT

    @property
    def command(self) -> Path:
        return self.prefix / "bin/leaktrace"

    @property
    def library(self) -> Path:
        return next(self.prefix.glob("lib*/**/libleaktrace.so"))

    def native(self, *command: Word, env: Environment | None = None, stdin: str = "") -> Result:
        return execute(command, self.directory, env, stdin, self.seconds)

    def tool(self, *arguments: Word, env: Environment | None = None, stdin: str = "") -> Result:
        """`leaktrace ARGUMENTS`, as given."""
        return self.native(self.command, *arguments, env=env, stdin=stdin)

    def run(self, *command: Word, options: Sequence[Word] = (), env: Environment | None = None,
            stdin: str = "", verb: str = "run") -> Result:
        """`leaktrace VERB OPTIONS -- COMMAND`, with its JSON report."""
        with tempfile.TemporaryDirectory() as reports:
            result = self.tool(verb, "--output", f"{reports}/out.json", *options, "--", *command, env=env, stdin=stdin)
            return with_reports(result, Path(reports))

    def preload(self, *command: Word, env: Environment | None = None, stdin: str = "") -> Result:
        """The command under LD_PRELOAD, with each process's JSON report."""
        with tempfile.TemporaryDirectory() as reports:
            variables: dict[str, Word] = {"LD_PRELOAD": self.library, "LEAKTRACE_OUTPUT": f"{reports}/out.%p.json"}
            return with_reports(self.native(*command, env=variables | dict(env or {}), stdin=stdin), Path(reports))


def with_reports(result: Result, directory: Path) -> Result:
    result.reports = [json.loads(path.read_text()) for path in sorted(directory.glob("*.json"))]
    return result
