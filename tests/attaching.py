"""Starts programs without the preload, attaches to them, and reads their profiles."""

import contextlib
import json
import os
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import pytest

import harness
from service import Service, live_files

SUBJECTS = harness.SUBJECTS / "attach"


def can_trace() -> bool:
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    return not scope.exists() or int(scope.read_text()) < (3 if os.geteuid() == 0 else 2)


NEEDS_ATTACH = [
    pytest.mark.skipif(os.uname().machine != "x86_64" or bool(harness.EMULATION), reason="attach needs x86-64"),
    pytest.mark.skipif(not can_trace(), reason="ptrace is not allowed here"),
]


@contextlib.contextmanager
def running(leaktrace: harness.Leaktrace, *command: harness.Word, greets: bool = False,
            env: harness.Environment | None = None) -> Iterator[Service]:
    """The program prints its pid: by itself if it `greets`, and else when it is sent "hello"."""
    pids: list[int] = []
    try:
        with harness.started(command, leaktrace.directory, env) as process:
            service = Service(process, pids)
            assert process.stdout
            pids.append(int(process.stdout.readline() if greets else service.send("hello")))
            yield service
    finally:
        for pid in pids:
            for path in live_files(pid):
                path.unlink(missing_ok=True)


def succeed(leaktrace: harness.Leaktrace, *arguments: harness.Word) -> str:
    result = leaktrace.tool(*arguments)
    assert result.status == 0, result.stderr
    return result.stderr


def refusal(leaktrace: harness.Leaktrace, *arguments: harness.Word) -> str:
    result = leaktrace.tool(*arguments)
    assert result.status == 125, result.stderr
    return result.stderr


def live_blocks(leaktrace: harness.Leaktrace, pid: harness.Word) -> dict[str, int]:
    """By the function that allocated them, from a snapshot, which is exact."""
    succeed(leaktrace, "snapshot", pid, "now.trace")
    if not (leaktrace.directory / "empty.trace").exists():
        succeed(leaktrace, "run", "--profile", "--output", "empty.trace", "--", "true")
    result = leaktrace.tool("diff", "--json", "--detail", "all", "empty.trace", "now.trace")
    assert result.status == 0, result.stderr
    blocks: Counter[str] = Counter()
    for context in json.loads(result.stdout)["contexts"]:
        blocks[context["stack"][0]["function"]] += context["blocks_after"]
    return dict(+blocks)


def waiting_call(pid: harness.Word) -> list[int]:
    """The number and the arguments of the system call that the process is blocked in, once it is."""
    words: list[str] = []

    def is_blocked() -> bool:
        words[:] = Path(f"/proc/{pid}/syscall").read_text().split()
        return len(words) > 3 and "State:\tS" in Path(f"/proc/{pid}/status").read_text()

    harness.wait_until(is_blocked)
    return [int(word, 0) for word in words]
