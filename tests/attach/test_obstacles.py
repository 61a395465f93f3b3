"""Other users, containers and seccomp filters, and the processes that cannot be attached to."""

import os
import re
import shutil
import signal
from pathlib import Path

import pytest

import harness
from attaching import NEEDS_ATTACH, SUBJECTS, live_blocks, refusal, running, succeed, waiting_call
from service import live_files, serving

pytestmark = NEEDS_ATTACH

NOBODY = 65534
AS_NOBODY = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
MPROTECT, MADVISE, FLOCK, REBOOT, RESTART_SYSCALL = 10, 28, 73, 169, 219


def own_status(field):
    return re.search(rf"{field}:\t(\w+)", Path("/proc/self/status").read_text())[1]


READS_FILTERS = pytest.mark.skipif(own_status("Seccomp") != "0" or not int(own_status("CapEff"), 16) >> 21 & 1,
                                   reason="seccomp filters cannot be read here")


@pytest.fixture
def host(build):
    return build(SUBJECTS / "host.c")


@pytest.fixture
def service(leaktrace, host):
    with running(leaktrace, host) as started:
        yield started


@pytest.mark.parametrize("words, message", [
    (["x"], "'x' is not a process id"), (["0"], "'0' is not a process id"), (["1", "2"], "give one process"),
    ([str(2**31 - 1)], "there is no process 2147483647"), (["--timeout", "soon", str(2**31 - 1)], "--timeout: 'soon'")])
def test_bad_arguments(leaktrace, words, message):
    assert message in refusal(leaktrace, "attach", *words)


@pytest.mark.parametrize("flags, compiler, message", [
    (["-static"], None, "it is statically linked"), (["-static-pie"], None, "it is statically linked"),
    (["-Dcalloc=malloc"], None, "it defines its own malloc"), ([], "musl-gcc", "it does not use glibc")])
def test_programs_that_cannot_take_the_library(leaktrace, build, flags, compiler, message):
    if compiler and not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    program = build("""
        #include <stdio.h>
        #include <sys/prctl.h>
        #include <unistd.h>
        #ifdef calloc
        void *__libc_malloc(size_t size);
        void *malloc(size_t size) { return __libc_malloc(size); }
        #endif
        int main() { prctl(PR_SET_PTRACER, -1L); printf("%d\\n", getpid()); fflush(stdout); return getchar() != EOF; }
        """, *flags, compiler=compiler)
    with running(leaktrace, program, greets=True) as service:
        assert message in refusal(leaktrace, "attach", service.pid)
        assert service.finish() == 0


def test_a_preloaded_process_is_left_alone(leaktrace, host):
    with serving(leaktrace, host) as service:
        for command in ("attach", "detach"):
            assert "it was started with leaktrace's preload" in refusal(leaktrace, command, service.pid)
        assert live_files(service.pid)


def test_a_directory_that_the_process_lacks(leaktrace, service):
    assert "cannot make a file in --dir" in refusal(leaktrace, "attach", "--dir", "/nonexistent/profiles", service.pid)
    assert not live_files(service.pid)
    succeed(leaktrace, "attach", "--dir", ".", service.pid)
    assert len(list(leaktrace.directory.glob("*.live"))) == 1


def test_a_stopped_process_stays_stopped(leaktrace, service):
    def is_stopped():
        return "State:\tT" in Path(f"/proc/{service.pid}/status").read_text()

    service.process.send_signal(signal.SIGSTOP)
    harness.wait_until(is_stopped)
    assert f"it is stopped; continue it first, with `kill -CONT {service.pid}`" in refusal(
        leaktrace, "attach", service.pid)
    assert is_stopped()


def test_a_traced_process(leaktrace, host):
    with running(leaktrace, "strace", "-o", "calls", host) as service:
        assert f"process {service.process.pid} is tracing it" in refusal(leaktrace, "attach", service.pid)


def test_a_process_that_has_ended(leaktrace, service):
    service.send("exit 0")
    harness.wait_until(lambda: "State:\tZ" in Path(f"/proc/{service.pid}/status").read_text())
    assert "it has ended" in refusal(leaktrace, "attach", service.pid)


def test_a_thread_is_no_process(leaktrace, service):
    service.send("end-main")
    thread = next(name for name in os.listdir(f"/proc/{service.pid}/task") if name != service.pid)
    assert f"give the id of its process, {service.pid}" in refusal(leaktrace, "attach", thread)


def test_a_user_is_told_what_it_takes(leaktrace, public, service):
    shutil.copytree(leaktrace.prefix, public / "prefix", symlinks=True)
    command = public / "prefix/bin/leaktrace"
    result = leaktrace.native(*AS_NOBODY, command, "attach", service.pid)
    assert result.status == 125 and "it belongs to another user; run this as root" in result.stderr
    result = leaktrace.native("setpriv", "--bounding-set=-sys_ptrace", command, "attach", service.pid)
    assert result.status == 125 and "--cap-add SYS_PTRACE" in result.stderr


def test_root_attaches_to_a_user_who_cannot_read_the_library(leaktrace, public, host, tmp_path):
    private = harness.Leaktrace(tmp_path / "private", tmp_path)
    shutil.copytree(leaktrace.prefix, private.prefix, symlinks=True)
    private.prefix.chmod(0o700)
    with running(leaktrace, shutil.copy(host, public)) as service:
        service.send(f"become {NOBODY}")
        descriptors = os.listdir(f"/proc/{service.pid}/fd")
        for _ in range(2):
            succeed(private, "attach", service.pid)
            service.send("keep 4")
            assert live_blocks(private, service.pid) == {"keep": 4}
            succeed(private, "detach", service.pid)
        assert os.listdir(f"/proc/{service.pid}/fd") == descriptors and not live_files(service.pid)


def test_a_process_in_a_container_that_lacks_the_library(leaktrace, unshared, host):
    script = (f"mount -t tmpfs none /mnt && cp {host} /mnt/inside && mount -t tmpfs none /dev/shm && "
              f"mount -t tmpfs none {leaktrace.prefix} && exec /mnt/inside")
    network = ["--net"] if os.geteuid() == 0 else []
    with running(leaktrace, *unshared, *network, "--pid", "--fork", "--mount-proc", "sh", "-c", script) as service:
        assert service.pid == "1"
        pid = Path(f"/proc/{service.process.pid}/task/{service.process.pid}/children").read_text().strip()
        service.pids.clear()
        succeed(leaktrace, "attach", pid)
        service.send("keep 4")
        assert re.search(r" 4 .* keep \(", leaktrace.tool("top", "--interval", "0.01", pid).stdout)
        assert live_blocks(leaktrace, pid) == {"keep": 4}
        succeed(leaktrace, "detach", pid)
        assert os.listdir(f"/proc/{pid}/root/dev/shm") == [] and service.finish() == 0


@READS_FILTERS
@pytest.mark.parametrize("rule", [f"kill-on {MPROTECT}", f"fail-on {MPROTECT}"])
def test_a_filter_that_forbids_loading(leaktrace, service, rule):
    assert service.send(rule) == "0"
    assert "its seccomp filter forbids mprotect" in refusal(leaktrace, "attach", service.pid)
    assert service.finish() == 0


@READS_FILTERS
def test_the_runtime_makes_no_call_that_would_kill(leaktrace, service):
    service.send(f"kill-on {REBOOT}")
    succeed(leaktrace, "attach", service.pid)
    service.send("keep 4")
    assert live_blocks(leaktrace, service.pid) == {"keep": 4}
    succeed(leaktrace, "detach", service.pid)
    service.send(f"kill-on {FLOCK}")
    assert "no file for its profile could be made" in refusal(leaktrace, "attach", service.pid)
    assert service.send("keep 4") == "0" and service.finish() == 0


def test_a_filter_that_comes_after_the_attach(leaktrace, service):
    succeed(leaktrace, "attach", service.pid)
    service.send(f"kill-on {MADVISE}")
    assert service.send("keep 50000") == "0" and service.finish() == 0


@READS_FILTERS
def test_a_filter_that_forbids_resuming_a_sleep(leaktrace, service):
    service.send(f"kill-on {RESTART_SYSCALL}")
    print("sleep 1000", file=service.process.stdin, flush=True)
    harness.wait_until(lambda: waiting_call(service.pid)[0] != 0)
    succeed(leaktrace, "attach", service.pid)
    succeed(leaktrace, "detach", service.pid)


def test_a_filter_that_cannot_be_read(leaktrace, service):
    command = ["setpriv", "--bounding-set=-sys_admin"] if os.geteuid() == 0 else []
    service.send(f"fail-on {REBOOT}")
    result = leaktrace.native(*command, leaktrace.command, "attach", service.pid)
    assert result.status == 125 and "takes CAP_SYS_ADMIN to read" in result.stderr
    assert leaktrace.native(*command, leaktrace.command, "attach", "--ignore-seccomp", service.pid).status == 0
    assert live_files(service.pid)
