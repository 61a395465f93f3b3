"""Under CTest and Meson, a finding without a framework's test case names the runner's test."""

import struct
from xml.etree import ElementTree

import pytest

import traces
from reporting import assert_refused, report
from traces import Trace

PROGRAM = """
#include <stdlib.h>
void *volatile sink;
int main(int count, char **words) { sink = malloc(count > 1 ? atoi(words[1]) : 1); sink = 0; }
"""
SCRIPT = '#!/bin/sh\n"$1" 4\n"$1" 40\ntrue\n'
LAUNCHER = '#!/bin/sh\nexec "$@"\n'
SHIM = '#!/bin/sh\nexec "${0%/*}/out/program" "$@"\n'

# The script runs the command of the test "four" too. Two tests have the same command, and cannot be told apart.
CMAKE = """
add_test(NAME bare COMMAND {program})
add_test(NAME "with <odd> \\"name\\"" COMMAND {program} 2 "two words" "a)b")
add_test(NAME elsewhere COMMAND {program} 2 "two words" "a)b" WORKING_DIRECTORY /)
add_test(NAME launched COMMAND env A=b {program} 30)
add_test(NAME four COMMAND {program} 4)
add_test(NAME script COMMAND {script} {program})
add_test(NAME twin1 COMMAND {program} 500)
add_test(NAME twin2 COMMAND nice {program} 500)
add_test(NAME shell COMMAND bash -c "A=b {program} '60'")
add_test(NAME replaced COMMAND {launcher} {program} 70)
add_test(NAME shimmed COMMAND {shim} 80)
"""
MESON = """
project('sample')
program = find_program('{program}')
test('bare', program)
test('with <odd> "name"', program, args: ['2', 'two words', 'a)b'])
test('elsewhere', program, args: ['2', 'two words', 'a)b'], workdir: '/')
test('launched', find_program('env'), args: ['A=b', '{program}', '30'])
test('four', program, args: '4')
test('script', find_program('{script}'), args: '{program}')
test('twin1', program, args: '500')
test('twin2', program, args: '500')
test('shell', find_program('bash'), args: ['-c', 'exec {program} "60"'])
test('replaced', find_program('{launcher}'), args: ['{program}', '70'])
test('shimmed', find_program('{shim}'), args: '80')
"""
EXPECTED = {"bare": 1, 'with <odd> "name"': 2, "elsewhere": 2, "launched": 30, "four": 4, "script": 44,
            "shell": 60, "replaced": 70, "shimmed": 80}


@pytest.fixture
def paths(build, tmp_path):
    scripts = {"script": tmp_path / "script.sh", "launcher": tmp_path / "launcher.sh", "shim": tmp_path / "program"}
    (tmp_path / "out").mkdir()
    program = build(PROGRAM).rename(tmp_path / "out/program")
    for path, text in zip(scripts.values(), [SCRIPT, LAUNCHER, SHIM]):
        path.write_text(text)
        path.chmod(0o755)
    return {"program": program, **scripts}


def bytes_by_test(result):
    (leak,) = result.report["leaks"]
    return {test["name"]: test["bytes"] for test in leak["tests"]}


def test_ctest(leaktrace, paths, tmp_path):
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/CMakeLists.txt").write_text(CMAKE.format(**paths))
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(sample NONE)\nenable_testing()\nadd_subdirectory(inner)\n")
    assert leaktrace.native("cmake", "-B", "out").status == 0
    assert bytes_by_test(leaktrace.run("ctest", "--test-dir", "out", "-j", "2")) == EXPECTED
    assert bytes_by_test(leaktrace.run(paths["program"])) == {}


def test_meson(leaktrace, paths, tmp_path):
    (tmp_path / "meson.build").write_text(MESON.format(**paths))
    assert leaktrace.native("meson", "setup", "out").status == 0
    assert bytes_by_test(leaktrace.run("meson", "test", "-C", "out", "--no-rebuild")) == EXPECTED
    wrapped = leaktrace.native("meson", "test", "-C", "out", "--no-rebuild", "--print-errorlogs", "--wrapper",
                               f"{leaktrace.command} run --", "four")
    assert "  in test four\n" in wrapped.stdout


@pytest.mark.parametrize("name, content", [
    ("CTestTestfile.cmake", 'subdirs(. ..)\ninclude("CTestTestfile.cmake")\nadd_test()\nadd_test([=[open "\\'),
    ("CTestTestfile.cmake", 'set_tests_properties(x PROPERTIES WORKING_DIRECTORY)\nadd_test(a "\\'),
    ("meson-info/intro-tests.json", '[1, {"name": "a", "cmd": []}, {"name": 2, "cmd": [3]}, {"cmd": "x"}]'),
    ("meson-info/intro-tests.json", "{"),
])
def test_a_damaged_list_of_tests_names_none(leaktrace, tmp_path, name, content):
    (tmp_path / "meson-info").mkdir()
    (tmp_path / name).write_text(content)
    trace = traces.leaking("main", executable=f"{tmp_path}/app").add(traces.RUNNERS, struct.pack("<Q", 3))
    assert bytes_by_test(report(leaktrace, trace)) == {}


def test_a_name_stays_text(leaktrace, tmp_path):
    trace = traces.leaking("main").add(traces.TEST, struct.pack("<II", 1, 0), "</testcase>\x1b[2J\n\udcff")
    result = report(leaktrace, trace, "--output", "out.junit.xml")
    assert "\x1b" not in result.stderr and "  in test </testcase>" in result.stderr
    (case,) = ElementTree.parse(tmp_path / "out.junit.xml").findall(".//testcase[@classname='leaktrace.test']")
    assert case.get("name").startswith("</testcase>")


def test_a_test_of_no_node_is_ignored_and_one_without_a_name_refused(leaktrace):
    trace = traces.leaking("main").add(traces.TEST, struct.pack("<II", 9, 0), "a")
    assert bytes_by_test(report(leaktrace, trace)) == {}
    assert_refused(report(leaktrace, Trace().add(traces.TEST, bytes(8))), "is malformed")
