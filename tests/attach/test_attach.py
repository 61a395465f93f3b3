"""What the profile of an attached process holds, and what is left after a detach."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import harness
from attaching import NEEDS_ATTACH, SUBJECTS, live_blocks, refusal, running, succeed
from service import answer, live_files

pytestmark = NEEDS_ATTACH


@pytest.fixture
def host(build):
    return build(SUBJECTS / "host.c")


@pytest.fixture
def service(leaktrace, host):
    with running(leaktrace, host) as started:
        yield started


@pytest.fixture
def attached(leaktrace, service):
    assert "attached to process" in succeed(leaktrace, "attach", service.pid)
    return service


def plugin(build, name, room=8):
    return build(SUBJECTS / "plugin.c", "-shared", "-fPIC", f"-DNAME={name}", f"-DROOM={room}", name=f"{name}.so")


def test_only_blocks_since_the_attach_are_counted(leaktrace, service):
    service.send("keep 300")
    succeed(leaktrace, "attach", service.pid)
    service.send("free 100")
    succeed(leaktrace, "snapshot", service.pid, "before.trace")
    service.send("keep 2000")
    service.send("free 500")
    succeed(leaktrace, "snapshot", service.pid, "after.trace")
    grown = leaktrace.tool("diff", "--max-growth", "1M", "before.trace", "after.trace")
    assert grown.status == 23 and "+1.4 MiB in +1,500 blocks (0 B → 1.4 MiB) from keep (" in grown.stdout
    assert "incomplete" not in grown.stderr
    assert re.search(r"1\.4 MiB +1,500 .* keep ", leaktrace.tool("top", "--interval", "0.01", service.pid).stdout)
    assert service.finish() == 0 and not live_files(service.pid)


def test_there_is_no_leak_verdict(leaktrace, attached):
    assert re.search("UNCHECKED.* attached to it while it ran, and cannot tell leaks",
                     refusal(leaktrace, "check", attached.pid))
    succeed(leaktrace, "snapshot", attached.pid, "now.trace")
    assert "attached to it while it ran" in refusal(leaktrace, "why", "now.trace")


@pytest.mark.parametrize("flags", [
    "-Wl,-z,lazy", "-Wl,-z,now -fno-plt", "-no-pie -fno-pic", "-Wl,--no-as-needed -ljemalloc",
    "-Wl,--no-as-needed -ltcmalloc_minimal", "-Wl,--no-as-needed -lmimalloc"])
def test_every_function_is_seen_however_it_is_bound(leaktrace, build, flags):
    with running(leaktrace, build(SUBJECTS / "host.c", *flags.split())) as service:
        service.send("keep 3")
        succeed(leaktrace, "attach", service.pid)
        service.send("others")
        blocks = live_blocks(leaktrace, service.pid)
        # These two allocators have a strdup and a reallocarray that call no malloc.
        assert blocks["keep_in_other_ways"] + blocks.get("strdup", 0) >= (5 if "mimalloc" in flags else 7)
        service.send("enlarge 5000")
        assert live_blocks(leaktrace, service.pid) == {"enlarge": 10}
        service.send(f"enlarge {1 << 60}")
        assert live_blocks(leaktrace, service.pid) == {"enlarge": 10}
        service.send("free 10")
        assert live_blocks(leaktrace, service.pid) == {}
        assert service.finish() == 0


@pytest.mark.parametrize("flags", [[], ["-Wl,--no-as-needed", "-ljemalloc"]])
def test_new_and_delete_are_seen_and_exceptions_pass(leaktrace, build, flags):
    program = build("""
        #include <iostream>
        #include <sys/prctl.h>
        #include <unistd.h>
        char *volatile kept;
        __attribute__((noipa)) void make(size_t size) { delete new long; kept = new char[size]; }
        int main() {
            prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
            std::cout << getpid() << std::endl;
            for (size_t size; std::cin >> size;)
                try { make(size); std::cout << "made" << std::endl; }
                catch (std::bad_alloc &) { std::cout << "failed" << std::endl; }
        }""", "-fno-allocation-dce", *flags, suffix=".cpp")
    with running(leaktrace, program, greets=True) as service:
        succeed(leaktrace, "attach", service.pid)
        assert [service.send(str(size)) for size in (10, 1 << 60, 10)] == ["made", "failed", "made"]
        blocks = live_blocks(leaktrace, service.pid)
        assert sum(count for name, count in blocks.items() if re.match("make|operator new", name)) == 2
        succeed(leaktrace, "detach", service.pid)


def test_a_thread_that_starts_later_is_seen(leaktrace, attached):
    assert attached.send("thread 7") == "0"
    assert live_blocks(leaktrace, attached.pid)["keep"] == 7


def test_libraries_may_come_and_go(leaktrace, build, service):
    service.send(f"load {plugin(build, 'first')}")
    succeed(leaktrace, "attach", service.pid)
    for command in ("use", "unload", f"load {plugin(build, 'second', 200)}", "use", "use"):
        assert service.send(command) == "0"
    blocks = live_blocks(leaktrace, service.pid)
    assert (blocks["first"], blocks["second"]) == (1, 2)
    succeed(leaktrace, "detach", service.pid)
    for command in ("use", "unload", f"load {plugin(build, 'third', 400)}"):
        assert service.send(command) == "0"
    succeed(leaktrace, "attach", service.pid)
    service.send("use")
    assert live_blocks(leaktrace, service.pid) == {"third": 1}


def test_frees_through_an_old_pointer_do_not_look_like_growth(leaktrace, attached):
    for _ in range(20):
        attached.send("keep 50")
        attached.send("free-unseen 50")
    assert live_blocks(leaktrace, attached.pid)["keep"] <= 100


def test_a_snapshot_may_find_a_thread_halfway_through_free(leaktrace, attached):
    attached.send("keep 2")
    attached.send("half-free")
    succeed(leaktrace, "snapshot", attached.pid, "now.trace")
    assert answer(leaktrace, "diff", "now.trace", "now.trace")["memory"]["after"]["pins"] == []


def test_each_attach_starts_from_nothing(leaktrace, attached):
    attached.send("keep 10")
    assert "is attached to already" in succeed(leaktrace, "attach", attached.pid)
    assert live_blocks(leaktrace, attached.pid) == {"keep": 10}
    assert "detached from process" in succeed(leaktrace, "detach", attached.pid)
    assert "is not attached to" in succeed(leaktrace, "detach", attached.pid)
    assert f"leaktrace attach {attached.pid}" in refusal(leaktrace, "top", attached.pid)
    attached.send("free 5")
    succeed(leaktrace, "attach", attached.pid)
    attached.send("free 5")
    attached.send("keep 3")
    assert live_blocks(leaktrace, attached.pid) == {"keep": 3}


def test_a_detach_leaves_the_process_as_it_was(leaktrace, host, service):
    def state():
        status = Path(f"/proc/{service.pid}/status").read_text()
        protections: Counter[str] = Counter()
        for line in Path(f"/proc/{service.pid}/maps").read_text().splitlines():
            if line.endswith(("/libc.so.6", str(host))):
                start, end, protection = re.split("[- ]", line, maxsplit=2)
                protections[protection[:4]] += int(end, 16) - int(start, 16)
        return (service.send("addresses"), os.listdir(f"/proc/{service.pid}/fd"), protections,
                re.findall(r"(?:Threads|SigBlk|SigIgn|TracerPid):.*", status), live_files(service.pid))

    assert "is not attached to" in succeed(leaktrace, "detach", service.pid)
    before = state()
    succeed(leaktrace, "attach", service.pid)
    assert service.send("addresses") != before[0]
    succeed(leaktrace, "detach", service.pid)
    assert state() == before
    assert service.finish() == 0


def test_a_child_is_on_its_own_until_it_is_attached_to(leaktrace, attached):
    parent = attached.pid
    attached.send("keep 4")
    attached.fork()
    attached.send("keep 100")
    assert not live_files(attached.pid) and live_blocks(leaktrace, parent) == {"keep": 4}
    succeed(leaktrace, "attach", attached.pid)
    attached.send("free 102")
    attached.send("keep 6")
    assert live_blocks(leaktrace, attached.pid) == {"keep": 6}
    assert attached.send("exit 0") == "0"
    assert not live_files(attached.pid) and live_blocks(leaktrace, parent) == {"keep": 4}


def test_exec_ends_the_profile_unless_it_fails(leaktrace, host, attached):
    attached.send("keep 4")
    assert attached.send("exec /no/such/program") == "-1"
    assert live_blocks(leaktrace, attached.pid) == {"keep": 4}
    assert attached.send(f"exec {host}") == "again" and not live_files(attached.pid)
    succeed(leaktrace, "attach", attached.pid)
    attached.send("keep 2")
    assert live_blocks(leaktrace, attached.pid) == {"keep": 2}


@pytest.mark.parametrize("ending", ["exit", "_exit"])
def test_the_process_ends_as_it_would_have(attached, ending):
    attached.send("keep 4")
    assert attached.process.communicate(f"{ending} 7\n") == ("", "")
    assert attached.process.returncode == 7 and not live_files(attached.pid)


def test_the_profile_outlives_a_kill(leaktrace, attached):
    attached.send("keep 4")
    attached.process.kill()
    attached.process.wait()
    assert "from keep (" in refusal(leaktrace, "report", attached.pid)


def test_the_main_thread_may_have_ended(leaktrace, service):
    service.send("end-main")
    harness.wait_until(lambda: "State:\tZ" in Path(f"/proc/{service.pid}/status").read_text())
    succeed(leaktrace, "attach", service.pid)
    service.send("keep 4")
    assert re.search(r" 4 .* keep ", leaktrace.tool("top", "--interval", "0.01", service.pid).stdout)
    succeed(leaktrace, "detach", service.pid)


def test_libc_and_the_program_may_have_been_replaced(leaktrace, host, tmp_path):
    libc = subprocess.run(["cc", "-print-file-name=libc.so.6"], capture_output=True, text=True, check=True).stdout
    (tmp_path / "libc.so.6").write_bytes(Path(libc.strip()).read_bytes())
    with running(leaktrace, host, env={"LD_LIBRARY_PATH": tmp_path}) as service:
        (tmp_path / "libc.so.6").unlink()
        host.unlink()
        # Root could open the deleted files.
        command = ["setpriv", "--bounding-set=-sys_admin,-checkpoint_restore"] if os.geteuid() == 0 else []
        assert leaktrace.native(*command, leaktrace.command, "attach", service.pid).status == 0
        service.send("keep 4")
        assert "3.9 KiB" in leaktrace.tool("top", "--interval", "0.01", service.pid).stdout
        assert leaktrace.native(*command, leaktrace.command, "detach", service.pid).status == 0


def test_python_frames_are_shown(leaktrace):
    script = ("import ctypes, os, sys\n"
              "ctypes.CDLL(None).prctl(0x59616d61, ctypes.c_long(-1))\n"
              "print(os.getpid(), flush=True)\n"
              "def remember(): return bytes(100000)\n"
              "kept = [(remember(), print(flush=True)) for line in sys.stdin]\n")
    with running(leaktrace, "python3", "-c", script, greets=True) as service:
        for _ in range(2):
            succeed(leaktrace, "attach", service.pid)
            service.send("more")
            assert "remember" in leaktrace.tool("top", "--interval", "0.01", service.pid).stdout
            succeed(leaktrace, "detach", service.pid)
        assert service.finish() == 0


def test_secrets_in_the_command_line_are_masked(leaktrace, host):
    with running(leaktrace, host, "--password=swordfish") as service:
        succeed(leaktrace, "attach", service.pid)
        assert "--password=***" in leaktrace.tool("top", "--interval", "0.01", service.pid).stdout
