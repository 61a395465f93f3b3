"""The command without the system calls that Linux 4.18 lacks. strace makes them fail."""

import os
import signal
from pathlib import Path

import pytest

import harness


@pytest.fixture(autouse=True)
def can_trace(leaktrace):
    if harness.EMULATION or leaktrace.native("strace", "true").status:
        pytest.skip("ptrace is not allowed here")


def without(call):
    return ["strace", "-f", "-o", "calls", "-e", f"trace={call}", "-e", f"inject={call}:error=ENOSYS"]


# Its child dies without a trace, and is left as a zombie.
UNREAPED = """
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>
int main(void) { siginfo_t child; if (!fork()) raise(SIGKILL); return waitid(P_ALL, 0, &child, WEXITED | WNOWAIT); }
"""


def test_an_ended_process_is_recognised_without_pidfd_open(leaktrace, build, tmp_path):
    program = build(UNREAPED)
    expected = leaktrace.tool("run", "--fail-on", "killed", program)
    result = leaktrace.native(*without("pidfd_open"), leaktrace.command, "run", "--fail-on", "killed", program)
    assert "INJECTED" in (tmp_path / "calls").read_text()
    assert result.status == expected.status == 125 and "still run" not in result.stderr


def test_a_killed_run_tidies_up_without_close_range(leaktrace, tmp_path):
    command = [*without("close_range"), leaktrace.command, "run", "sh", "-c", "echo $PPID $LEAKTRACE_RUN; read line"]
    with harness.started(command, tmp_path) as process:
        pid, directory = process.stdout.readline().split()
        assert Path(f"/proc/{pid}/exe").resolve() == leaktrace.command.resolve() and Path(directory).is_dir()
        os.kill(int(pid), signal.SIGKILL)
        harness.wait_until(lambda: not Path(directory).exists())
        process.communicate()
    assert "INJECTED" in (tmp_path / "calls").read_text()
