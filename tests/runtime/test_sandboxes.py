"""Programs that confine themselves, or are confined: the check never kills or hangs them, and is never green."""

import os
import re
import subprocess
import tempfile
from pathlib import Path

import pytest

import harness
from service import faults_of_children, serving

pytestmark = pytest.mark.skipif(bool(harness.EMULATION), reason="qemu refuses seccomp filters")

# Of the calls that the runtime makes, those that systemd's SystemCallFilter=@system-service kills for.
NOT_FOR_SERVICES = ["mincore", "chroot", "pivot_root", "seccomp"]


@pytest.fixture(scope="module")
def numbers():
    """Every system call that the runtime names, with its number."""
    sources = [*harness.ROOT.glob("src/runtime/**/*.[chS]"), *harness.ROOT.glob("src/common/*.c")]
    names = {name for path in sources for name in re.findall(r"\bSYS_(\w+)", path.read_text())}
    macros = subprocess.check_output(["cc", "-E", "-dM", "-include", "sys/syscall.h", "-xc", "/dev/null"], text=True)
    values = dict(re.findall(r"#define (__NR\w+) (\w+)", macros))
    return {name: values.get(value, value) for name in sorted(names) if (value := values.get(f"__NR_{name}"))}


@pytest.fixture
def sandboxed(build):
    return build(harness.SUBJECTS / "sandboxed.c")


def plain(leaktrace, *command):
    return leaktrace.native(*command, env={"LD_PRELOAD": leaktrace.library})


@pytest.mark.parametrize("how", ["-", "ti", "si"])
def test_no_single_forbidden_call_kills_hangs_or_passes(leaktrace, sandboxed, numbers, how):
    needed_by_the_program = {"write", "exit_group", "pause", "ppoll", "brk"}
    statuses = {}
    for name, number in numbers.items():
        if name not in needed_by_the_program:
            statuses[name] = (leaktrace.tool("run", sandboxed, how, number).status,
                              plain(leaktrace, sandboxed, how, number).status)
    unchecked = {name for name, status in statuses.items() if status != (23, 23)}
    assert {name: statuses[name] for name in unchecked if not set(statuses[name]) <= {23, 125}} == {}
    essential = {"mmap", "rt_sigaction", "rt_sigprocmask", "rt_sigreturn"}
    assert unchecked == essential | ({"getpid", "rt_tgsigqueueinfo"} if "i" in how else set())


def test_an_unchecked_process_is_told_what_to_allow(leaktrace, sandboxed, numbers):
    result = leaktrace.run(sandboxed, "-", numbers["rt_sigaction"])
    assert result.status == 125 and "allow rt_sigaction" in result.report["reason"]


@pytest.mark.parametrize("how", ["-", "f"])
def test_a_process_that_may_not_open_files_is_judged(leaktrace, sandboxed, numbers, how):
    forbidden = [numbers[name] for name in ("openat", "renameat", "execve", "memfd_create", "fstat", "prctl", "writev")]
    result = leaktrace.run(sandboxed, how, *forbidden)
    assert (result.status, result.stdout, result.total("definite")) == (23, "ok\n", (1, 100))
    assert "FAIL: sandboxed leaked 100 bytes in 1 blocks" in plain(leaktrace, sandboxed, how, *forbidden).stderr


def test_a_filter_on_another_thread_does_not_hold_the_check_back(leaktrace, sandboxed, numbers):
    result = leaktrace.preload(sandboxed, "o", numbers["mmap"], numbers["execve"])
    assert (result.status, result.total("definite")) == (23, (1, 100))


def test_strict_mode_ends_as_usual_and_is_unchecked(leaktrace, sandboxed):
    result = leaktrace.run(sandboxed, "S")
    assert (result.status, result.stdout) == (125, "ok\n")
    assert "the program's own exit status was 0" in result.report["reason"]


@pytest.mark.parametrize("way", ["run", "preload"])
def test_a_service_under_a_filter_from_before_its_start_is_judged(leaktrace, sandboxed, numbers, way):
    inside = [leaktrace.command, "run"] if way == "run" else ["/usr/bin/env", f"LD_PRELOAD={leaktrace.library}"]
    result = leaktrace.native(sandboxed, "-", *(numbers[name] for name in NOT_FOR_SERVICES), "--",
                              *inside, sandboxed, "i")
    assert result.status == 23 and "FAIL: 100 bytes in 1 block leaked" in result.stderr


def test_an_unknown_filter_that_kills_the_checking_thread_leaves_no_process_behind(leaktrace, sandboxed, numbers):
    result = leaktrace.native(sandboxed, "t", numbers["memfd_create"], "--", "/usr/bin/env",
                              f"LD_PRELOAD={leaktrace.library}", sandboxed, "i")
    assert result.status == 125 and "the thread that ran the check was killed" in result.stderr


def test_under_plain_preload_a_process_that_changes_its_root_is_judged(leaktrace, mishap, unshared, tmp_path):
    result = leaktrace.native(*unshared, "env", f"LD_PRELOAD={leaktrace.library}", mishap, "change-root", tmp_path)
    assert result.status == 23 and "FAIL: mishap leaked 100 bytes in 1 blocks" in result.stderr


def test_a_jailed_daemon_that_closes_every_descriptor_is_judged_with_its_children(leaktrace, build, unshared, tmp_path):
    daemon = build("""
        #define _GNU_SOURCE
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        void *volatile sink;
        int main(int count, char **arguments) {
            if (chroot(arguments[1]))
                return 2;
            for (int descriptor = 3; descriptor < 1024; descriptor++)
                close(descriptor);
            close_range(3, 1000, 0);
            closefrom(3);
            fork();
            sink = malloc(100), sink = NULL;
            wait(NULL);
        }""")
    result = leaktrace.run(*unshared, daemon, tmp_path, options=["--profile"])
    assert (result.status, result.total("definite")) == (23, (2, 200))


def test_a_filter_of_a_vfork_child_is_not_its_parents(leaktrace, build, numbers):
    program = build(f"""
        #include <linux/filter.h>
        #include <linux/seccomp.h>
        #include <sys/prctl.h>
        #include <sys/wait.h>
        #include <unistd.h>
        struct sock_filter rules[] = {{
            BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ, {numbers["rt_sigreturn"]}, 0, 1),
            BPF_STMT(BPF_RET, SECCOMP_RET_KILL_PROCESS), BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW) }};
        int main(void) {{
            if (!vfork()) {{
                prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
                prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){{ 4, rules }});
                _exit(execl("/bin/true", "true", NULL));
            }}
            wait(NULL);
        }}""")
    assert leaktrace.run(program).report["verdict"] == "pass"


def test_a_thread_that_may_not_ask_for_its_pid_is_stopped_all_the_same(leaktrace, sandboxed, numbers):
    assert leaktrace.run(sandboxed, "o", numbers["getpid"], numbers["rt_sigreturn"]).status == 23


def test_a_process_that_hides_the_run_directory_is_judged(leaktrace, build, unshared, tmp_path):
    program = build("""
        #define _GNU_SOURCE
        #include <sched.h>
        #include <stdlib.h>
        #include <sys/mount.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        void *volatile sink;
        int main(void) {
            if (unshare(CLONE_NEWNS) || mount("none", getenv("LEAKTRACE_RUN"), "tmpfs", MS_RDONLY, NULL))
                return 2;
            syscall(SYS_close_range, 3, ~0U, 0);
            sink = malloc(100), sink = NULL;
        }""")
    assert leaktrace.run(*unshared, program).total("definite") == (1, 100)


def test_the_check_leaves_the_holes_of_a_shared_file_in_memory_alone(leaktrace, build, sandboxed, numbers):
    program = build("""
        #include <stdlib.h>
        #include <sys/mman.h>
        void *volatile sink;
        int main(void) {
            mmap(NULL, 32 << 20, PROT_READ | PROT_WRITE, MAP_SHARED, 0, 0);
            sink = malloc(100), sink = NULL;
        }""")
    with tempfile.NamedTemporaryFile(dir="/dev/shm") as file:
        file.truncate(32 << 20)
        result = leaktrace.native(sandboxed, "-", numbers["mincore"], "--", leaktrace.command, "run",
                                  "sh", "-c", f"{program} <>{file.name}")
        assert (result.status, os.stat(file.name).st_blocks) == (23, 0)


@pytest.mark.parametrize("inherited, own, flags, is_copied", [
    (["clone"], 0, [], False), (["clone"], 1, [], False), (["chroot"], 0, ["--copy"], True), ([], 2, [], True),
])
def test_a_live_process_is_copied_only_if_its_filters_were_read(leaktrace, build, numbers, inherited, own, flags,
                                                                is_copied):
    """The filter is installed without the preload, and reaches the service through exec."""
    is_copied &= bool(flags) or "Seccomp:\t0" in Path("/proc/self/status").read_text()
    sandbox, hoarder = (build(harness.SUBJECTS / name) for name in ("sandboxed.c", "hoarder.c"))
    with serving(leaktrace, sandbox, "-", *(numbers[call] for call in inherited), "--",
                 "/usr/bin/env", f"LD_PRELOAD={leaktrace.library}", hoarder, env={"LD_PRELOAD": ""}) as service:
        service.send(f"confine {own}")
        result = leaktrace.tool("check", *flags, service.pid)
        assert result.status == 0 and ("stops for the whole check" in result.stderr) != is_copied, result.stderr
        assert service.send("children") == "0"
        harness.wait_until(lambda: bool(faults_of_children(service.pid)) == is_copied)
