"""Baselines: recording, new and grown leaks, hand edits, and fingerprints that outlive a rebuild."""

import codecs
import shutil

import pytest

import traces
from reporting import assert_refused, last_line, report
from traces import Trace, leaking

KNOWN = ("xmalloc < load < main", "xmalloc < save < main")


@pytest.fixture
def baseline(leaktrace, tmp_path):
    result = report(leaktrace, leaking(*KNOWN), "--baseline", "known.txt", "--update-baseline")
    assert result.status == 0
    return tmp_path / "known.txt"


def statuses(result):
    return {leak["stack"][1]["function"]: leak["status"] for leak in result.report["leaks"]}


def test_file_is_versioned_sorted_and_what_the_baseline_command_prints(leaktrace, baseline, tmp_path):
    lines = baseline.read_text().splitlines()
    assert lines[0] == "# leaktrace baseline, version 1"
    assert lines[2:] == sorted(f"{leak['fingerprint']} lost blocks=1 bytes=100 {stack}" for leak, stack in
                               zip(report(leaktrace, leaking(*KNOWN)).report["leaks"], KNOWN))
    reordered = leaking(*reversed(KNOWN)).save(tmp_path / "a.trace")
    assert leaktrace.tool("baseline", reordered).stdout == baseline.read_text()


def test_known_leaks_pass_and_a_new_caller_fails(leaktrace, baseline):
    same = report(leaktrace, leaking(*KNOWN), "--baseline", baseline, "--depth", "2")
    assert (same.status, statuses(same)) == (0, {"load": "known", "save": "known"})
    assert same.stderr.startswith("leaktrace: PASS: no new leaks")
    more = report(leaktrace, leaking(KNOWN[0], "xmalloc < print < main"), "--baseline", baseline)
    assert (more.status, statuses(more)) == (23, {"load": "known", "print": "new"})
    assert "100 bytes in 1 block leaked by app beyond the baseline" in last_line(more)
    assert [entry["functions"] for entry in more.report["baseline"]["fixed"]] == [KNOWN[1]]
    assert "fixed: 1 leak of the baseline did not occur" in more.stderr


@pytest.mark.parametrize("blocks, size, status", [(2, 200, 23), (2, 100, 23), (1, 456, 0), (1, 457, 23), (1, 1, 0)])
def test_growth_at_a_known_site(leaktrace, baseline, blocks, size, status):
    result = report(leaktrace, leaking(KNOWN[0], blocks=blocks, size=size), "--baseline", baseline)
    assert (result.status, result.report["leaks"][0]["grown"]) == (status, status != 0)


def test_growth_in_bytes_alone_names_the_bytes(leaktrace, baseline, tmp_path):
    report(leaktrace, leaking(KNOWN[0], size=5000), "--baseline", baseline, "--output", "out.junit.xml")
    assert "the baseline has 100 bytes in 1 block" in (tmp_path / "out.junit.xml").read_text()


def test_budget_applies_to_what_is_new(leaktrace, baseline):
    trace = leaking(*KNOWN, blocks=2, size=200)
    assert report(leaktrace, trace, "--baseline", baseline, "--max-blocks", "2").status == 0
    assert report(leaktrace, trace, "--baseline", baseline, "--max-blocks", "1").status == 23


def structures(count, *members, links=0):
    """Lost structures from `create`. Each has the members, which `create` allocates too unless they say otherwise."""
    trace = Trace()
    first = trace.leak("create < main", count, 32 * count)
    for number, member in enumerate(members):
        stack = member if " < " in member else "create < " * (number + 2) + "main"
        trace.leak(stack, count, 16 * count, "indirect", first)
    if links:
        trace.leak("create < main", links, 32 * links, "indirect", first)
    return trace


@pytest.mark.parametrize("before, after, status", [
    (structures(1), structures(1, "name"), 0),
    (structures(5), structures(5, "attach < main"), 0),
    (structures(5, "name"), structures(5, "name", "address"), 0),
    (structures(2, "name", links=9), structures(2, "name", "address", links=9), 0),
    (structures(1, "name"), structures(2, "name"), 23),
    (structures(5, "name"), structures(6, "name", "address"), 23),
    (structures(1, "name", links=9), structures(1, "name", links=10), 23),
    (structures(1), structures(1, links=1), 23),
], ids=range(8))
def test_a_known_structure_may_gain_members_but_not_grow(leaktrace, before, after, status):
    assert report(leaktrace, before, "--baseline", "known.txt", "--update-baseline").status == 0
    assert report(leaktrace, before, "--baseline", "known.txt").status == 0
    result = report(leaktrace, after, "--baseline", "known.txt")
    assert result.status == status
    assert any(leak["status"] == "new" for leak in result.report["leaks"]) == (status != 0)


def test_the_members_of_a_new_structure_are_new(leaktrace, baseline):
    result = report(leaktrace, structures(1, "attach < main"), "--baseline", baseline)
    assert result.report["baseline"]["new"] == {"blocks": 2, "bytes": 48}


def test_growth_below_a_known_leak_is_shown(leaktrace, baseline):
    trace = Trace()
    trace.leak(KNOWN[1], 3, 300, "indirect", trace.leak(KNOWN[0]))
    result = report(leaktrace, trace, "--baseline", baseline)
    assert result.status == 23
    assert "indirectly lost: 300 bytes in 3 blocks\n  grown: " in result.stderr


@pytest.mark.parametrize("after, status", [(structures(1, "name"), 0), (structures(1, "name", "address"), 0),
                                           (structures(1, "name", "attach < main"), 0), (structures(2, "name"), 23)],
                         ids=range(4))
def test_a_baseline_that_does_not_count_members(leaktrace, tmp_path, after, status):
    (tmp_path / "known.txt").write_text("# leaktrace baseline, version 1\nlost blocks=2 bytes=48 create < main\n")
    assert report(leaktrace, after, "--baseline", "known.txt").status == status


@pytest.mark.parametrize("name", [
    "C_A_T_C_H_T_E_S_T_{}", "____C_A_T_C_H____T_E_S_T____{}::test", "CATCH2_INTERNAL_TEST_{}",
    "DOCTEST_ANON_SUITE_{}::DOCTEST_ANON_FUNC_1{}", "_GLOBAL__sub_I__ZN{}Test",
])
def test_numbered_functions_of_an_older_baseline_add_up(leaktrace, tmp_path, name):
    def stacks(*numbers):
        return [f"load < {name.format(number, number)} < main" for number in numbers]

    (tmp_path / "known.txt").write_text("".join(f"lost blocks=1 bytes=100 {stack}\n" for stack in stacks(0, 2, 2)))
    assert report(leaktrace, leaking(*stacks(2, 4)), "--baseline", "known.txt").status == 0
    assert report(leaktrace, leaking(*stacks(0, 2, 4)), "--baseline", "known.txt").status == 23


def test_hand_edits_hold_and_survive_an_update(leaktrace, tmp_path):
    path = tmp_path / "known.txt"
    path.write_text(f"# ticket 12\n LOST  Blocks = ANY   xmalloc <  load < main # flaky\nlost blocks=1 {KNOWN[1]}\n"
                    "lost blocks=1 gone < main\nreachable blocks=1 cache < main\n")
    trace = leaking(KNOWN[1], size=9999)
    trace.leak(KNOWN[0], 1000, 100000)
    assert report(leaktrace, trace, "--baseline", path).status == 0
    assert "0 added, 1 removed" in report(leaktrace, trace, "--baseline", path, "--update-baseline").stderr
    text = path.read_text()
    assert f" lost blocks=any {KNOWN[0]} # flaky\n" in text.split("# ticket 12\n")[1].splitlines(True)[0]
    assert "cache < main" in text and "gone" not in text


@pytest.mark.parametrize("save", [
    lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    lambda text: text.replace("\n", " \t\r\r").replace(" ", "\t ").encode(),
    lambda text: (text + text).rstrip().encode(),
], ids=["notepad", "powershell", "blanks", "union-merge"])
def test_file_as_people_save_it(leaktrace, baseline, save):
    baseline.write_bytes(save(baseline.read_text()))
    assert report(leaktrace, leaking(*KNOWN), "--baseline", baseline).status == 0
    assert report(leaktrace, leaking(*KNOWN, blocks=2), "--baseline", baseline).status == 23


@pytest.mark.parametrize("line, cause", [
    ("# leaktrace baseline, version 3", "version '3'"),
    ("<<<<<<< HEAD", "merge conflict"),
    ("leak:main", "expected the kind"),
    ("lost blocks=-1 main", "blocks takes a whole number"),
    ("lost bytes=1 main", "expected blocks="),
    ("lost blocks=1", "ends before its functions"),
    ("lost\0", "NUL"),
    ("x" * 70000, "64 KiB"),
], ids=range(8))
def test_malformed_baseline_is_refused_before_the_program_starts(leaktrace, baseline, line, cause):
    text = baseline.read_text() + line + "\n"
    baseline.write_text(text)
    assert_refused(leaktrace.tool("run", "--baseline", baseline, "--update-baseline", "echo", "ran"), "known.txt:5: ",
                   cause)
    assert baseline.read_text() == text


@pytest.mark.parametrize("flag", ["--baseline", "--suppressions"])
def test_a_report_never_replaces_a_list_of_known_leaks(leaktrace, tmp_path, flag):
    (tmp_path / "known.txt").write_text("# none yet\n")
    assert_refused(report(leaktrace, Trace(), flag, "known.txt", "--output", "./known.txt"), "would replace")
    assert (tmp_path / "known.txt").read_text() == "# none yet\n"


def test_missing_and_unusable_baselines(leaktrace, baseline):
    assert_refused(report(leaktrace, Trace(), "--baseline", "none.txt"), "none.txt does not exist")
    assert_refused(report(leaktrace, Trace(), "--update-baseline"), "needs --baseline")
    assert_refused(report(leaktrace, Trace(), "--baseline", baseline, "--sample", "1M"), "SAMPLE")
    assert_refused(report(leaktrace, Trace(), "--baseline", "/dev/zero"), "64 MiB")


def test_run_whose_programs_were_all_killed_leaves_the_baseline(leaktrace, baseline, mishap):
    before = baseline.read_bytes()
    result = leaktrace.run("sh", "-c", "./mishap raise 9; :", options=["--baseline", baseline, "--update-baseline"])
    assert (result.status, baseline.read_bytes(), result.report["baseline"]["fixed"]) == (0, before, [])
    assert "PASS: nothing was checked: every gated process was killed" in result.stderr


def test_unchecked_run_leaves_the_baseline(leaktrace, baseline, tmp_path):
    before = baseline.read_text()
    trace = Trace().add(traces.UNCHECKED, b"", "no memory")
    assert report(leaktrace, trace, "--baseline", baseline, "--update-baseline").status == 125
    assert baseline.read_text() == before
    assert_refused(leaktrace.tool("baseline", trace.save(tmp_path / "a.trace")), "no memory")


@pytest.mark.parametrize("ending", ["exit 1", "kill -TERM $$", "kill -KILL $$"])
def test_failed_or_interrupted_run_leaves_the_baseline(leaktrace, baseline, ending):
    before = baseline.read_text()
    result = leaktrace.run("sh", "-c", ending, options=["--baseline", baseline, "--update-baseline"])
    assert result.status != 0 and "was left as it is" in result.stderr
    assert baseline.read_text() == before


C_PROGRAM = """
#include <stdlib.h>
#include <string.h>
void *volatile sink;
static inline void *checked(void *block) { if (!block) abort(); return block; }
__attribute__((noinline)) void *xmalloc(size_t size) { return malloc(size); }
__attribute__((noinline)) void *make_name(void) { return xmalloc(10); }
static __attribute__((noinline)) void make_table(int size, int unused) { sink = checked(xmalloc(size)); sink = 0; }
static void cleared(void) { sink = memset(malloc(64), 0, 64); sink = strdup("name"); sink = 0; }
static void descend(int depth) { if (depth) descend(depth - 1); else make_table(20, 0); sink = 0; }
int main(int count, char **words) { sink = make_name(); cleared(); descend(count + 3); return 0; }
"""

CPP_PROGRAM = """
#include <memory>
#include <string>
#include <vector>
void *volatile sink;
namespace { struct Local { void fill() { sink = new long[3]; sink = nullptr; } }; }
namespace store {
static void helper(int count) { sink = new int[count]; sink = nullptr; }
template <typename T> struct Pool { Pool() { sink = new std::vector<T>(9); sink = nullptr; } };
std::string label() { sink = std::make_unique<char[]>(7).release(); sink = nullptr; return "x"; }
struct Log { Log &operator<<(int) { sink = new short; sink = nullptr; return *this; } };
}
int main(int count, char **) {
    auto work = [count] { store::helper(count); sink = nullptr; };
    work(); Local().fill(); store::Pool<unsigned long> pool; store::label(); store::Log() << 1;
}
"""

C_SITES = {"xmalloc < make_name < main", "xmalloc < make_table < descend < main", "cleared < main"}
CPP_SITES = {"store::helper < {lambda} < main", "Local::fill < main", "store::Pool::Pool < main", "store::label < main",
             "store::Log::operator<< < main"}


def recorded_sites(leaktrace, program):
    path = leaktrace.directory / "known.txt"
    path.unlink(missing_ok=True)
    assert leaktrace.run(program, options=["--baseline", path, "--update-baseline"]).status == 0
    return {line.split(" ", 4)[4] for line in path.read_text().splitlines()[2:]}


@pytest.mark.parametrize("level", ["-O0", "-O2", "-O3 -flto", "-Os -gdwarf-4"])
@pytest.mark.parametrize("compiler, source, sites", [
    ("gcc", C_PROGRAM, C_SITES), ("clang", C_PROGRAM, C_SITES),
    ("g++", CPP_PROGRAM, CPP_SITES), ("clang++", CPP_PROGRAM, CPP_SITES),
], ids=["gcc", "clang", "g++", "clang++"])
def test_fingerprints_are_the_same_in_every_build(leaktrace, build, compiler, source, sites, level):
    if not shutil.which(compiler):
        pytest.skip(f"needs {compiler}")
    flags = [flag for flag in level.split() if flag != "-flto" or "clang" not in compiler]
    program = build(source, *flags, compiler=compiler, suffix=".cpp" if "++" in compiler else ".c")
    assert recorded_sites(leaktrace, program) == sites


def test_baseline_outlives_moved_lines_and_a_build_without_debug_information(leaktrace, build):
    recorded_sites(leaktrace, build(C_PROGRAM, "-O0"))
    moved = build("\n\n\n" + C_PROGRAM, "-g0", "-fno-inline", name="moved")
    assert leaktrace.run(moved, options=["--baseline", "known.txt"]).status == 0
    assert leaktrace.preload(moved, env={"LEAKTRACE_BASELINE": "known.txt"}).status == 0
    grown = build(C_PROGRAM.replace("cleared();", "cleared(); cleared();"), name="grown")
    assert leaktrace.preload(grown, env={"LEAKTRACE_BASELINE": "known.txt"}).status == 23
