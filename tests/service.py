"""Runs subjects/server.c in the background, for the tests that look at a process while it lives."""

import contextlib
import json
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import harness

SOURCE = harness.SUBJECTS / "server.c"


def line_of(text: str) -> int:
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if text in line)


def plain(text: str) -> str:
    """Without the directories of source files, and with every path of `why` on one line."""
    return re.sub(r"\n +→", " →", re.sub(r"[^\s(]*/(server\.c)", r"\1", text))


def live_files(pid: int) -> list[Path]:
    return [path for directory in ("/dev/shm", "/tmp") for path in Path(directory).glob(f"leaktrace.{pid}.*.live")]


def faults_of_children(pid: str) -> int:
    """Above 0 once the process has reaped a copy of itself."""
    return int(Path(f"/proc/{pid}/stat").read_text().split()[10])


@dataclass
class Service:
    process: "subprocess.Popen[str]"
    pids: list[int]

    @property
    def pid(self) -> str:
        """Of the process that takes the commands."""
        return str(self.pids[-1])

    def send(self, command: str) -> str:
        assert self.process.stdin and self.process.stdout
        print(command, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().strip()

    def fork(self) -> None:
        self.pids.append(int(self.send("fork")))

    def finish(self) -> int:
        self.process.communicate(timeout=harness.TIME_LIMIT)
        return self.process.returncode


@contextlib.contextmanager
def serving(leaktrace: harness.Leaktrace, *command: harness.Word, env: harness.Environment | None = None,
            **streams: Any) -> Iterator[Service]:
    """Starts the server under the preload with LIVE=1, and removes what it leaves when it is killed."""
    variables: dict[str, harness.Word] = {"LD_PRELOAD": leaktrace.library, "LEAKTRACE_LIVE": "1"}
    pids: list[int] = []
    try:
        with harness.started(command, leaktrace.directory, variables | dict(env or {}), **streams) as process:
            service = Service(process, pids)
            pids.append(int(service.send("hello")))
            yield service
    finally:
        for pid in pids:
            for path in live_files(pid):
                path.unlink(missing_ok=True)


def answer(leaktrace: harness.Leaktrace, *words: harness.Word) -> harness.Report:
    """What a command that must succeed prints with --json."""
    result = leaktrace.tool(*words, "--json")
    assert result.status == 0, result.stderr
    report: harness.Report = json.loads(result.stdout)
    return report


def snapshot(leaktrace: harness.Leaktrace, pid: str, *flags: str) -> str:
    """Returns the file's name."""
    result = leaktrace.tool("snapshot", pid, *flags)
    assert result.status == 0, result.stderr
    return result.stdout.strip()
