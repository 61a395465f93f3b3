"""Whatever a process is doing, it goes on as it would have, even if the command is killed."""

import os
import signal
import time
from pathlib import Path

import pytest

from attaching import NEEDS_ATTACH, SUBJECTS, refusal, running, succeed, waiting_call

pytestmark = NEEDS_ATTACH

WAITS = [
    "read(0, &byte, 1)", "recv(pair[0], &byte, 1, 0)", "nanosleep(&long_time, 0)", "poll(0, 0, 1000000)", "pause()",
    "select(0, 0, 0, 0, &(struct timeval){ 1000 })", "sigsuspend(&none)", "sigtimedwait(&none, 0, &long_time)",
    "epoll_wait(poller, &event, 1, 1000000)", "epoll_pwait(poller, &event, 1, -1, &none)",
    "sem_timedwait(&never, &(struct timespec){ 1L << 32 })",
]


@pytest.fixture
def busy(build):
    build(SUBJECTS / "plugin.c", "-shared", "-fPIC", "-DNAME=first", "-DROOM=8", name="plugin.so")
    return build(SUBJECTS / "busy.c", "-Wl,--no-as-needed", "-lm")


def attach_and_detach(leaktrace, service, rounds=1):
    for _ in range(rounds):
        assert "attached to process" in succeed(leaktrace, "attach", "--timeout", "100", service.pid)
        assert "detached from process" in succeed(leaktrace, "detach", "--timeout", "100", service.pid)


def assert_is_intact(service):
    service.process.terminate()
    assert service.process.communicate() == ("intact\n", "")


@pytest.mark.parametrize("work", ["compute", "allocate", "threads"])
@pytest.mark.parametrize("rounds", [5, pytest.param(200, marks=pytest.mark.thorough)])
def test_a_busy_process(leaktrace, busy, work, rounds):
    with running(leaktrace, busy, work, greets=True) as service:
        attach_and_detach(leaktrace, service, rounds)
        assert_is_intact(service)


@pytest.mark.parametrize("call", WAITS)
def test_a_wait_goes_on_until_the_program_gets_a_signal(leaktrace, build, call):
    with running(leaktrace, build(SUBJECTS / "blocked.c", f"-DWAIT={call}"), greets=True) as service:
        waiting_call(service.pid)
        attach_and_detach(leaktrace, service, 2)
        waiting_call(service.pid)
        assert service.process.poll() is None
        service.process.send_signal(signal.SIGUSR1)
        assert service.process.stdout.readline() == "-1 EINTR\n"


@pytest.mark.parametrize("call", WAITS)
def test_a_signal_during_the_attach_ends_the_wait(leaktrace, build, call):
    allocator = build(SUBJECTS / "allocator.c", "-shared", "-fPIC", name="allocator.so")
    program = build(SUBJECTS / "blocked.c", f"-DWAIT={call}")
    with running(leaktrace, program, greets=True, env={"LD_PRELOAD": allocator}) as service:
        waiting_call(service.pid)
        leaktrace.tool("attach", service.pid)
        service.process.wait(leaktrace.seconds)
        assert service.process.stdout.readline() == "-1 EINTR\n"


@pytest.mark.skipif(not Path("/proc/self/sched").exists(), reason="the kernel has no scheduler statistics")
def test_the_timeout_of_epoll_does_not_begin_anew(leaktrace, build):
    program = build(SUBJECTS / "blocked.c", "-DWAIT=epoll_wait(poller, &event, 1, 1000000)")
    began = time.monotonic()
    with running(leaktrace, program, greets=True) as service:
        assert waiting_call(service.pid)[4] == 1000000
        time.sleep(0.5)
        succeed(leaktrace, "attach", service.pid)
        taken_off = 1000000 - waiting_call(service.pid)[4]
        # The scheduler's clock leaves out the time that a hypervisor takes.
        assert 100 < taken_off <= (time.monotonic() - began) * 1000


def test_a_write_is_not_cut_short(leaktrace, busy):
    with running(leaktrace, busy, "write", greets=True) as service:
        waiting_call(service.pid)
        assert "a stop would cut short" in refusal(leaktrace, "attach", "--timeout", "1", service.pid)
        assert service.process.stdout.read().endswith(".intact\n")


def kill_points(leaktrace, busy, call):
    """How often the command makes a system call when it attaches."""
    with running(leaktrace, busy, "compute", greets=True) as service:
        leaktrace.native("strace", "-f", "-o", "calls", "-e", f"trace={call}", leaktrace.command, "attach", service.pid)
    return (leaktrace.directory / "calls").read_text().count(f" {call}(")


@pytest.mark.parametrize("call", ["ptrace", "pwrite64"])
@pytest.mark.parametrize("points", [8, pytest.param(1000, marks=pytest.mark.thorough)])
def test_the_command_may_be_killed_at_any_point(leaktrace, busy, call, points):
    count = kill_points(leaktrace, busy, call)
    killed = 0
    for point in sorted({*range(1, 7), *range(1, count, max(count // points, 1)), *range(count - 3, count + 1)}):
        with running(leaktrace, busy, "compute", greets=True) as service:
            descriptors = os.listdir(f"/proc/{service.pid}/fd")
            result = leaktrace.native("strace", "-f", "-o", "calls", "-e", f"inject={call}:signal=KILL:when={point}",
                                      leaktrace.command, "attach", service.pid)
            killed += "was killed" in result.stderr
            succeed(leaktrace, "attach", service.pid)
            assert "detached from process" in succeed(leaktrace, "detach", service.pid)
            assert os.listdir(f"/proc/{service.pid}/fd") == descriptors
            assert_is_intact(service)
    assert killed >= 6


@pytest.mark.parametrize("call", ["nanosleep(&long_time, 0)", "epoll_wait(poller, &event, 1, 1000000)"])
def test_a_wait_goes_on_after_the_command_was_killed(leaktrace, build, call):
    with running(leaktrace, build(SUBJECTS / "blocked.c", f"-DWAIT={call}"), greets=True) as service:
        waiting_call(service.pid)
        result = leaktrace.native("strace", "-f", "-o", "calls", "-e", "inject=ptrace:signal=KILL:when=60",
                                  leaktrace.command, "attach", service.pid)
        assert "was killed" in result.stderr
        succeed(leaktrace, "attach", service.pid)
        waiting_call(service.pid)
        service.process.terminate()
        assert service.process.communicate() == ("", "")
