"""A look at a running process changes nothing that the process can see."""

import errno
import json
import os
import re
import selectors
import signal
import time
from pathlib import Path

import pytest

import harness
from service import faults_of_children, serving

BULK = 4 << 20
TRANSFERS = {"write": (BULK, 0), "writev": (BULK, 0), "sendmsg": (BULK, 0), "recv_all": (2, 0)}
TIMEOUTS = dict.fromkeys(["poll", "ppoll", "epoll_wait", "epoll_pwait", "raw_epoll_pwait", "select", "pselect", "sleep",
                          "usleep", "nanosleep", "nanosleep_in_place", "clock_nanosleep", "clock_nanosleep_until",
                          "thrd_sleep"], (0, 0))
TIMEOUTS |= dict.fromkeys(["sigtimedwait", "recv", "read", "accept"], (-1, errno.EAGAIN))
TIMEOUTS |= dict.fromkeys(["sem_timedwait", "futex"], (-1, errno.ETIMEDOUT))


def look(leaktrace, pid):
    result = leaktrace.tool("snapshot", "--copy", pid, "/dev/null")
    assert result.status == 0, result.stderr


def look_until_lines(leaktrace, service, count):
    """Looks all the while, so a timeout that began anew at each look would never end."""
    text, deadline = b"", time.monotonic() + harness.TIME_LIMIT
    with selectors.DefaultSelector() as selector:
        selector.register(service.process.stdout, selectors.EVENT_READ)
        while text.count(b"\n") < count:
            assert time.monotonic() < deadline, text
            look(leaktrace, service.pid)
            text += service.process.stdout.buffer.read1() if selector.select(0) else b""
    return text.decode()


def test_each_wait_returns_what_and_when_it_would_have(leaktrace, build):
    with serving(leaktrace, build(harness.SUBJECTS / "waits.c"), "1") as service:
        text = look_until_lines(leaktrace, service, len(TIMEOUTS)) + service.process.communicate()[0]
    rows = {name: tuple(map(int, rest)) for name, *rest in map(str.split, text.splitlines())}
    assert {name: row[:2] for name, row in rows.items()} == TIMEOUTS | TRANSFERS
    assert [name for name in TIMEOUTS if rows[name][2] < 990] == []


HANDLES_A_SIGNAL = """
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static void note(int signal) {}
int main(void) {
    signal(SIGUSR1, note);
    getchar();
    dprintf(1, "%d\\n", getpid());
    int result = poll(NULL, 0, 1000000);
    dprintf(1, "%d %d\\n", result, errno);
}
"""


def is_asleep(pid):
    return Path(f"/proc/{pid}/stat").read_text().split()[2] == "S"


@pytest.mark.parametrize("looks", [0, 2])
def test_the_programs_own_signal_still_ends_a_wait(leaktrace, build, looks):
    with serving(leaktrace, build(HANDLES_A_SIGNAL)) as service:
        for _ in range(looks):
            look(leaktrace, service.pid)
        harness.wait_until(lambda: is_asleep(service.pid))
        service.process.send_signal(signal.SIGUSR1)
        assert service.process.communicate()[0] == f"-1 {errno.EINTR}\n"


@pytest.fixture
def hoarder(leaktrace, build):
    with serving(leaktrace, build(harness.SUBJECTS / "hoarder.c")) as running:
        yield running


def test_a_copy_does_the_check_and_the_program_never_sees_it(leaktrace, hoarder):
    look(leaktrace, hoarder.pid)
    harness.wait_until(lambda: faults_of_children(hoarder.pid))
    assert hoarder.send("children") == "0"
    assert Path(f"/proc/{hoarder.pid}/task/{hoarder.pid}/children").read_text() == ""
    assert sorted(os.listdir(f"/proc/{hoarder.pid}/fd")) == ["0", "1", "2"]


def test_a_pointer_that_a_copy_lacks_makes_no_leak(leaktrace, hoarder):
    hoarder.send("hide 1")
    result = leaktrace.tool("check", "--copy", hoarder.pid)
    assert result.status == 0, result.stderr


def test_no_stop_does_not_wake_the_process(leaktrace, hoarder):
    hoarder.send("block 3")
    hoarder.process.send_signal(signal.SIGSTOP)
    os.waitpid(hoarder.process.pid, os.WUNTRACED)
    assert leaktrace.tool("snapshot", "--no-stop", hoarder.pid, "quiet.trace").status == 0
    assert re.findall(r"(?:Sig|Shd)Pnd:\s+(\w+)", Path(f"/proc/{hoarder.pid}/status").read_text()) == ["0" * 16] * 2
    result = leaktrace.tool("report", "quiet.trace")
    assert result.status == 125 and "3,145,728 bytes in 3 blocks from hold_block" in result.stderr


def test_no_copy_checks_the_process_itself(leaktrace, hoarder):
    assert "contradict each other" in leaktrace.tool("check", "--copy", "--no-copy", hoarder.pid).stderr
    assert leaktrace.tool("check", "--no-copy", hoarder.pid).status == 0
    assert hoarder.send("children") == "0" and faults_of_children(hoarder.pid) == 0


@pytest.mark.parametrize("room, is_copied", [(1, False), (100, True)])
def test_no_copy_is_made_near_the_cgroups_limit(leaktrace, build, unshared, tmp_path, room, is_copied):
    """The cgroup is a mock, in a mount namespace of the test's own."""
    script = f"""
        set -e
        mount -t tmpfs none /sys/fs/cgroup
        (cd /sys/fs/cgroup; mkdir memory
        echo {(50 + room) << 20} | tee memory.max >memory/memory.limit_in_bytes
        echo {70 << 20} | tee memory.current >memory/memory.usage_in_bytes
        echo inactive_file {20 << 20} >memory.stat; echo total_inactive_file {20 << 20} >memory/memory.stat)
        mkfifo commands answers
        LD_PRELOAD={leaktrace.library} LEAKTRACE_LIVE=1 {build(harness.SUBJECTS / "hoarder.c")} <commands >answers &
        exec 3>commands 4<answers
        echo block 8 >&3; read pid <&4
        {leaktrace.command} check --copy --output check.json $pid
        echo children >&3; read children <&4
        cut -d ' ' -f 11 /proc/$pid/stat
        exec 3>&-; wait"""
    result = leaktrace.native(*unshared, "sh", "-c", script)
    assert result.status == 0 and (int(result.stdout) > 0) == is_copied, result.stderr
    memory = json.loads((tmp_path / "check.json").read_text())["memory"]
    assert (memory["limit_bytes"], memory["available_bytes"]) == ((50 + room) << 20, room << 20)


SIGNALS_ITSELF_WHILE_STOPPED = """
#include <leaktrace.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/time.h>
#include <unistd.h>
_Thread_local volatile int handled;
volatile int spurious;
void *volatile kept;
static void note(int signal) { handled = 1; }
static void *wait_again_and_again(void *unused) {
    for (;;) {
        handled = 0;
        poll(NULL, 0, -1);
        spurious += !handled;
    }
}
int main(void) {
    sigset_t alarm = { { 1 << (SIGALRM - 1) } };
    signal(SIGALRM, note);
    kept = calloc(1, 100);
    for (int i = 0; i < 4; i++)
        pthread_create(&(pthread_t){ 0 }, NULL, wait_again_and_again, NULL);
    pthread_sigmask(SIG_BLOCK, &alarm, NULL);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 200 }, { 0, 200 } }, NULL);
    for (int i = 0; i < 30; i++)
        leaktrace_check();
    printf("%d\\n", spurious);
}
"""


def test_a_signal_for_the_process_ends_only_its_handlers_wait(leaktrace, build):
    assert leaktrace.run(build(SIGNALS_ITSELF_WHILE_STOPPED), options=["--live"]).stdout == "0\n"
