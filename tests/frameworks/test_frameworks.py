"""A finding names its test cases, under each test framework. The programs are in subjects/frameworks."""

import shutil
import subprocess
from dataclasses import dataclass
from xml.etree import ElementTree

import pytest

from harness import SUBJECTS

IN_BODY, IN_SETUP, IN_TEARDOWN, ON_WORKER, OUTSIDE = range(1001, 1006)
SECTIONS = 'a <body> & its "sections"'
LONG_NAME = "Closing.ANameThatIsTooLongForAShortString"


def flags_of(package):
    return subprocess.check_output(["pkg-config", "--libs", package], text=True).split()


@dataclass
class Framework:
    source: str
    flags: tuple[str, ...] = ()
    package: str | None = None
    body: tuple[str, ...] = ("body",)
    setup: str = "fixture"
    teardown: str = "fixture"
    worker: str = "worker"
    mishap: str = "mishap"

    def build(self, build, *more):
        libraries = flags_of(self.package) if self.package else []
        return build(SUBJECTS / "frameworks" / self.source, *self.flags, *libraries, *more)

    @property
    def expected(self):
        return {IN_BODY: set(self.body), IN_SETUP: {self.setup}, IN_TEARDOWN: {self.teardown},
                ON_WORKER: {self.worker}, OUTSIDE: set()}


# Optimising the C++ ones would take longer than all the rest.
FRAMEWORKS = {
    "googletest": Framework("googletest.cpp", ("-O0",), "gtest_main", ("All/Parse.Input/37", "All/Parse.Input/150"),
                            "Connection.Forgets", LONG_NAME, "Pool.Bad", "Pool.Mishap"),
    "catch2": Framework("catch2.cpp", ("-O0", "-lCatch2WithMain"), body=(SECTIONS,)),
    "doctest": Framework("doctest.cpp", ("-O0", "-g1"), body=(SECTIONS,)),
    "check": Framework("libcheck.c", package="check", body=("body", "loop:-2", "loop:4")),
    "cmocka": Framework("cmocka.c", package="cmocka"),
    "unity": Framework("unity.c"),
}
GOOGLETEST = FRAMEWORKS["googletest"]


def names_by_size(*reports):
    found = {}
    for leak in (leak for report in reports for leak in report["leaks"] if leak["kind"] == "definite"):
        found.setdefault(leak["bytes"] // leak["blocks"], set()).update(test["name"] for test in leak["tests"])
    return {size: names for size, names in found.items() if IN_BODY <= size <= OUTSIDE}


def stripped(program):
    copy = program.with_name("stripped")
    shutil.copy(program, copy)
    subprocess.run(["strip", copy], check=True)
    return copy


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_framework_names_bodies_fixtures_workers_errors_resources_and_crashes(leaktrace, build, name):
    framework = FRAMEWORKS[name]
    program = framework.build(build)
    result = leaktrace.run(program)
    assert names_by_size(result.report) == framework.expected
    assert f"\n  in test {framework.worker}\n" in result.stderr
    assert names_by_size(*leaktrace.preload(program).reports) == framework.expected
    if name != "unity":
        assert names_by_size(leaktrace.run(stripped(program)).report) == framework.expected

    once = [{"name": framework.mishap, "blocks": 1, "bytes": 0}]
    report = leaktrace.run(program, options=["--show", "descriptors"], env={"MISHAP": "misuse"}).report
    assert [error["tests"] for error in report["errors"]] == [once]
    assert [found["tests"] for found in report["resources"] if found["description"] == "/dev/null"] == [once]
    for options in [[], ["--output", "out.folded"]]:
        report = leaktrace.run(program, options=options, env={"MISHAP": "crash"}).report
        assert [crash["tests"] for crash in report["crashes"]] == [once]
    assert names_by_size(leaktrace.run(program, options=["--output", "out.folded"]).report) == framework.expected


@pytest.mark.parametrize("name, env", [("check", {"CK_FORK": "no"}), ("cmocka", {"CMOCKA_MESSAGE_OUTPUT": "TAP"})])
def test_framework_in_its_other_mode(leaktrace, build, name, env):
    framework = FRAMEWORKS[name]
    assert names_by_size(leaktrace.run(framework.build(build), env=env).report) == framework.expected


def test_googletest_with_other_options_and_in_every_output(leaktrace, build, tmp_path):
    program = GOOGLETEST.build(build)
    for options in [["--guard", "overflow"], ["--guard", "redzone"], ["--allocator", "native"],
                    ["--unwinder", "libunwind"], ["--verify-stacks"], ["--sample", "1"], ["--output", "out.html"]]:
        result = leaktrace.run(program, "--gtest_brief=1", "--gtest_shuffle", "--gtest_repeat=2", options=options)
        assert (result.status, names_by_size(result.report)) == (23, GOOGLETEST.expected), options

    result = leaktrace.run(program, options=["--output", "out.junit.xml"])
    (leak,) = [leak for leak in result.report["leaks"] if leak["bytes"] == 2 * IN_BODY]
    assert leak["tests"] == [{"name": name, "blocks": 1, "bytes": IN_BODY} for name in sorted(GOOGLETEST.body)]
    assert "  in test All/Parse.Input/37 (1,001 bytes in 1 block)\n" in result.stderr
    assert "of the test framework" in result.stderr and "testing::Test::Run" not in result.stderr
    cases = ElementTree.parse(tmp_path / "out.junit.xml").findall(".//testcase[@classname='leaktrace.test']")
    assert sorted(case.get("name") for case in cases if case.find("failure") is not None) == sorted(
        set().union(*GOOGLETEST.expected.values()))
    failures = [failure for case in cases for failure in case.iter("failure")]
    assert {failure.text.count(failure.get("message")) for failure in failures} == {1}


def test_baseline_outlives_a_test_that_is_added_to_catch2(leaktrace, build):
    catch2 = FRAMEWORKS["catch2"]
    assert leaktrace.run(catch2.build(build), options=["--baseline", "known.txt", "--update-baseline"]).status == 0
    result = leaktrace.run(catch2.build(build, "-DADDED_TEST"), options=["--baseline", "known.txt"])
    assert (result.status, result.report["baseline"]["fixed"]) == (0, [])


IMPOSTOR = """
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
void *volatile sink;
static void handle(int number) {}
int main(void) {
    volatile unsigned long words[] = {8, 4096, 1UL << 47, -8UL, (unsigned long)&sink, (unsigned long)main};
    struct sigaction action = {.sa_handler = handle, .sa_flags = SA_ONSTACK}, former;
    printf("%s ", getenv("GTEST_SHARD_STATUS_FILE"));
    getenv("CK_DEFAULT_TIMEOUT");
    getenv("CMOCKA_MESSAGE_OUTPUT");
    signal(SIGFPE, handle);
    sigaction(SIGINT, &action, &former);
    sink = malloc(words[0]);
    sink = NULL;
    printf("%d", signal(SIGFPE, SIG_DFL) == handle);
}
"""


def test_a_program_that_only_makes_the_same_calls_has_no_tests(leaktrace, build):
    result = leaktrace.run(build(IMPOSTOR), env={"GTEST_SHARD_STATUS_FILE": "value"})
    assert (result.stdout, [leak["tests"] for leak in result.report["leaks"]]) == ("value 1", [[]])


RESOLVER = """
#include <stdlib.h>
static int plain(void) { return 7; }
static int tuned(void) { return 8; }
static void *pick(void) { return getenv("CPU_KIND") ? tuned : plain; }
static int chosen(void) __attribute__((ifunc("pick")));
int answer(void) { return chosen(); }
"""


def test_getenv_may_be_called_while_libraries_are_relocated(leaktrace, tmp_path):
    (tmp_path / "lib.c").write_text(RESOLVER)
    (tmp_path / "main.c").write_text("int answer(void); int main(void) { return answer(); }")
    assert leaktrace.native("cc", "-shared", "-fPIC", "-Wl,-z,now", "lib.c", "-o", "libpick.so").status == 0
    assert leaktrace.native("cc", "main.c", tmp_path / "libpick.so", "-o", "app").status == 0
    env = {"CPU_KIND": "new"}
    assert leaktrace.run("./app", env=env).status == leaktrace.native("./app", env=env).status


# Together, the tests pass through 1.5 million frames.
MANY_DEEP_TESTS = """
#include <check.h>
#include <stdlib.h>
void *volatile sink;
__attribute__((noipa)) void descend(int depth, int path, int loses) {
    if (!depth && (sink = malloc(1001)) && !loses)
        free(sink);
    if (depth && path & 1)
        descend(depth - 1, path / 2, loses), sink = 0;
    else if (depth)
        descend(depth - 1, path / 2, loses), sink = 0, sink = 0;
}
START_TEST(deep) {
    for (int path = 0; path < 8; path++)
        descend(100, path, _i == 1899 && path == 5);
} END_TEST
int main(void) {
    Suite *suite = suite_create("suite");
    TCase *tests = tcase_create("tests");
    tcase_add_loop_test(tests, deep, 0, 1900);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_SILENT);
    srunner_free(runner);
}
"""


@pytest.mark.parametrize("options", [[], ["--output", "out.folded"]], ids=["swept", "profiled"])
def test_the_last_of_many_deep_tests_is_named(leaktrace, build, options):
    result = leaktrace.run(build(MANY_DEEP_TESTS, "-O0", *flags_of("check")), options=options, env={"CK_FORK": "no"})
    assert names_by_size(result.report) == {IN_BODY: {"deep:1899"}}


OLD_UNITY_RUNNER = """
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
struct { const char *file, *test; unsigned long line, count, failures, ignored; jmp_buf abort; } Unity;
void *volatile sink;
void lose(int size) { sink = malloc(size); sink = 0; }
void setUp(void) { if (Unity.count == 3) lose(1002); }
void tidy(void) { sink = malloc(1001); free(sink); }
void body(void) { lose(1001); }
void fixture(void) {}
#define RUN_TEST(name) Unity.test = #name; Unity.count++; if (!setjmp(Unity.abort)) { setUp(); name(); } putchar('.')
int main(void) { lose(1005); RUN_TEST(tidy); RUN_TEST(body); lose(1005); RUN_TEST(fixture); lose(1005); }
"""


def test_unity_with_a_runner_that_calls_the_tests_from_main(leaktrace, build):
    report = leaktrace.run(build(OLD_UNITY_RUNNER, "-O0")).report
    assert names_by_size(report) == {IN_BODY: {"body"}, IN_SETUP: {"fixture"}, OUTSIDE: set()}
