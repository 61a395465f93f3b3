"""Which frame a report marks, how it shortens a stack, and what a summary leaves out."""

import json
import shutil
import subprocess
from xml.etree import ElementTree

import pytest

from harness import functions
from reporting import report
from traces import Trace, leaking


def marked(result):
    return [line.split()[1] for line in result.stderr.splitlines() if line.startswith("  >")]


def marked_frame(finding):
    return finding["stack"][finding["marked_frame"]]


@pytest.mark.parametrize("helpers", [
    "xmalloc", "zmalloc_usable < sdsrealloc", "ngx_alloc < mem_pool_alloc", "ensure", "poolGrow",
    "strbuf_grow < strbuf_append", "_cbor_alloc_multiple", "maybe_grow", "_sdsMakeRoomFor < sdscatlen",
    "_sdsnewlen", "string_new",
    "archive_string_ensure < archive_string_append", "copy_string", "app::SmallVector<int, 4>::push_back",
    "std::allocator<int>::allocate < std::vector<int>::reserve", "__rust_alloc < xstrdup",
])
def test_helpers_are_passed(leaktrace, helpers):
    result = report(leaktrace, leaking(f"{helpers} < read_header < main"))
    assert marked(result) == ["read_header"]
    assert marked_frame(result.report["leaks"][0])["function"] == "read_header"


@pytest.mark.parametrize("name", ["list_new", "session_alloc", "add_user_to_list", "parse_string", "contact_add",
                                  "make_buffer", "User::insert", "test_malloc_fails", "chat_room",
                                  "strategy_new", "sdssplitargs"])
def test_functions_with_a_purpose_are_not(leaktrace, name):
    assert marked(report(leaktrace, leaking(f"{name} < main"))) == [name]


@pytest.mark.parametrize("name, is_passed", [("xfree", True), ("safe_free", True), ("MemFree", True),
                                             ("user_free", False), ("freeze", False), ("Tree::free", False)])
def test_a_wrapper_of_the_same_name_is_passed(leaktrace, name, is_passed):
    trace = Trace()
    trace.error("double-free", "release", trace.site(f"{name} < drop < main", "free"), trace.site("make < main"))
    (error,) = report(leaktrace, trace).report["errors"]
    assert marked_frame(error)["function"] == ("drop" if is_passed else name)


def test_the_mark_stays_within_the_test(leaktrace):
    assert marked(report(leaktrace, leaking("xmalloc < list_append < UnityDefaultTestRun < main"))) == ["list_append"]


TEXT = """
#include <stdlib.h>
__attribute__((noinline)) char *make_room(int size) { char *volatile text = malloc(size); return text; }
__attribute__((noinline)) char *from_utf8(int size) { char *volatile text = make_room(size); return text; }
"""
READER = """
char *from_utf8(int size);
void *volatile sink;
__attribute__((noinline)) void read_name(void) { sink = from_utf8(9); sink = 0; }
int main(void) { read_name(); return 0; }
"""


@pytest.mark.parametrize("helpers", ["app_string.c", "memory_utils.c"])
def test_a_file_of_helpers_is_passed_in_every_output(leaktrace, tmp_path, helpers):
    (tmp_path / helpers).write_text(TEXT)
    (tmp_path / "reader.c").write_text(READER)
    assert leaktrace.native("cc", "-g", helpers, "reader.c", "-o", "app").status == 0
    result = leaktrace.run("./app", options=["--output", "out.sarif,out.junit.xml", "--source-root", "."],
                           env={"GITHUB_ACTIONS": "true"})
    assert marked(result) == ["read_name"]
    (found,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    assert found["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "reader.c"
    assert "by malloc in read_name (reader.c:4)" in (tmp_path / "out.junit.xml").read_text()
    (failure,) = ElementTree.parse(tmp_path / "out.junit.xml").iter("failure")
    assert "\n  > read_name (reader.c:4)\n" in failure.text
    assert "::error file=reader.c,line=4," in result.stdout + result.stderr


# The names that rustc gives a release build, which has no file names to tell its library by.
RUST = """
#include <stdlib.h>
void *volatile sink;
#define CALLS(name, symbol, callee) void name(void) __asm__(symbol "17h0123456789abcdefE"); \\
    __attribute__((noinline)) void name(void) { callee; sink = 0; }
CALLS(grow, "_ZN5alloc7raw_vec20RawVecInner$LT$A$GT$11finish_grow", sink = malloc(8))
CALLS(to_string, "_ZN45_$LT$T$u20$as$u20$alloc..string..ToString$GT$9to_string", grow())
CALLS(clone, "_ZN48_$LT$app..User$u20$as$u20$core..clone..Clone$GT$5clone", to_string())
int main(void) { clone(); return 0; }
"""


def test_rusts_library_is_passed(leaktrace, build):
    (leak,) = leaktrace.run(build(RUST, "-g0")).report["leaks"]
    assert functions(leak["stack"])[0] == "alloc::raw_vec::RawVecInner<A>::finish_grow"
    assert marked_frame(leak)["function"] == "<app::User as core::clone::Clone>::clone"


def test_a_stripped_program_of_the_system_is_not_blamed_on_a_library(leaktrace):
    result = leaktrace.run(shutil.which("sort"), options=["--show", "all"], stdin="b\na\n")
    leaks = [leak for leak in result.report["leaks"] if any("sort" in frame["module"] for frame in leak["stack"])]
    assert leaks
    for leak in leaks:
        assert marked_frame(leak) is not None
        assert leak["marked_frame"] == ["sort" in frame["module"] for frame in leak["stack"]].index(True)


def test_a_shortened_stack_keeps_the_test_and_drops_the_framework(leaktrace):
    inner = " < ".join(f"step{number}" for number in range(30))
    trace = leaking(f"{inner} < Suite_Case_Test::TestBody < testing::Test::Run < testing::UnitTest::Run < main")
    rows = [line.split("  /project")[0].strip() for line in report(leaktrace, trace).stderr.splitlines()]
    assert rows[rows.index("step11"):][:4] == ["step11", "... 18 more frames", "Suite_Case_Test::TestBody",
                                               "... 3 frames of the test framework (--detail all)"]
    assert "testing::UnitTest::Run" in report(leaktrace, trace, "--detail", "all").stderr


def test_the_callers_of_a_mock_are_no_part_of_the_framework(leaktrace):
    trace = leaking("fake_load < testing::internal::FunctionMocker<int ()>::Invoke < MockStore::load < Worker::run")
    assert "Worker::run" in report(leaktrace, trace).stderr


def test_a_long_name_is_folded_past_an_arrow(leaktrace):
    name = "app::call<fn() -> core::result::Result<alloc::string::String>, core::option::Option<alloc::string::String>>"
    assert marked(report(leaktrace, leaking(f"{name}::run < main"))) == ["app::call<...>::run"]


def test_a_summary_has_room_for_each_marked_line(leaktrace):
    trace = Trace()
    for number in range(20):
        trace.leak(f"xmalloc < parse < caller{number} < main", 1, 1000 + number)
    trace.leak("xmalloc < link < main", 1, 8)
    result = report(leaktrace, trace)
    assert marked(result) == ["parse"] * 9 + ["link"]
    assert "caller11" in result.stderr and "... and 11,055 bytes in 11 blocks from 11 more stacks" in result.stderr


def test_a_summary_adds_up_the_parts_with_one_marked_line(leaktrace):
    trace = Trace()
    first = trace.leak("create < main")
    for stack, size in [("attach", 30), ("xmalloc < name", 20), ("xstrdup < name", 20)]:
        trace.leak(f"{stack} < main", 1, size, "indirect", first)

    def parts(*options):
        lines = report(leaktrace, trace, *options).stderr.splitlines()
        return [line.split(" (")[0] for line in lines if line.startswith("  holds")]

    assert parts() == ["  holds 40 bytes in 2 blocks from name", "  holds 30 bytes in 1 block from attach"]
    assert len(parts("--detail", "all")) == 3


def test_the_groups_of_unitys_fixtures_are_dropped(leaktrace):
    trace = leaking("TEST_Group_Case_ < UnityTestRunner < TEST_Group_GROUP_RUNNER < UnityMain < main")
    assert "... 4 frames of the test framework" in report(leaktrace, trace).stderr


def test_a_summary_has_no_possible_leaks_of_a_test_framework(leaktrace):
    trace = Trace()
    trace.leak("testing::internal::Log < testing::UnitTest::Run < main", kind="possible")
    trace.leak("testing::Message::Message < A_B_Test::TestBody < testing::UnitTest::Run < main", kind="possible")
    trace.leak("cmocka_run_check < parses < cmocka_run_one_test_or_fixture < main", size=5, kind="possible")
    assert marked(report(leaktrace, trace)) == ["A_B_Test::TestBody", "parses"]


def test_a_shortened_stack_keeps_the_marked_frame(leaktrace):
    helpers = " < ".join(f"h{number}_malloc" for number in range(20))
    assert marked(report(leaktrace, leaking(f"{helpers} < load < main"))) == ["load"]


POSSIBLE = """
#include <glib.h>
char *volatile own, *volatile foreign;
int main(void) { own = (char *)g_malloc(111) + 8; foreign = (char *)g_rand_new_with_seed(1) + 40; }
"""


def test_a_summary_has_no_possible_leaks_of_libraries_and_no_fragmentation(leaktrace, build, tmp_path):
    glib = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0"], text=True).split()
    program = build(POSSIBLE, *glib)
    env = {"G_SLICE": "always-malloc"}
    result = leaktrace.run(program, options=["--output", "out.junit.xml,out.sarif"], env=env)
    assert len(result.report["leaks"]) == 2
    assert result.stderr.count("possibly lost: ") == 1 and "possibly lost: 111 bytes" in result.stderr
    assert (tmp_path / "out.junit.xml").read_text().count("<skipped") == 1
    assert len(json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]) == 1
    assert "fragmentation" not in result.stderr
    for options in [["--detail", "all"], ["--show", "possible"], ["--fail-on", "possible"]]:
        assert leaktrace.run(program, options=options, env=env).stderr.count("possibly lost: ") == 2


STRING_AFTER_FREE = """
#include <stdlib.h>
#include <string.h>
char *volatile text;
int main(void) { text = strdup("eleven long"); free(text); return strlen(text) == 3; }
"""


def test_a_vector_load_is_not_before_the_block(leaktrace, build):
    result = leaktrace.run(build(STRING_AFTER_FREE), options=["--guard", "overflow", "--guard-align", "1"])
    (error,) = result.report["errors"]
    assert error["block"]["offset"] == 0
    assert error["message"] in [f"a read {place} of a freed block of 12 bytes"
                                for place in ("near the start", "at offset 0")]


CYCLES = """
#include <stdlib.h>
struct node { struct node *next, *owner; char room[40]; } *volatile sink;
__attribute__((noinline)) struct node *member(struct node *owner, int size) {
    struct node *node = calloc(1, size);
    node->owner = owner;
    return node;
}
__attribute__((noinline)) void document(int size) {
    sink = calloc(1, 500);
    sink->next = member(sink, size);
    sink->next->next = member(sink, 900);
    sink = 0;
}
int main(void) { free(member(0, 64)); document(64); return 0; }
"""


@pytest.mark.parametrize("allocator", ["builtin", "native"])
def test_a_lost_cycle_is_blamed_on_its_oldest_block(leaktrace, build, allocator):
    result = leaktrace.run(build(CYCLES), options=["--allocator", allocator])
    assert (result.total("definite"), marked(result)) == ((1, 500), ["document"])
