"""Attaching to services: one that grows in known ways, and real ones under load."""

import contextlib
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import harness
from attaching import NEEDS_ATTACH, live_blocks, running, succeed
from service import answer, live_files, snapshot

pytestmark = NEEDS_ATTACH

# Where Yama asks for it, this lets the command attach to a program that is not its child.
TRACEABLE = """
#include <sys/prctl.h>
__attribute__((constructor)) static void allow(void) { prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); }
"""
NGINX = """
daemon off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
    open_file_cache max=1000000 inactive=1d;
    open_file_cache_errors on;
    server { listen unix:nginx.sock; root /nonexistent; log_not_found off; }
}
"""


@pytest.fixture
def start(build, tmp_path):
    """Starts a program for the length of the test."""
    traceable = build(TRACEABLE, "-shared", "-fPIC", name="traceable.so")

    def remove_profiles(pid):
        for path in live_files(pid):
            path.unlink()

    def start_program(*command):
        if not shutil.which(command[0], path=harness.SEARCH_PATH):
            pytest.skip(f"needs {command[0]}")
        process = stack.enter_context(
            harness.started(command, tmp_path, {"LD_PRELOAD": traceable}, stdout=subprocess.DEVNULL))
        stack.callback(remove_profiles, process.pid)
        return process

    with contextlib.ExitStack() as stack:
        yield start_program


def steps_of(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.search(r"^voluntary_ctxt_switches:\s+(\d+)", status, re.MULTILINE)[1])


def wait_for_steps(pids, count):
    targets = {pid: steps_of(pid) + count for pid in pids}
    harness.wait_until(lambda: all(steps_of(pid) >= target for pid, target in targets.items()))


def test_each_way_to_grow_is_named(leaktrace, build, start):
    """The bounded cache is new to the profile, and fills it for 200 steps."""
    culprits = {"heap": "remember_session", "mapping": "map_segment", "thread": "start_job", "descriptor": "open_log"}
    program = build(harness.SUBJECTS / "grows.c")
    pids = {mode: start(str(program), mode).pid for mode in [*culprits, "fragment"]}
    wait_for_steps(pids.values(), 10)
    for pid in pids.values():
        succeed(leaktrace, "attach", pid)
    for steps in (20, 200, 10, 10, 10, 10):
        wait_for_steps(pids.values(), steps)
        for mode, pid in pids.items():
            snapshot(leaktrace, str(pid), "--dir", mode, *([] if mode == "fragment" else ["--no-stop"]))
    for mode, culprit in culprits.items():
        growing = answer(leaktrace, "watch", mode)["growing"]
        assert [(each["kind"], each["stack"][0]["function"]) for each in growing] == [(mode, culprit)]
    report = answer(leaktrace, "watch", "fragment")
    assert report["growing"] == [] and report["memory"]["parts"]["allocator_free"] > 75 << 20


def test_blocks_that_pin_free_memory_are_named_if_they_came_after_the_attach(leaktrace, build):
    program = build(harness.SUBJECTS / "hoarder.c", harness.source_file(TRACEABLE, ".c"))
    with running(leaktrace, program) as service:
        succeed(leaktrace, "attach", service.pid)
        service.send("fragment 1")
        memory = answer(leaktrace, "watch", "--duration", "0.1", "--interval", "0.01", service.pid)["memory"]
        assert memory["pins"][0]["pinned_bytes"] > memory["parts"]["allocator_free"] * 0.9 > 0


@pytest.mark.parametrize("rounds", [10, pytest.param(100, marks=pytest.mark.thorough)])
def test_redis_serves_on_through_many_rounds(leaktrace, start, rounds):
    def ask(*words):
        return leaktrace.native("redis-cli", "-s", "redis.sock", *words).stdout.strip()

    redis = start("redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", "")
    harness.wait_until(lambda: ask("ping") == "PONG")
    load = start("redis-benchmark", "-s", "redis.sock", "-q", "-l", "-r", "10000", "-t", "set,get,lpush,lpop")
    for _ in range(rounds):
        assert "attached to process" in succeed(leaktrace, "attach", redis.pid)
        assert "detached from process" in succeed(leaktrace, "detach", redis.pid)
    succeed(leaktrace, "attach", redis.pid)
    assert load.poll() is None
    load.kill()
    assert ask("flushall") == "OK" and ask("eval", "for i = 1, 5000 do redis.call('set', i, 'x') end", "0") == ""
    assert sum(live_blocks(leaktrace, redis.pid).values()) >= 15000
    assert ask("bgsave") == "Background saving started"
    harness.wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info", "persistence"))
    assert "rdb_last_bgsave_status:ok" in ask("info", "persistence")
    ask("shutdown")
    assert redis.wait() == 0 and not live_files(redis.pid)


def test_an_nginx_worker_of_another_user(leaktrace, start, tmp_path):
    def fetch(paths):
        return leaktrace.native("curl", "-s", "--unix-socket", "nginx.sock", f"http://localhost/{paths}").stdout

    (tmp_path / "nginx.conf").write_text(NGINX)
    master = start("nginx", "-p", ".", "-c", "nginx.conf", "-e", "stderr")
    harness.wait_until(lambda: "404" in fetch(""))
    worker = Path(f"/proc/{master.pid}/task/{master.pid}/children").read_text().strip()
    for pid in [master.pid, worker] if os.geteuid() == 0 else [master.pid]:
        succeed(leaktrace, "attach", pid)
    assert fetch("[1-200]").count("<title>404") == 200
    if os.geteuid() == 0:
        assert live_blocks(leaktrace, worker)["ngx_alloc"] >= 400
    master.send_signal(signal.SIGQUIT)
    assert master.wait() == 0 and not live_files(master.pid) and not live_files(worker)
