"""Another user of the machine can neither steer a verdict nor borrow leaktrace's rights."""

import json
import os
import shutil
import struct
import subprocess
from pathlib import Path

import pytest

import harness
from reporting import assert_refused
from service import SOURCE, live_files, serving

NOBODY = 65534
MOMENT_COUNT = 272  # its place in a live file


@pytest.fixture
def installed(leaktrace, public):
    """A leaktrace that every user can run, working in a directory that is root's alone."""
    shutil.copytree(leaktrace.prefix, public / "prefix")
    return harness.Leaktrace(public / "prefix", leaktrace.directory)


@pytest.fixture
def server(build):
    return build(SOURCE)


@pytest.fixture
def plant(leaktrace, server):
    """Puts a copy of a live profile where that of a process id would be: plant(PID, OWNER)."""
    with serving(leaktrace, server) as service, live_files(service.pid)[0].open("rb") as file:
        content = file.read(1 << 16)
    planted = []

    def put(pid, owner=-1):
        planted.append(Path(f"/tmp/leaktrace.{pid}.{os.getpid()}{len(planted)}.live"))
        planted[-1].write_bytes(content)
        os.chown(planted[-1], owner, -1)
        return planted[-1]

    yield put
    for path in planted:
        path.unlink(missing_ok=True)


@pytest.fixture
def unused_pid():
    """Beyond the kernel's limit, and not that of a test that runs at the same time."""
    return str((1 << 23) + os.getpid())


def as_user(user, *command, **more):
    return subprocess.run(command, user=user, group=user, extra_groups=[], cwd="/", text=True, capture_output=True,
                          check=False, **more)


def test_standard_input_and_missing_files_are_no_process_ids(leaktrace, leaky, plant):
    plant(0)
    assert leaktrace.preload(leaky).status == 23
    assert_refused(leaktrace.tool("report", "missing.trace"), "missing.trace: No such file")


def test_another_users_file_is_not_taken_for_an_ended_process(installed, plant, unused_pid):
    foreign = plant(unused_pid, NOBODY - 1)
    assert "no live profile" in as_user(NOBODY, installed.command, "report", unused_pid).stderr
    assert f"reading {foreign}, which belongs to user {NOBODY - 1}" in installed.tool("report", unused_pid).stderr
    plant(unused_pid, NOBODY)
    assert_refused(installed.tool("report", unused_pid), "several users")
    own = plant(unused_pid, 0)
    plant(unused_pid, NOBODY)
    assert f"`leaktrace report {own}`" in installed.tool("top", unused_pid).stderr


def test_nor_for_one_that_runs(installed, server, plant):
    with serving(installed, server, env={"LEAKTRACE_LIVE": "0"}) as service:
        plant(service.pid, NOBODY)
        assert_refused(installed.tool("report", service.pid), "no live profile")


@pytest.mark.parametrize("count", [513, 1 << 40, (1 << 64) - 1])
def test_the_runtime_takes_no_index_from_its_live_file(leaktrace, server, count):
    with serving(leaktrace, server, env={"LEAKTRACE_DIR": "kept"}) as service:
        service.send("grow 1")
        with live_files(service.pid)[0].open("r+b", buffering=0) as file:
            assert 0 < struct.unpack("<Q", os.pread(file.fileno(), 8, MOMENT_COUNT))[0] <= 512
            os.pwrite(file.fileno(), struct.pack("<Q", count), MOMENT_COUNT)
            service.send("grow 1000")
            assert 0 < struct.unpack("<Q", os.pread(file.fileno(), 8, MOMENT_COUNT))[0] <= 512
        assert service.finish() == 0


def test_nor_anything_else_that_could_crash_it(leaktrace, server):
    with serving(leaktrace, server) as service:
        service.send("grow 10")
        with live_files(service.pid)[0].open("r+b", buffering=0) as file:
            used = struct.unpack("<Q", file.read(24)[16:])[0]
            for filler in (b"\xff", b"\x7e", b"\0"):
                os.pwrite(file.fileno(), filler * used, 0)
                for command in ("grow 1000", "worker 10"):
                    service.send(command)
        service.send("lose 9")
        assert service.finish() == 23


@pytest.fixture
def daemon(installed, server):
    """A service that has become another user, who cannot read its executable."""
    server.chmod(0o700)
    with serving(installed, server) as service:
        assert service.send(f"setuid {NOBODY}") == "0"
        service.send("lose 33")
        yield service


@pytest.mark.parametrize("words", [["top", "--interval", "0.01"], ["check"], ["report"], ["tree", "--measure", "live"]],
                         ids=lambda words: words[0])
def test_root_reads_what_another_users_process_names_with_that_users_rights(installed, daemon, words):
    result = installed.tool(*words, daemon.pid)
    assert "server+0x" in result.stdout + result.stderr and "xmalloc" not in result.stdout + result.stderr


def test_also_when_the_profile_is_given_by_its_path(installed, daemon):
    result = installed.tool("report", live_files(daemon.pid)[0])
    assert "server+0x" in result.stderr and "xmalloc" not in result.stderr


def test_roots_own_files_are_still_read_and_written_as_root(installed, daemon, tmp_path):
    tmp_path.chmod(0o700)
    (tmp_path / "known").write_text("# none\n")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}
    assert installed.tool("check", "--suppressions", "known", "--output", "a.json,a.trace", daemon.pid,
                          env=env).status == 23
    assert "xmalloc" not in (tmp_path / "a.json").read_text()
    assert installed.tool("check", daemon.pid, daemon.pid).status == 23
    assert [installed.tool("snapshot", "--dir", "kept", daemon.pid).status for _ in range(2)] == [0, 0]
    assert installed.tool("diff", "--suppressions", "known", daemon.pid, "a.trace").status == 0
    written = [tmp_path / "a.json", tmp_path / "a.trace", tmp_path / "summary.md", *(tmp_path / "kept").iterdir()]
    assert [(path.stat().st_uid, path.stat().st_gid) for path in written] == [(0, 0)] * 5


def test_root_checks_the_processes_of_several_users_together(installed, server, public, daemon):
    with serving(installed, shutil.copy(server, public)) as other:
        assert other.send(f"setuid {NOBODY - 1}") == "0"
        other.send("lose 7")
        assert installed.tool("check", "--output", "a.json", daemon.pid, other.pid).status == 23
    assert json.loads((installed.directory / "a.json").read_text())["totals"]["definite"]["bytes"] == 40


PRIVILEGED = r"""
#include <leaktrace.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
void *volatile sink;
int main(int argc, char **argv) {
    sink = malloc(100);
    if (argc > 1) leaktrace_describe(sink);
    sink = NULL;
    printf("%lu %d %d\n", getauxval(AT_SECURE), !!getenv("LEAKTRACE_DIR"), !!getenv("OTHER"));
    return 7;
}"""


@pytest.fixture
def privileged(installed, build, public):
    """Runs, as another user, a setuid program that has the library linked in."""
    folder = installed.library.parent
    program = Path(shutil.copy(build(PRIVILEGED, "-Wl,--no-as-needed", f"-L{folder}", "-lleaktrace",
                                     f"-Wl,-rpath,{folder}"), public))
    os.chown(program, NOBODY - 1, NOBODY)
    program.chmod(0o4750)
    (public / "out").mkdir()
    os.chown(public / "out", NOBODY - 1, -1)

    def run(*words, **options):
        env = {"LEAKTRACE_DIR": f"{public}/out"} | {f"LEAKTRACE_{name}": value for name, value in options.items()}
        result = as_user(NOBODY, program, *words, env=env | {"OTHER": "1"})
        if result.stdout.startswith("0"):
            pytest.skip("setuid has no effect here")
        return result

    return run


@pytest.mark.parametrize("options", [{"DEPTH": "deep", "NO_SUCH": "1"}, {"OUTPUT": "{}/a.json", "EVENTS": "{}/a.csv"},
                                     {"RUN": "{}", "LIVE": "1", "QUIET": "1"}], ids=range(3))
def test_a_secure_process_takes_no_variable_and_passes_none_on(privileged, public, options):
    result = privileged(**{name: value.format(public / "out") for name, value in options.items()})
    assert (result.stdout, list((public / "out").iterdir())) == ("1 0 1\n", [])
    assert " is not checked: it runs with more rights than its caller" in result.stderr.splitlines()[0]


def test_a_secure_process_keeps_its_status_and_says_one_line(privileged):
    result = privileged()
    assert (result.returncode, result.stderr.count("\n")) == (7, 1)


def test_a_secure_process_prints_no_address(privileged):
    assert "0x" not in privileged("describe").stderr
