"""leaktrace in the place of Valgrind, and the recipes of docs/ci.md."""

import re
import shutil
import xml.etree.ElementTree as ElementTree

import pytest

from harness import ROOT, SEARCH_PATH
from reporting import assert_refused, last_line

PROGRAM = """#include <stdio.h>
#include <stdlib.h>
#include <string.h>
void *volatile sink;
int main(int count, char **words) {
    const char *what = count > 1 ? words[1] : "";
    puts("ran");
    sink = malloc(100);
    if (strstr(what, "possible")) sink = (char *)sink + 3;
    else if (strstr(what, "leak")) sink = 0;
    else if (!strstr(what, "keep")) free(sink);
    if (strstr(what, "twice")) free(sink);
    return strstr(what, "fail") != 0;
}
"""
GATE = ["--tool=memcheck", "--leak-check=full", "--error-exitcode=9"]
VALGRIND_CASES = [
    (GATE, "clean", 0), (GATE, "fail", 1), (GATE, "leak", 9), (GATE, "possible", 9), (GATE, "keep", 0),
    (GATE, "twice", 9), (["--leak-check=full"], "leak", 0), (["--leak-check=no", "--error-exitcode=9"], "leak", 0),
    ([*GATE, "--errors-for-leak-kinds=definite"], "possible", 0),
    ([*GATE, "--errors-for-leak-kinds=all", "--show-leak-kinds=all"], "keep", 9),
    ([*GATE, "--errors-for-leak-kinds=all", "--show-reachable=yes"], "clean", 0),
]


def summary(text):
    """The lines of a log that scripts look for."""
    return re.findall(r"(?:(?:lost|reachable|at exit): .* blocks|All heap blocks.*|ERROR SUMMARY: \d+ errors"
                      r"|\d+ bytes in \d+ blocks are \w+ \w+|Invalid free.*)", text)


@pytest.mark.parametrize("flags, what, status", VALGRIND_CASES)
def test_valgrinds_flags_give_its_status_and_its_summary(leaktrace, build, flags, what, status):
    program = build(PROGRAM)
    result = leaktrace.tool(*flags, program, what)
    assert (result.status, result.stdout) == (status, "ran\n")
    if shutil.which("valgrind") and "--leak-check=no" not in flags:
        valgrind = leaktrace.native("valgrind", *flags, program, what)
        assert (valgrind.status, sorted(summary(valgrind.stderr))) == (status, sorted(summary(result.stderr)))


def test_without_valgrinds_flags_it_is_run(leaktrace, build):
    result = leaktrace.tool(build(PROGRAM), "leak")
    assert result.status == 23 and last_line(result).startswith("leaktrace: FAIL")


def test_log_and_xml_files(leaktrace, build, tmp_path):
    result = leaktrace.tool(*GATE, "--log-file=%q{NAME}.%p.log", "--xml=yes", "--xml-file=out", "--num-callers=1",
                            "--gen-suppressions=all", build(PROGRAM), "leak", env={"NAME": "memcheck"})
    (log,) = tmp_path.glob("memcheck.*.log")
    assert (result.status, result.stderr) == (9, "")
    assert "definitely lost: 100 bytes in 1 blocks" in log.read_text() and "Memcheck:Leak" in log.read_text()
    assert ElementTree.parse(tmp_path / "out").findtext("error/kind") == "Leak_DefinitelyLost"


def test_quiet_notices_and_refusals(leaktrace, build):
    program = build(PROGRAM)
    assert leaktrace.tool("-q", *GATE, program).stderr == ""
    assert leaktrace.tool("-q", "--track-origins=yes", program).stderr == \
        "leaktrace: note: --track-origins has no effect: leaktrace does not check the use of uninitialised values\n"
    assert_refused(leaktrace.tool("--tool=helgrind", program), "memcheck only")
    assert_refused(leaktrace.tool("--leak-check=lots", program), "--leak-check: 'lots'")
    assert_refused(leaktrace.tool("--xml=yes", program), "--xml-file")


@pytest.mark.parametrize("children, status", [("yes", 9), ("no", 0)])
def test_trace_children(leaktrace, build, children, status):
    build(PROGRAM)
    driver = build('#include <stdlib.h>\nint main(void) { return system("./program leak"); }', name="driver")
    assert leaktrace.tool(*GATE, f"--trace-children={children}", driver).status == status


def recipe(heading, number=0):
    """A code block under a heading of docs/ci.md."""
    section = (ROOT / "docs/ci.md").read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.S)[number]


@pytest.fixture
def shell(leaktrace, tmp_path):
    """Runs shell commands in a project that has app.c, with leaktrace installed."""
    (tmp_path / "app.c").write_text(PROGRAM)
    return lambda commands: leaktrace.native("sh", "-ec", commands,
                                             env={"PATH": f"{leaktrace.command.parent}:{SEARCH_PATH}"})


@pytest.mark.parametrize("test, passes", [
    ("args: 'clean'", True), ("args: 'leak'", False),
    ("args: 'fail', should_fail: true", True), ("args: 'fail-leak', should_fail: true", False),
    ("args: 'leak', should_fail: true", False),
])
def test_meson(shell, tmp_path, test, passes):
    (tmp_path / "meson.build").write_text(f"project('app', 'c')\ntest('app', executable('app', 'app.c'), {test})\n"
                                          + recipe("Meson", 1))
    assert shell("meson setup build && ninja -C build").status == 0
    assert (shell(recipe("Meson", 0)).status == 0) == passes
    assert (shell(recipe("Meson", 2)).status == 0) == passes


@pytest.mark.skipif(not shutil.which("ctest"), reason="needs CMake")
def test_ctest(shell, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.20)\nproject(app C)\ninclude(CTest)\nadd_executable(app app.c)\n"
        + "".join(f"add_test(NAME {what} COMMAND app {what})\n" for what in ("clean", "leak")))
    result = shell(recipe("CTest", 1))
    assert re.findall(r"^(.*) - (\d+)$", result.stdout, re.M) == [("Memory Leak", "1")]
    assert shell(recipe("CTest", 0)).status == 23


@pytest.mark.parametrize("what, passes", [("clean", True), ("leak", False)])
def test_make(shell, tmp_path, what, passes):
    (tmp_path / "Makefile").write_text(f"check: app\n\t./app {what} | sort | sed s/a/b/\n" + recipe("Make"))
    assert (shell("make leakcheck").status == 0) == passes


def test_adopting_with_a_shell_script(shell, tmp_path):
    script = tmp_path / "run-tests.sh"
    script.write_text("#!/bin/sh\n./app leak | cat\n")
    script.chmod(0o755)
    assert shell("cc -g app.c -o app").status == 0
    assert shell(recipe("Start with the leaks you have")).status == 0
    script.write_text("#!/bin/sh\n./app leak | cat\n./app leak || true\n")
    result = shell(recipe("Start with the leaks you have").splitlines()[-1])
    assert result.status == 23 and "grown" in result.stderr
