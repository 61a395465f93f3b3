"""A crash gets its stack, and no headline says PASS of a program that crashed or failed."""

import json
import signal
import xml.etree.ElementTree as ElementTree

import pytest

from harness import functions
from reporting import last_line


@pytest.mark.parametrize(("case", "number", "address", "stack"), [
    ("null_write", signal.SIGSEGV, 8, ["null_write", "main"]),
    ("null_call", signal.SIGSEGV, 0, ["null_call", "main"]),
    ("on_thread", signal.SIGSEGV, 8, ["null_write", "write_on_thread"]),
    ("aborts", signal.SIGABRT, 0, ["aborts", "main"]),
    ("overflows", signal.SIGSEGV, None, ["overflows", "overflows"]),
])
def test_the_signal_the_address_and_the_stack(leaktrace, lifetimes, case, number, address, stack):
    result = leaktrace.run(lifetimes, case, options=["--quiet"])
    [crash] = result.report["crashes"]
    assert (result.status, result.report["verdict"], crash["signal"]) == (-number, "pass", number)
    assert address in (crash["address"], None)
    assert functions(crash["stack"])[-2:] == stack
    assert f"crash: signal {number.value} ({number.name})" in result.stderr and f"> {stack[0]}" in result.stderr
    assert last_line(result).startswith("leaktrace: CRASHED: ")


def test_under_a_quiet_preload(leaktrace, lifetimes):
    result = leaktrace.native(lifetimes, "null_write", env={"LD_PRELOAD": leaktrace.library, "LEAKTRACE_QUIET": "1"})
    assert result.status == -signal.SIGSEGV
    assert "at address 0x8" in result.stderr and "> null_write" in result.stderr and "PASS" not in result.stderr


@pytest.mark.parametrize(("case", "status", "junit", "level"), [("null_write", -11, "error", "error"),
                                                                ("in_child", 0, "skipped", "warning")])
def test_every_output_has_it(leaktrace, lifetimes, case, status, junit, level):
    """A child's crash may be what its parent tests for, so it turns no CI job red."""
    result = leaktrace.run(lifetimes, case, options=["--output", "a.sarif,a.junit.xml,a.xml,a.html"],
                           env={"GITHUB_ACTIONS": "true"})
    text = {name: (leaktrace.directory / f"a.{name}").read_text() for name in ("sarif", "junit.xml", "xml", "html")}
    assert result.status == status and f"::{level} " in result.stderr
    assert [(each["ruleId"], each["level"]) for each in json.loads(text["sarif"])["runs"][0]["results"]] == [
        ("crash", level)]
    assert ElementTree.XML(text["junit.xml"]).find(f".//testcase[@classname='leaktrace.crash']/{junit}") is not None
    fatal = ElementTree.XML(text["xml"]).find("fatal_signal")
    assert [fatal.findtext(name) for name in ("signame", "siaddr", "stack/frame/fn")] == [
        "SIGSEGV", "0x8", "null_write"]
    assert "<h1>CRASHED</h1>" in text["html"]


def test_in_valgrinds_words(leaktrace, lifetimes):
    log = leaktrace.tool("-q", "--leak-check=full", lifetimes, "null_write").stderr
    assert "Process terminating with default action of signal 11 (SIGSEGV)" in log
    assert " Access not within mapped region at address 0x8" in log and "null_write (lifetimes.c:" in log


@pytest.mark.parametrize(("case", "status", "headline"), [("fails", 3, "EXIT 3"), ("terminated", -15, "KILLED")])
def test_a_program_that_failed_is_not_called_a_pass(leaktrace, lifetimes, case, status, headline):
    result = leaktrace.run(lifetimes, case)
    assert (result.report["verdict"], result.report["crashes"]) == ("pass", [])
    for each in (result, leaktrace.native(lifetimes, case, env={"LD_PRELOAD": leaktrace.library})):
        assert each.status == status and last_line(each).startswith(f"leaktrace: {headline}: no leaks in lifetimes")
    assert leaktrace.run(lifetimes, case, options=["--quiet"]).stderr == ""


@pytest.mark.parametrize("options", [[], ["--baseline", "empty"]], ids=["plain", "baseline"])
def test_what_was_open_at_a_crash_is_listed_but_not_gated(leaktrace, build, options):
    program = build("""
        #include <stdio.h>
        #include <stdlib.h>
        #include <sys/wait.h>
        #include <unistd.h>
        int main(int count, char **words) {
            int is_child = !fork();
            FILE *file = fopen("/dev/null", "r");
            if (is_child)
                abort();
            wait(NULL);
            return count > 1 ? 0 : fclose(file);
        }""")
    leaktrace.run("true", options=["--baseline", "empty", "--update-baseline"])
    for arguments, status, crashed in (([], 0, [True]), (["forget"], 23, [False, True])):
        result = leaktrace.run(program, *arguments, options=["--fail-on", "resources", *options])
        assert (result.status, [each["crashed"] for each in result.report["resources"]]) == (status, crashed)
        assert "not gated: the process crashed" in result.stderr


@pytest.mark.parametrize(("arguments", "headline"), [(["forked"], "PASS"), ([], "CRASHED")])
def test_a_death_test_is_listed_and_leaves_the_headline_alone(leaktrace, build, tmp_path, arguments, headline):
    (tmp_path / "dies.cpp").write_text("""
        #include <cstdlib>
        #include <sys/wait.h>
        #include <unistd.h>
        namespace testing { struct Test { __attribute__((noipa)) static void Run() { abort(); } }; }
        int main(int count, char **) {
            if (count == 1 || !fork())
                testing::Test::Run();
            wait(nullptr);
        }""")
    result = leaktrace.run(build(tmp_path / "dies.cpp"), *arguments)
    assert last_line(result).startswith(f"leaktrace: {headline}: ") and len(result.report["crashes"]) == 1
