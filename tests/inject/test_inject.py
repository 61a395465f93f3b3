"""leaktrace inject: which calls fail and how, and what counts as a finding."""

import re
import shlex
import shutil
import signal
from pathlib import Path

import pytest

import harness
from harness import SUBJECTS, functions


@pytest.fixture
def failures(build):
    return build(SUBJECTS / "failures.c")


def inject(leaktrace, *command, options=()):
    return leaktrace.run(*command, verb="inject", options=options)


def findings(report):
    leaks = [leak for leak in report["leaks"] if leak["kind"] == "definite"]
    return [*leaks, *report["resources"], *report["errors"], *report["crashes"]]


def summary(finding):
    injected = finding["injected"]
    return functions(finding["stack"])[0], injected["function"], injected["errno"], functions(injected["stack"])[0]


def logged(leaktrace):
    return set((leaktrace.directory / "failed").read_text().splitlines())


@pytest.mark.parametrize("options", [[], ["--allocator", "native"], ["--guard", "redzone"], ["--jobs", "1"]])
def test_three_faulty_error_paths_give_three_findings(options, leaktrace, build):
    result = inject(leaktrace, build(SUBJECTS / "config.c"), options=options)
    assert result.status == 23
    assert [summary(finding) for finding in findings(result.report)] == [
        ("entry_new", "strdup", "ENOMEM", "entry_new"), ("table_add", "realloc", "ENOMEM", "table_add"),
        ("load", "read", "EIO", "load")]
    assert result.report["injection"] == {"contexts": 8, "tried": 8, "gave_up": 0, "timed_out": 0, "not_reached": 0,
                                          "not_repeated": 0, "interrupted": False}
    assert len(result.report["processes"]) == 1


def test_each_finding_repeats_from_the_command_that_is_printed(leaktrace, build, tmp_path):
    build(SUBJECTS / "config.c")
    result = inject(leaktrace, "./config")
    commands = re.findall(r"^  again: leaktrace (.*)$", result.stderr, re.MULTILINE)
    (tmp_path / "elsewhere").mkdir()
    shutil.copy(tmp_path / "config", tmp_path / "elsewhere")
    elsewhere = harness.Leaktrace(leaktrace.prefix, tmp_path / "elsewhere")
    assert len(commands) == 3
    for words in map(shlex.split, commands):
        [finding] = [each for each in findings(result.report) if each["injected"]["key"] == words[2]]
        again = elsewhere.run(*words[4:], options=words[1:3])
        [repeated] = findings(again.report)
        assert again.status == 23 and summary(repeated) == summary(finding)
        assert repeated["injected"]["key"] == words[2]
        preloaded = elsewhere.preload("./config", env={"LEAKTRACE_INJECT": words[2].upper()})
        assert preloaded.status == 23 and summary(findings(preloaded.report)[0]) == summary(finding)


def test_a_key_works_with_explain(leaktrace, build):
    leak = findings(inject(leaktrace, build(SUBJECTS / "config.c")).report)[1]
    result = leaktrace.run("./config", verb="explain", options=["--inject", leak["injected"]["key"]])
    assert "last held by" in result.stderr and findings(result.report)[0]["lost"]["holder"]["member"] == "entries"


def test_a_debugger_can_stop_at_the_failure(leaktrace, failures):
    if not shutil.which("gdb") or harness.EMULATION:
        pytest.skip("needs gdb")
    key = inject(leaktrace, failures, "pair").report["leaks"][0]["injected"]["key"]
    steps = ["set breakpoint pending on", "break leaktrace_call_fails", "run", "backtrace"]
    result = leaktrace.run("gdb", "--batch", *(f"-ex={step}" for step in steps), "--args", failures, "pair",
                           options=["--inject", key])
    assert re.search(r"in obtain \(size=(size@entry=)?20\)", result.stdout), result.stdout + result.stderr


def test_every_call_fails_as_the_real_one_and_handling_that_is_no_finding(leaktrace, failures):
    result = inject(leaktrace, failures, "handles_everything")
    assert result.status == 0 and findings(result.report) == []
    assert logged(leaktrace) == {
        *(f"{name} ENOMEM" for name in "malloc calloc realloc strdup posix_memalign aligned_alloc mmap fopen".split()),
        "open EMFILE", "fopen EMFILE", "socketpair EMFILE", "read EIO", "fread EIO", "write ENOSPC", "send ECONNRESET",
        "pthread_create EAGAIN", "fork EAGAIN", "posix_spawn EAGAIN"}


def test_new_throws(leaktrace, build):
    result = inject(leaktrace, build(SUBJECTS / "failures.cpp"))
    [leak] = findings(result.report)
    assert (leak["bytes"], leak["injected"]["function"]) == (40, "operator new[]")
    assert logged(leaktrace) == {"array", "aligned", "nothrow"} and result.report["injection"]["gave_up"] == 1


@pytest.mark.parametrize(("calls", "kinds"), [("alloc", ["definite", "definite"]), (" IO,", ["descriptor"])])
def test_calls_chooses_the_kind(calls, kinds, leaktrace, build):
    result = inject(leaktrace, build(SUBJECTS / "config.c"), options=["--calls", calls])
    assert [finding["kind"] for finding in findings(result.report)] == kinds


def test_a_fault_that_many_contexts_reach_is_shown_once(leaktrace, failures):
    result = inject(leaktrace, failures, "many_callers")
    assert (len(findings(result.report)), result.report["injection"]["tried"]) == (1, 7)


def test_all_that_one_path_loses_is_shown(leaktrace, failures):
    leaks = findings(inject(leaktrace, failures, "loses_two").report)
    assert [leak["bytes"] for leak in leaks] == [2, 1] and leaks[0]["injected"] == leaks[1]["injected"]


def test_the_c_librarys_own_faults_are_left_out(leaktrace, failures):
    result = inject(leaktrace, failures, "sets_locale")
    assert (result.status, findings(result.report)) == (0, []) and result.report["injection"]["tried"] > 1


def test_a_limit_is_spent_on_distinct_sites_first(leaktrace, failures):
    result = inject(leaktrace, failures, "many_callers", "crashes", options=["--limit", "4"])
    report = result.report
    assert (report["injection"]["tried"], len(report["crashes"]), len(report["leaks"])) == (4, 1, 1)


def test_a_crash_fails_the_gate(leaktrace, failures):
    result = inject(leaktrace, failures, "crashes")
    [crash] = findings(result.report)
    assert (result.status, crash["signal"], crash["hang"]) == (23, signal.SIGSEGV, False)
    assert summary(crash) == ("crashes", "malloc", "ENOMEM", "obtain")
    assert inject(leaktrace, failures, "crashes", options=["--fail-on", "definite"]).status == 0


@pytest.mark.parametrize("way", ["catches_crash", "exits_at_crash", "aborts_at_crash"])
def test_a_crash_that_the_programs_handler_gets_is_a_crash_and_no_leak(way, leaktrace, failures):
    result = inject(leaktrace, failures, way)
    [crash] = findings(result.report)
    assert (result.status, crash["signal"], functions(crash["stack"])[0]) == (23, signal.SIGSEGV, "crashes")
    again = leaktrace.run(failures, way, options=["--inject", crash["injected"]["key"]])
    assert again.status != 0 and [summary(each) for each in again.report["crashes"]] == [summary(crash)]


def test_a_fault_that_the_first_run_handles_too_is_no_crash(leaktrace, failures):
    result = inject(leaktrace, failures, "pair", "faults_on_purpose")
    assert [finding["kind"] for finding in findings(result.report)] == ["definite"]


def test_a_pipe_within_one_process_never_fails(leaktrace, failures):
    result = inject(leaktrace, failures, "wakes_itself")
    assert (result.status, result.report["injection"]["contexts"]) == (0, 1)


def test_a_double_free(leaktrace, failures):
    result = inject(leaktrace, failures, "frees_twice")
    assert (result.status, [error["kind"] for error in findings(result.report)]) == (23, ["double-free"])


@pytest.mark.parametrize("guard", ["overflow", "redzone"])
def test_it_combines_with_guards(guard, leaktrace, failures):
    result = inject(leaktrace, failures, "overflows", options=["--guard", guard])
    [error] = findings(result.report)
    assert result.status == 23 and error["block"]["size"] == 16
    assert f"again: leaktrace run --guard {guard} --inject" in result.stderr


def test_a_hang_has_its_stack(leaktrace, failures):
    result = inject(leaktrace, failures, "hangs", options=["--timeout", "2"])
    [hang] = findings(result.report)
    assert (result.status, hang["hang"], result.report["injection"]["timed_out"]) == (23, True, 1)
    assert "wait_for_ever" in functions(hang["stack"]) and "1 hang after a failed call" in result.stderr


def test_a_run_that_blocks_all_signals_leaves_nothing_behind(leaktrace, failures, tmp_path):
    result = inject(leaktrace, failures, "leaves_a_daemon", options=["--timeout", "2"])
    [hang] = findings(result.report)
    assert hang["hang"] and functions(hang["injected"]["stack"])[:2] == ["obtain", "leaves_a_daemon"]
    assert not Path("/proc", (tmp_path / "daemon").read_text()).exists()


def test_giving_up_is_counted_and_is_no_finding(leaktrace, failures):
    result = inject(leaktrace, failures, "gives_up")
    assert (result.status, findings(result.report), result.report["injection"]["gave_up"]) == (0, [], 3)
    assert "PASS" in result.stderr and "4 of 4 calls tried (3 gave up)" in result.stderr


def test_a_run_that_could_not_be_checked_counts_as_giving_up(leaktrace, failures):
    result = inject(leaktrace, failures, "vanishes")
    assert result.status == 0 and "3 of 3 calls tried (3 gave up)" in result.stderr


def test_the_first_run_is_gated_as_by_run_and_its_leaks_are_not_repeated(leaktrace, failures):
    result = inject(leaktrace, failures, "always_leaks")
    [leak] = findings(result.report)
    assert (result.status, leak["bytes"], "injected" in leak) == (23, 100, False)


def test_only_the_first_runs_status_counts(leaktrace, failures):
    assert inject(leaktrace, "sh", "-c", "./failures gives_up; exit 3").status == 3


def test_a_command_that_never_repeats_itself_is_unchecked(leaktrace, failures):
    result = inject(leaktrace, failures, "runs_once")
    assert (result.status, result.report["injection"]["not_reached"]) == (125, 2)


def test_a_key_that_no_call_has_is_unchecked(leaktrace, failures):
    result = leaktrace.run(failures, "pair", options=["--inject", "800000000000"])
    assert result.status == 125 and "no call has the key 800000000000" in result.stderr


@pytest.mark.parametrize(("ways", "status"), [("leaks_then_hangs", 23), ("leaves_a_daemon", 125)])
def test_an_interrupted_search_reports_what_it_has(ways, status, leaktrace, failures, tmp_path):
    command = [leaktrace.command, "inject", "--jobs", "1", "--timeout", "1000", "--", failures, ways]
    with harness.started(command, tmp_path) as process:
        harness.wait_until((tmp_path / "daemon").exists)
        process.send_signal(signal.SIGINT)
        _, report = process.communicate(timeout=harness.TIME_LIMIT)
    assert process.returncode == status and "before the search was interrupted" in report
    assert not Path("/proc", (tmp_path / "daemon").read_text()).exists()


@pytest.mark.parametrize(("options", "message"), [
    (["--calls", "disk"], "'disk' is not one of alloc, io"), (["--calls", ","], "needs alloc, io or both"),
    (["--jobs", "0"], "--jobs: '0' is not a whole number"), (["--jobs", "9999"], "at most 256"),
    (["--timeout", "nan"], "is not a number of seconds"), (["--budget", "1h"], "is not a number of seconds"),
    (["--shard", "0/2"], "the first is 1"), (["--shard", "3/2"], "is not a part such as 2/4"),
    (["--sample", "1M"], "cannot be used with SAMPLE"), (["--inject", "3f9c21aa"], "is not a key of 12"),
    (["--inject", "800000000000"], "chooses the calls itself")])
def test_bad_flags_are_refused_before_anything_runs(options, message, leaktrace, tmp_path):
    result = inject(leaktrace, "touch", "ran", options=options)
    assert result.status == 125 and message in result.stderr and not (tmp_path / "ran").exists()
