"""LIVE=1: top, snapshot and check on a running process, and its profile after SIGKILL."""

import json
import os
import pty
import re
import shutil
import signal
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import harness
from service import SOURCE, line_of, live_files, plain, serving

NOBODY = 65534
SESSIONS = f"session_new (server.c:{line_of('xmalloc(SESSION_SIZE)')})"


@pytest.fixture
def server(build):
    return build(SOURCE)


@pytest.fixture
def service(leaktrace, server):
    with serving(leaktrace, server) as running:
        yield running


def check(leaktrace, pid):
    result = leaktrace.tool("check", "--output", "check.json", pid)
    assert result.status in (0, 23), result.stderr
    return result.status, json.loads((leaktrace.directory / "check.json").read_text())


def top(leaktrace, pid):
    result = leaktrace.tool("top", "--interval", "0.01", pid)
    assert result.status == 0, result.stderr
    return plain(result.stdout)


def kill(service):
    service.process.kill()
    service.process.wait()


def test_check_finds_a_leak_and_the_process_goes_on(leaktrace, service):
    service.send("grow 100")
    status, report = check(leaktrace, service.pid)
    assert (status, report["totals"]["reachable"]) == (0, {"blocks": 101, "bytes": 50512})
    service.send("lose 70")
    for _ in range(2):
        status, report = check(leaktrace, service.pid)
        assert (status, report["totals"]["definite"]) == (23, {"blocks": 1, "bytes": 70})
        assert harness.functions(report["leaks"][0]["stack"])[:2] == ["xmalloc", "lose"]
    assert service.finish() == 23


def test_snapshots_are_numbered_and_show_the_growth(leaktrace, service):
    first = leaktrace.tool("snapshot", service.pid).stdout.strip()
    service.send("grow 2000")
    second = leaktrace.tool("snapshot", service.pid).stdout.strip()
    assert [first, second] == [f"server.{service.pid}.{number}.trace" for number in (1, 2)]
    assert f"+976.6 KiB in +2,000 blocks (0 B → 976.6 KiB) from {SESSIONS}" in plain(
        leaktrace.tool("diff", first, second).stdout)
    assert "→ 2,000 blocks, 976.6 KiB, from session_new" in leaktrace.tool("why", second).stdout


@pytest.mark.parametrize("words, path", [(["a.trace"], "a.trace"), (["--output", "%e.trace"], "server.trace"),
                                         (["--dir", "kept"], "kept")])
def test_a_snapshot_goes_where_it_is_told(leaktrace, service, words, path):
    assert leaktrace.tool("snapshot", service.pid, *words).status == 0
    assert "PASS: no leaks in server" in leaktrace.tool("report", path).stderr


def test_top_is_exact_for_a_quiet_process(leaktrace, service):
    service.send("grow 7")
    text = top(leaktrace, service.pid)
    assert "3.9 KiB live in 8 blocks" in text and "\033" not in text
    assert re.search(rf"3\.4 KiB +7 +- +{re.escape(SESSIONS)} < obey < main\n", text)


def test_top_ranks_growth_apart_from_size(leaktrace, service):
    service.send("map 9000000")
    command = [leaktrace.command, "top", "--interval", "0.05", "--count", "100000", service.pid]
    with harness.started(command, leaktrace.directory) as watcher:
        lines = iter(watcher.stdout)
        next(line for line in lines if "LARGEST" in line)
        assert "map_cache" in next(lines)
        service.send("grow 50")
        next(line for line in lines if "FASTEST GROWING" in line)
        assert re.search(r"\+.*/s +session_new", next(lines))
        service.finish()
        assert "has ended" in watcher.communicate()[1] and watcher.returncode == 0


def test_top_redraws_a_terminal_and_leaves_on_q(leaktrace, service):
    service.send("grow 7")
    pid, terminal = pty.fork()
    if not pid:
        os.execve(leaktrace.command, ["leaktrace", "top", "--interval", "0.01", service.pid], {"TERM": "xterm"})
    screen = b""
    while screen.count(b"\033[J") < 2:
        screen += os.read(terminal, 1 << 16)
    os.write(terminal, b"q")
    with pytest.raises(OSError):
        while os.read(terminal, 1 << 16):
            pass
    os.close(terminal)
    assert os.waitpid(pid, 0)[1] == 0
    lines = re.sub(r"\033\[[0-9;]*[a-zA-Z]", "", screen.decode(errors="replace")).splitlines()
    assert any("session_new" in line for line in lines) and max(map(len, lines)) < 80


@pytest.mark.parametrize("directory", [None, "kept"])
def test_the_profile_survives_sigkill(leaktrace, server, directory):
    with serving(leaktrace, server, env={"LEAKTRACE_DIR": directory or ""}) as service:
        service.send("grow 1000")
        assert "session_new" in top(leaktrace, service.pid)
        kill(service)
        result = leaktrace.tool("report", directory or service.pid)
        assert result.status == 125 and "UNCHECKED" in result.stderr
        assert f"in use: 500,000 bytes in 1,000 blocks from {SESSIONS}" in plain(result.stderr)
        assert "session_new;xmalloc 500000\n" in leaktrace.tool("tree", "--folded", "--measure", "peak",
                                                                service.pid).stdout
        assert "has ended; `leaktrace report" in leaktrace.tool("top", service.pid).stderr
        assert "holds no paths" in leaktrace.tool("why", service.pid).stderr


def test_a_busy_process_lags_by_less_than_a_ring(leaktrace, service):
    service.send("grow 100000")
    kill(service)
    blocks = re.search(r"in ([\d,]+) blocks from session_new", leaktrace.tool("report", service.pid).stderr)[1]
    assert 100000 - 128 < int(blocks.replace(",", "")) <= 100000


def test_a_damaged_profile_is_refused(leaktrace, service, tmp_path):
    service.send("grow 10")
    with live_files(service.pid)[0].open("rb") as file:
        whole = file.read(1 << 14)
    used = int.from_bytes(whole[16:24], "little")
    for content in (whole[:100], whole[:used - 8], whole[:16] + b"\xff" * 8 + whole[24:],
                    whole[:used - 256] + b"\xf8" * 256):
        (tmp_path / "bad.live").write_bytes(content)
        result = leaktrace.tool("report", "bad.live")
        assert result.status == 125 and re.search("bad.live is (damaged|truncated)", result.stderr)


@pytest.mark.parametrize("ending", ["exit", "exec", "signal"])
def test_nothing_is_left_behind(service, ending):
    [path] = live_files(service.pid)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600 and path.stat().st_blocks * 512 < 64 << 10
    assert sorted(os.listdir(f"/proc/{service.pid}/fd")) == ["0", "1", "2"]
    assert os.listdir(f"/proc/{service.pid}/task") == [service.pid]
    if ending == "exec":
        service.send("exec 1")
    elif ending == "signal":
        service.process.terminate()
        service.process.wait()
    service.finish()
    assert not live_files(service.pid)


def test_dir_keeps_just_the_trace(leaktrace, server, tmp_path):
    with serving(leaktrace, server, env={"LEAKTRACE_DIR": "kept"}) as service:
        assert service.finish() == 0 and not live_files(service.pid)
    assert [path.suffix for path in (tmp_path / "kept").iterdir()] == [".trace"]


def test_a_failed_exec_loses_nothing(leaktrace, service):
    service.send("grow 10")
    assert service.send("exec 0") == "-1"
    service.send("grow 10")
    service.send("map 100")
    assert "22 blocks" in top(leaktrace, service.pid)
    assert check(leaktrace, service.pid)[0] == 0


def test_a_forked_worker_has_its_own_profile(leaktrace, service):
    service.send("grow 10")
    parent = service.pid
    service.fork()
    service.send("grow 3")
    assert "live in 3 blocks" in top(leaktrace, service.pid) and "live in 11 blocks" in top(leaktrace, parent)
    assert check(leaktrace, service.pid)[1]["heap"]["live_bytes"] == 1500


def test_it_works_under_run(leaktrace, server):
    with serving(leaktrace, leaktrace.command, "run", "--live", server,
                 env={"LD_PRELOAD": "", "LEAKTRACE_LIVE": ""}) as service:
        service.send("lose 9")
        assert check(leaktrace, service.pid)[1]["totals"]["definite"]["bytes"] == 9
        assert service.finish() == 23 and not live_files(service.pid)


def test_run_points_to_the_profile_of_a_killed_process(leaktrace, server):
    with serving(leaktrace, leaktrace.command, "run", "--live", server,
                 env={"LD_PRELOAD": "", "LEAKTRACE_LIVE": ""}) as service:
        os.kill(int(service.pid), signal.SIGKILL)
        assert f"`leaktrace report {live_files(service.pid)[0]}` shows" in service.process.communicate()[1]


def test_the_parent_of_a_daemon_leaves_nothing(leaktrace, build):
    program = build('#include <stdio.h>\n#include <unistd.h>\n'
                    'int main(void) { dprintf(1, "%d", getpid()); return daemon(1, 1); }')
    assert not live_files(leaktrace.preload(program, env={"LEAKTRACE_LIVE": "1", "LEAKTRACE_OUTPUT": ""}).stdout)


def test_a_thread_that_libc_starts_does_not_put_the_process_out_of_reach(leaktrace, service):
    assert service.send("timer") == "0"
    service.send("lose 9")
    assert check(leaktrace, service.pid)[1]["totals"]["definite"] == {"blocks": 1, "bytes": 9}


def test_many_requests_while_threads_allocate(leaktrace, service):
    for command in ("grow 500", "churn", "churn", "worker 100"):
        service.send(command)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: leaktrace.tool("check", service.pid), range(16)))
    assert [result.stderr for result in results if result.status] == []
    assert service.finish() == 0


@pytest.mark.parametrize("threads", [0, 1])
@pytest.mark.parametrize("call", [
    "usleep(1000000000)", "poll(0, 0, 1000000)", "ppoll(0, 0, 0, 0)", "select(0, 0, 0, 0, 0)",
    "pselect(0, 0, 0, 0, 0, &none)", "sigsuspend(&none)", "sigwaitinfo(&none, 0)",
    "epoll_wait(epoll_create(1), &event, 1, -1)", "epoll_pwait(epoll_create(1), &event, 1, -1, &none)",
    "sem_timedwait(&never, &(struct timespec){ 1L << 32 })",
])
def test_each_kind_of_wait_goes_on(leaktrace, build, call, threads):
    program = build(harness.SUBJECTS / "waiter.c", f"-DWAIT={call}", f"-DTHREADS={threads}")
    with serving(leaktrace, program) as service:
        harness.wait_until(lambda: Path(f"/proc/{service.pid}/stat").read_text().split()[2] == "S")
        for _ in range(2):
            check(leaktrace, service.pid)
        service.process.terminate()
        assert service.process.communicate()[0] == ""


def test_waits_are_not_cut_short(leaktrace, service):
    service.send("worker 100")
    assert service.send("sleep 1000") == "sleeping"
    for _ in range(3):
        check(leaktrace, service.pid)
    service.process.terminate()
    assert service.process.communicate()[0] == ""


@pytest.mark.parametrize("command", ["top", "snapshot", "check"])
def test_a_process_without_live_is_left_alone(leaktrace, server, command):
    with serving(leaktrace, server, env={"LEAKTRACE_LIVE": "0"}) as service:
        result = leaktrace.tool(command, service.pid)
        assert result.status == 125 and "LEAKTRACE_LIVE=1" in result.stderr
        assert service.finish() == 0


def test_a_stale_profile_is_not_taken_for_a_new_process(leaktrace, server, service):
    kill(service)
    with serving(leaktrace, server, env={"LD_PRELOAD": ""}) as other:
        live_files(service.pid)[0].rename(f"{live_files(service.pid)[0].parent}/leaktrace.{other.pid}.1.live")
        assert "has no live profile" in leaktrace.tool("check", other.pid).stderr
        assert other.finish() == 0


def test_a_profile_that_is_being_made_is_not_taken_for_a_damaged_one(leaktrace, service):
    with open(live_files(service.pids[0])[0], "r+b", buffering=0) as file:
        used = os.pread(file.fileno(), 8, 16)
        os.pwrite(file.fileno(), bytes(8), 16)
        assert "has no live profile" in leaktrace.tool("snapshot", service.pid).stderr
        os.pwrite(file.fileno(), used, 16)
    assert leaktrace.tool("snapshot", service.pid).status == 0


def test_a_stopped_process_can_only_be_watched(leaktrace, service):
    service.process.send_signal(signal.SIGSTOP)
    os.waitpid(service.process.pid, os.WUNTRACED)
    assert "is stopped" in leaktrace.tool("snapshot", service.pid).stderr
    assert "table_new" in top(leaktrace, service.pid)


@pytest.mark.parametrize("words, message", [
    (["top", "nginx"], "'nginx' is not a process id"),
    (["check", "0"], "'0' is not a process id"),
    (["snapshot", "2147483647"], "there is no process 2147483647"),
    (["top", "--interval", "soon", "2147483647"], "--interval: 'soon'"),
    (["top", "--count", "0", "2147483647"], "--count: '0'"),
])
def test_bad_arguments(leaktrace, words, message):
    result = leaktrace.tool(*words)
    assert result.status == 125 and message in result.stderr


def test_a_file_size_limit_does_no_harm(leaktrace, server):
    with serving(leaktrace, "prlimit", "--fsize=12000", server) as service:
        assert "has no live profile" in leaktrace.tool("check", service.pid).stderr
        assert "LIVE had no effect" in service.process.communicate()[1] and service.process.returncode == 0


def test_a_full_disk_does_no_harm(leaktrace, server, unshared, tmp_path):
    """DIR has room for the file's first pages, and no more."""
    (tmp_path / "small").mkdir()
    script = (f"mount -t tmpfs -o size=16k none small && "
              f"LD_PRELOAD={leaktrace.library} LEAKTRACE_DIR=small exec {server}")
    with serving(leaktrace, *unshared, "sh", "-c", script, env={"LD_PRELOAD": ""}) as service:
        for command in ["grow 10", *["worker 10"] * 30]:
            service.send(command)
        [profile] = Path(f"/proc/{service.pid}/cwd/small").iterdir()
        result = leaktrace.tool("report", profile)
        assert "ran out of room" in result.stderr and "5,000 bytes in 10 blocks from session_new" in result.stderr


def test_a_worker_belongs_to_the_user_it_becomes(leaktrace, server, public):
    shutil.copytree(leaktrace.prefix, public / "prefix")
    shutil.copy(server, public)
    installed = harness.Leaktrace(public / "prefix", public)

    def run_as(user, *words):
        return subprocess.run([installed.command, *words], user=user, group=user, cwd=public, text=True,
                              capture_output=True, check=False)

    with serving(installed, public / "server") as service:
        assert "belongs to another user" in run_as(NOBODY, "check", service.pid).stderr
        service.fork()
        assert service.send(f"setuid {NOBODY}") == "0"
        service.send("lose 33")
        for user in (0, NOBODY):
            assert "33 bytes in 1 block" in run_as(user, "check", service.pid).stderr
            assert "lose" in run_as(user, "top", "--interval", "0.01", service.pid).stdout
        assert "belongs to another user" in run_as(NOBODY - 1, "snapshot", service.pid).stderr
        assert "Permission denied" in run_as(NOBODY - 1, "report", live_files(service.pid)[0]).stderr
        service.process.stdin.close()
        harness.wait_until(lambda: not live_files(service.pid))


def test_python_frames_are_in_the_live_profile(leaktrace):
    script = ("import os, sys\ndef hoard(): return bytearray(5000000)\n"
              "kept = hoard(); input(); print(os.getpid(), flush=True); sys.stdin.read()")
    with serving(leaktrace, "/usr/bin/python3", "-c", script) as service:
        assert re.search(r"4\.8 MiB .* hoard", top(leaktrace, service.pid))
