"""`leaktrace run` as the stand-in for its command: statuses, signals, the terminal, and what it leaves behind."""

import os
import pty
import select
import shutil
import signal

import pytest

import harness


@pytest.mark.parametrize("status", [0, 1, 23, 125, 255])
def test_a_clean_program_keeps_its_status(leaktrace, clean, status):
    result = leaktrace.run(clean, str(status))
    assert (result.status, result.stdout, result.report["verdict"]) == (status, "ok\n", "pass")


def test_a_leak_replaces_the_status_unless_told_not_to(leaktrace, leaky):
    assert leaktrace.run(leaky, "3").status == 23
    assert leaktrace.run(leaky, "3", options=["--exit-code", "9"]).status == 9
    assert leaktrace.run(leaky, "3", options=["--exit-code", "0"]).status == 3


@pytest.mark.parametrize("name, content, mode, status, message", [
    ("no-such-command", None, 0, 127, "no-such-command: command not found"),
    ("./missing", None, 0, 127, "./missing: command not found"),
    ("here", b"#!/bin/sh\n", 0o755, 127, "write ./here"),
    ("./orphan", b"#!/no/such/shell\n", 0o755, 127, "interpreter"),
    ("./data", b"text", 0o644, 126, "Permission denied"),
    ("./broken", b"\x7fELF" + bytes(100), 0o755, 126, "Exec format error"),
    ("/", None, 0, 126, "Is a directory"),
])
def test_a_command_that_cannot_start(leaktrace, tmp_path, name, content, mode, status, message):
    if content:
        (tmp_path / name).write_bytes(content)
        (tmp_path / name).chmod(mode)
    result = leaktrace.run(name)
    assert (result.status, result.reports) == (status, [])
    assert message in result.stderr and result.stderr.count("\n") == 1


def test_a_script_without_a_first_line_runs_in_the_shell(leaktrace, leaky, tmp_path):
    (tmp_path / "script").write_text("./leaky\n")
    (tmp_path / "script").chmod(0o755)
    assert leaktrace.run("./script").total("definite") == (1, 100)


@pytest.mark.parametrize("options", [["--dir", "/dev/null/traces"], ["--depth", "deep"]])
def test_a_bad_option_stops_the_run_before_the_command(leaktrace, clean, options):
    result = leaktrace.run(clean, options=options)
    assert (result.status, result.stdout, result.stderr.count("\n")) == (125, "", 1)


def test_arguments_and_input_arrive_unchanged(leaktrace):
    result = leaktrace.run("sh", "-c", 'printf "[%s]" "$0" "$@"; cat', "--quiet", "", "a b", stdin="input")
    assert result.stdout == "[--quiet][][a b]input"


def test_descriptors_signal_mask_and_dispositions_are_the_callers(leaktrace):
    caller = ["/usr/bin/python3", "-c", """if True:
        import os, signal, sys
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.dup2(1, 7)
        os.close(0)
        os.execvp(sys.argv[1], sys.argv[1:])"""]
    for probe in (["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"], ["ls", "/proc/self/fd"]):
        result = leaktrace.native(*caller, leaktrace.command, "run", *probe)
        assert (result.status, result.stdout) == (0, leaktrace.native(*caller, *probe).stdout)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_reaches_the_command_and_run_dies_of_it(leaktrace, mishap, tmp_path, number, send):
    command = ["env", "--default-signal", leaktrace.command, "run", mishap, "wait-for-signal"]
    with harness.started(command, tmp_path) as process:
        process.stdout.readline()
        send(process.pid, number)
        _, report = process.communicate(timeout=harness.TIME_LIMIT)
    assert process.returncode == -number
    assert "lose_block" in report


def test_a_command_that_handles_a_signal_goes_on(leaktrace, tmp_path):
    script = "trap 'echo caught; exit 7' USR1; echo ready; while :; do sleep 0.01; done"
    with harness.started([leaktrace.command, "run", "sh", "-c", script], tmp_path) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGUSR1)
        assert process.communicate(timeout=harness.TIME_LIMIT)[0] == "caught\n"
    assert process.returncode == 7


def test_a_killed_command_is_never_green(leaktrace, mishap):
    result = leaktrace.run(mishap, "raise", "9")
    assert (result.status, result.report["verdict"]) == (-signal.SIGKILL, "unchecked")


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], harness.TIME_LIMIT)[0], seen
        seen += os.read(terminal, 1)
    return seen


def test_job_control_works_on_a_terminal(leaktrace, tmp_path):
    (tmp_path / "job.py").write_text("""if True:
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print("waiting", flush=True)
        print("read", input().upper(), flush=True)
        print("sender", signal.sigwaitinfo([signal.SIGINT]).si_pid, flush=True)
        sys.exit(5)""")
    terminal, other_end = pty.openpty()
    shell = ["setsid", "--wait", "--ctty", "env", "--default-signal", "bash", "--norc", "--noediting", "-i"]
    with harness.started(shell, tmp_path, {"PS1": "prompt>"}, stdin=other_end, stdout=other_end, stderr=other_end):
        try:
            for typed, answer in [
                (f"'{leaktrace.command}' run --fail-on none /usr/bin/python3 job.py\n", b"waiting"),
                ("\x1a", b"Stopped"),
                ("fg\n", b"job.py"),
                ("text\n", b"read TEXT"),
                ("\x03", b"sender 0\r"),  # the terminal itself
                ("echo status $?; exit\n", b"status 5"),
            ]:
                os.write(terminal, typed.encode())
                read_until(terminal, answer)
                if answer == b"Stopped":
                    read_until(terminal, b"prompt>")
        finally:
            os.close(terminal)
            os.close(other_end)


def test_the_run_directory_is_private_and_is_removed(leaktrace):
    result = leaktrace.run("sh", "-c", 'echo "$LEAKTRACE_RUN"; stat -c %a "$LEAKTRACE_RUN" "$LEAKTRACE_RUN/.."')
    directory, *modes = result.stdout.split()
    assert modes == (["1733", "711"] if os.geteuid() == 0 else ["700", "700"])  # root's children may change user
    assert not os.path.exists(os.path.dirname(directory))


def test_killing_run_ends_the_command_and_removes_the_run_directory(leaktrace, tmp_path):
    command = [leaktrace.command, "run", "sh", "-c", 'echo "$LEAKTRACE_RUN"; exec sleep 1000']
    with harness.started(command, tmp_path) as process:
        directory = os.path.dirname(process.stdout.readline())
        process.kill()
        process.communicate(timeout=harness.TIME_LIMIT)  # ends once nobody holds the pipes
    harness.wait_until(lambda: not os.path.exists(directory))


def test_a_command_that_removes_the_run_directory_is_unchecked(leaktrace):
    result = leaktrace.tool("run", "sh", "-c", 'rm -r "$LEAKTRACE_RUN"')
    assert result.status == 125 and "removed or damaged" in result.stderr


@pytest.mark.parametrize("name", ["with space", "with:colon", "$ORIGIN"])
def test_an_awkward_prefix_and_temporary_directory_work(prefix, leaky, tmp_path, name):
    moved = harness.Leaktrace(shutil.copytree(prefix, tmp_path / name), tmp_path)
    result = moved.run("sh", "-c", "./leaky", env={"TMPDIR": moved.prefix})
    assert (result.status, result.total("definite")) == (23, (1, 100))


def test_the_build_tree_works(leaktrace, leaky):
    assert leaktrace.native(harness.BUILD / "src/tool/leaktrace", "run", leaky).status == 23


def test_a_missing_library_is_named(prefix, clean, tmp_path):
    broken = harness.Leaktrace(shutil.copytree(prefix, tmp_path / "prefix"), tmp_path)
    broken.library.unlink()
    result = broken.run(clean)
    assert (result.status, result.stdout) == (125, "")
    assert "libleaktrace.so; install" in result.stderr


def test_other_preloads_stay_behind_ours(leaktrace):
    result = leaktrace.run("printenv", "LD_PRELOAD", options=["--allocator", "jemalloc"],
                           env={"LD_PRELOAD": "libm.so.6 libz.so.1"})
    names = [os.path.basename(entry) for entry in result.stdout.strip().split(":")]
    assert names == ["libleaktrace.so", "libjemalloc.so.2", "libm.so.6", "libz.so.1"]


def test_dir_keeps_traces_that_give_the_same_verdict(leaktrace, leaky, tmp_path):
    assert leaktrace.run("sh", "-c", "./leaky; ./leaky; :", options=["--dir", "new/traces"]).status == 23
    assert len(list(tmp_path.glob("new/traces/*.trace"))) == 3
    assert leaktrace.tool("report", "new/traces").status == 23


@pytest.mark.parametrize("flag, place", [("--dir", "traces"), ("--output", "all.trace")])
def test_saved_traces_remember_what_was_unchecked(leaktrace, build, clean, flag, place):
    build(harness.SUBJECTS / "leaky.c", "-static", name="static")
    assert leaktrace.run("sh", "-c", "./static; ./clean", options=[flag, place]).status == 125
    for command, status in [(["report"], 125), (["tree"], 0), (["why"], 0), (["diff", place], 0),
                            (["diff", "--max-growth", "1M", place], 125)]:
        result = leaktrace.tool(*command, place)
        assert result.status == status and "static is statically linked" in result.stderr


@pytest.mark.parametrize("flag, place", [("--dir", "traces"), ("--output", "all.trace")])
def test_saved_traces_remember_that_the_command_was_killed(leaktrace, build, clean, flag, place):
    program = build('#include <signal.h>\n#include <stdlib.h>\nint main() { system("./clean"); raise(SIGKILL); }')
    assert leaktrace.run(program, options=[flag, place]).report["verdict"] == "unchecked"
    result = leaktrace.tool("report", place)
    assert result.status == 125 and "could not be checked: it was killed" in result.stderr


def test_a_command_that_leaves_by_a_system_call_is_not_called_killed(leaktrace, build):
    result = leaktrace.run(build("""int main() {
        #ifdef __x86_64__
        asm("mov $231, %eax; xor %edi, %edi; syscall");
        #else
        asm("mov x8, 94; mov x0, 0; svc 0");
        #endif
    }"""))
    assert result.status == 125 and "program ended without the C library's exit" in result.stderr


def test_only_must_match_under_run_but_not_in_each_preloaded_process(leaktrace, leaky):
    assert leaktrace.run(leaky, options=["--only", "laeky"]).status == 125
    result = leaktrace.preload(leaky, "3", env={"LEAKTRACE_ONLY": "laeky"})
    assert (result.status, result.stderr) == (3, "")


@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_a_log_on_standard_output_does_not_replace_the_file_behind_it(leaktrace, clean, tmp_path, name):
    script = f'{{ echo before; "$0" --leak-check=full --log-file={name} ./clean; echo after; }} >log'
    assert leaktrace.native("sh", "-c", script, leaktrace.command).status == 0
    lines = (tmp_path / "log").read_text().splitlines()
    assert lines[:2] + lines[-1:] == ["before", "ok", "after"] and "leaktrace: PASS" in lines[-2]


def test_no_file_takes_the_place_of_a_closed_standard_error(leaktrace, leaky, tmp_path):
    script = '"$0" run --events events.csv sh -c "test ! -e /dev/fd/2 && ./leaky" 2>&-'
    assert leaktrace.native("sh", "-c", script, leaktrace.command).stdout == "ok\n"
    assert "leaktrace: FAIL" not in (tmp_path / "events.csv").read_text()


def test_valgrinds_flag_that_skips_children_spares_the_command(leaktrace, leaky):
    assert leaktrace.run(leaky, options=["--trace-children-skip=*"]).status == 23
    assert leaktrace.run("sh", "-c", "./leaky; :", options=["--trace-children-skip=*/leaky"]).status == 0


def test_a_flag_of_valgrinds_does_not_hide_what_fails(leaktrace, build):
    program = build("#include <stdlib.h>\nvoid *kept;\nint main() { kept = malloc(7); }")
    result = leaktrace.run(program, options=["--fail-on", "reachable", "--num-callers=9"])
    assert (result.status, [leak["bytes"] for leak in result.report["leaks"]]) == (23, [7])


def test_outputs_are_written_when_standard_error_is_a_closed_pipe(leaktrace, leaky, tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    with harness.started([leaktrace.command, "run", "--output", "out.json", leaky], tmp_path, stderr=writer) as process:
        process.communicate(timeout=harness.TIME_LIMIT)
    os.close(writer)
    assert process.returncode in (23, 125) and '"fail"' in (tmp_path / "out.json").read_text()


def test_an_inner_run_answers_for_its_own_command(leaktrace, leaky):
    result = leaktrace.run("sh", "-c", f"'{leaktrace.command}' run ./leaky; echo $?")
    assert (result.stdout, result.status, result.processes("leaky")) == ("ok\n23\n", 0, [])
