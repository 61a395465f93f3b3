"""One verdict for a process tree: what is followed, what is gated, and what is named as unchecked."""

import os
import shutil
import signal

import pytest

import harness

PYTHON = "/usr/bin/python3"
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


def assert_leaks(result, count):
    assert (result.status, result.total("definite")) == (23, (count, 100 * count)), result.stderr


def assert_unchecked(result, reason):
    assert (result.status, result.report["verdict"]) == (125, "unchecked"), result.stderr
    assert reason in " ".join(result.stderr.split())


@pytest.mark.parametrize("script", [
    "./leaky | cat",
    "./leaky || true",
    "./leaky & wait",
    "echo $(./leaky)",
    "exec ./leaky",
    "env -i ./leaky",
    "env -u LD_PRELOAD ./leaky",
    "env -u LEAKTRACE_RUN ./leaky",
    "LD_PRELOAD=libm.so.6 ./leaky",
    "env -i sh -c 'env -i ./leaky'",
    "here=$PWD; cd /; $here/leaky",
    "PATH=$PWD:$PATH; echo | xargs leaky",
    "setsid --wait timeout 100 nice ./leaky",
    "./leaky 2>&-",
    "cp leaky gone; ./gone; rm gone",
])
@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_leak_is_found_wherever_the_child_runs(leaktrace, leaky, shell, script):
    result = leaktrace.run(shell, "-c", script)
    assert_leaks(result, 1)
    assert result.stdout == "ok\n"


@pytest.mark.parametrize("way", ["spawn-bare", "system-bare", "popen-bare", "exec-descriptor"])
def test_a_child_with_an_empty_environment_is_checked(leaktrace, mishap, leaky, way):
    assert_leaks(leaktrace.run(mishap, way, leaky), 2)


def test_children_keep_their_status_and_print_nothing(leaktrace, leaky):
    assert leaktrace.run("sh", "-c", "./leaky 2>&1; echo $?; ./leaky 4 2>&1; echo $?").stdout == "ok\n0\nok\n4\n"


def test_equal_leaks_of_many_processes_are_one(leaktrace, leaky):
    result = leaktrace.run("sh", "-c", "seq 200 | xargs -P 8 -I {} ./leaky")
    assert_leaks(result, 200)
    assert [leak["blocks"] for leak in result.report["leaks"]] == [200]
    assert {process["state"] for process in result.report["processes"]} == {"checked"}


def test_system_programs_are_gated_only_when_nothing_is_yours(leaktrace, clean):
    leaking = "perl -e 1"
    assert leaktrace.run("sh", "-c", leaking).status == 23
    result = leaktrace.run("sh", "-c", f"{leaking}; ./clean; :")
    assert (result.status, result.total("definite")) == (0, (0, 0))
    assert [process["command"] for process in result.report["processes"] if process["gated"]] == [["./clean"]]


def test_a_system_program_is_yours_once_it_loads_your_library(leaktrace, build):
    build("#include <stdlib.h>\nvoid lose(void) { void *volatile block = malloc(100); block = NULL; }",
          "-shared", "-fPIC", name="plugin.so")
    script = f"perl -e 1; {PYTHON} -c 'import ctypes; ctypes.CDLL(\"./plugin.so\").lose()'"
    assert_leaks(leaktrace.run("sh", "-c", script), 1)


@pytest.mark.parametrize("options, status", [
    (["--only", "clean"], 0), (["--skip", "lea*"], 0), (["--only", "*/leaky"], 23), (["--skip", "clean"], 23),
])
def test_only_and_skip_choose_what_is_gated(leaktrace, leaky, clean, options, status):
    assert leaktrace.run("sh", "-c", "./leaky; ./clean", options=options).status == status


DRIVERS = {
    "meson": ({"meson.build": "project('p')\nforeach name : ['first', 'second']\n"
                              "  test(name, find_program('./subject'))\nendforeach\n"},
              ["meson", "setup", "out"], ["meson", "test", "-C", "out"]),
    "ctest": ({"CTestTestfile.cmake": "add_test(first ./subject)\nadd_test(second ./subject)\n"},
              ["true"], ["ctest", "-j2"]),
    "make": ({"Makefile": "check: first second\nfirst:\n\t./subject\nsecond:\n\t./subject | sort | sed s/o/O/\n"},
             ["true"], ["make", "-j4", "check"]),
    "python": ({"drive.py": "import os, subprocess\nsubprocess.run(['./subject'], env={}, check=True)\n"
                            "assert os.system('./subject') == 0\n"},
               ["true"], [PYTHON, "drive.py"]),
}


@pytest.mark.parametrize("driver", DRIVERS)
def test_a_test_driver_works_as_it_stands(leaktrace, leaky, clean, tmp_path, driver):
    files, setup, command = DRIVERS[driver]
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    shutil.copy(clean, tmp_path / "subject")
    assert leaktrace.native(*setup).status == 0
    passing = leaktrace.run(*command)
    assert (passing.status, len(passing.processes("subject"))) == (0, 2), passing.stderr
    shutil.copy(leaky, tmp_path / "subject")
    assert_leaks(leaktrace.run(*command), 2)


def test_a_killed_child_is_listed_and_passes(leaktrace, mishap):
    result = leaktrace.run("sh", "-c", "./mishap raise 9; exit 0")
    assert (result.status, [process["state"] for process in result.processes("mishap")]) == (0, ["killed"])


def test_a_child_that_still_runs_is_listed_and_passes(leaktrace, mishap):
    result = leaktrace.run("sh", "-c", "mkfifo pipe; ./mishap wait-for-signal >pipe 2>&1 & read pid <pipe")
    assert (result.status, [process["state"] for process in result.processes("mishap")]) == (0, ["running"])


def test_a_child_that_outlives_the_run_ends_as_usual(leaktrace, mishap, tmp_path):
    script = "mkfifo pipe; exec 3<&0; (./mishap wait-for-input <&3; echo $?; ./mishap raise 0; echo $?) &"
    with harness.started([leaktrace.command, "run", "sh", "-c", script], tmp_path) as process:
        assert process.wait(harness.TIME_LIMIT) == 0
        assert process.communicate(timeout=harness.TIME_LIMIT)[0] == "ready\nok\n0\nok\n0\n"


def test_a_program_that_exec_replaced_is_not_judged(leaktrace, build, clean):
    launcher = build("""#include <stdlib.h>
        #include <unistd.h>
        int main(int argc, char **argv) { void *volatile block = malloc(100); block = 0; execv(argv[1], argv + 1); }""")
    result = leaktrace.run(launcher, clean)
    assert (result.status, len(result.report["processes"])) == (0, 1)
    assert_leaks(leaktrace.run(launcher, "/no/such/program"), 1)


LAUNCHERS = {
    "command": [],
    "exec": ["env"],
    "fork": ["bash", "-c", '"$0"; :'],
    "vfork": ["sh", "-c", '"$0"; :'],
    "spawn": [PYTHON, "-c", "import os, sys; os.waitpid(os.posix_spawn(sys.argv[1], sys.argv[1:], {}), 0)"],
    "system": [PYTHON, "-c", "import os, sys; os.system(sys.argv[1])"],
}


@pytest.mark.parametrize("flag", ["-static", "-static-pie"])
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_a_static_program_is_unchecked(leaktrace, build, launcher, flag):
    result = leaktrace.run(*LAUNCHERS[launcher], build(harness.SUBJECTS / "leaky.c", flag))
    assert_unchecked(result, "statically linked")
    assert result.stdout == "ok\n"


def test_a_static_program_can_be_skipped(leaktrace, build, clean):
    build(harness.SUBJECTS / "leaky.c", "-static", name="static")
    assert leaktrace.run("sh", "-c", "./static; ./clean", options=["--skip", "static"]).status == 0


def test_a_static_program_that_is_gone_is_unchecked(leaktrace, build):
    build(harness.SUBJECTS / "leaky.c", "-static", name="static")
    assert_unchecked(leaktrace.run("sh", "-c", "./static; rm static"), "its file is gone")


def test_a_script_is_judged_by_its_interpreter(leaktrace, build, tmp_path):
    static = build(harness.SUBJECTS / "leaky.c", "-static", name="static")
    (tmp_path / "script").write_text(f"#! {static} 0\n")
    (tmp_path / "script").chmod(0o755)
    assert_unchecked(leaktrace.run("./script"), f"{static} is statically linked")


def test_ldd_is_not_taken_for_a_static_program(leaktrace):
    result = leaktrace.run("ldd", "/bin/sh", options=["--fail-on", "none"])
    assert (result.status, {process["state"] for process in result.report["processes"]}) == (0, {"checked"})


@pytest.mark.parametrize("launcher", ["command", "fork"])
def test_a_program_with_its_own_malloc_is_unchecked(leaktrace, build, launcher):
    result = leaktrace.run(*LAUNCHERS[launcher], build(harness.SUBJECTS / "own_malloc.c", "-fno-builtin"))
    assert_unchecked(result, "malloc")
    assert result.stdout == "ok\n"


def test_a_command_that_cannot_load_its_libraries_is_unchecked(leaktrace, build):
    library = build("int unused;", "-shared", name="libgone.so")
    program = build(harness.SUBJECTS / "leaky.c", "-Wl,--no-as-needed", "-L.", "-lgone")
    library.unlink()
    assert_unchecked(leaktrace.run(program), "ended before leaktrace could start")


def test_a_child_that_cannot_load_its_libraries_is_listed(leaktrace, build):
    build("int unused;", "-shared", name="libelsewhere.so")
    build(harness.SUBJECTS / "leaky.c", "-Wl,--no-as-needed", "-L.", "-lelsewhere")
    result = leaktrace.run("sh", "-c", "./leaky; :")
    assert result.status == 0 and "leaky failed to load" in result.stderr


@pytest.mark.parametrize("launcher", ["command", "fork"])
def test_a_sanitized_program_is_unchecked(leaktrace, build, launcher):
    result = leaktrace.run(*LAUNCHERS[launcher], build(harness.SUBJECTS / "leaky.c", "-fsanitize=address"))
    assert_unchecked(result, "is built with a sanitizer")
    assert "does not come first" not in result.stderr


def test_a_program_under_valgrind_is_not_green(leaktrace, leaky):
    result = leaktrace.run("valgrind", "-q", leaky)
    assert result.status == 125 and "runs under Valgrind" in result.stderr


@pytest.mark.parametrize("mode, reason", [(0o4755, "is setuid"), (0o2755, "is setgid")])
@pytest.mark.parametrize("launcher", ["command", "fork"])
def test_a_privileged_program_is_unchecked(leaktrace, leaky, public, launcher, mode, reason):
    if os.statvfs(public).f_flag & os.ST_NOSUID:
        pytest.skip("/tmp is mounted nosuid")
    program = shutil.copy(leaky, public)
    os.chown(program, 65534, 65534)
    os.chmod(program, mode)
    assert_unchecked(leaktrace.run(*LAUNCHERS[launcher], program), reason)


def test_a_process_that_drops_privileges_is_reported(leaktrace, mishap, public):
    assert_leaks(leaktrace.run(mishap, "become-nobody"), 1)


def test_another_user_is_checked_from_a_private_prefix(prefix, leaky, public, tmp_path):
    (tmp_path / "private").mkdir(0o700)
    private = harness.Leaktrace(shutil.copytree(prefix, tmp_path / "private/prefix"), public)
    shutil.copy(leaky, public)
    assert_leaks(private.run(*AS_NOBODY, "sh", "-c", "./leaky; :", env={"TMPDIR": tmp_path / "private"}), 1)


def test_run_itself_works_as_another_user(prefix, leaky, public):
    installed = harness.Leaktrace(shutil.copytree(prefix, public / "prefix"), public)
    result = installed.native(*AS_NOBODY, installed.command, "run", shutil.copy(leaky, public))
    assert result.status == 23 and "lose_block" in result.stderr


def test_a_process_that_changes_its_root_is_judged(leaktrace, mishap, unshared, tmp_path):
    result = leaktrace.run(*unshared, "sh", "-c", f"./mishap change-root '{tmp_path}'; :")
    assert result.stdout == "ok\n"
    assert_leaks(result, 1)


def test_a_child_in_its_own_pid_namespace_is_checked(leaktrace, leaky, unshared):
    assert_leaks(leaktrace.run(*unshared, "--pid", "--fork", "sh", "-c", "./leaky; ./leaky; :"), 2)


FATAL = {
    "SIGTERM": (["raise", "15"], signal.SIGTERM),
    "SIGINT": (["raise", "2"], signal.SIGINT),
    "SIGPIPE": (["raise", "13"], signal.SIGPIPE),
    "SIGALRM": (["raise", "14"], signal.SIGALRM),
    "SIGTRAP": (["raise", "5"], signal.SIGTRAP),
    "abort": (["abort"], signal.SIGABRT),
    "crash": (["crash"], signal.SIGSEGV),
    "overflow-stack": (["overflow-stack"], signal.SIGSEGV),
}


@pytest.mark.parametrize("way", ["run", "preload"])
@pytest.mark.parametrize("death", FATAL)
def test_a_process_that_dies_leaves_its_report(leaktrace, mishap, way, death):
    arguments, number = FATAL[death]
    result = getattr(leaktrace, way)("env", "--default-signal", mishap, *arguments)
    assert (result.status, result.total("definite")) == (-number, (1, 100)), result.stderr


def test_a_child_dies_of_its_own_signal(leaktrace, mishap):
    result = leaktrace.run("sh", "-c", "./mishap raise 15; echo $?")
    assert_leaks(result, 1)
    assert result.stdout == "143\n"


@pytest.mark.parametrize("last, named", [("leaky", "leaky;"), ("other", "leaky and other programs;")])
def test_the_verdict_speaks_of_other_programs_only_if_there_are_some(leaktrace, leaky, last, named):
    shutil.copy(leaky, leaky.with_name("other"))
    result = leaktrace.run("sh", "-c", "./leaky; " * 5 + f"./{last}; true")
    assert f"600 bytes in 6 blocks leaked by {named}" in result.report["reason"]
