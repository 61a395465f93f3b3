"""Suppressions in LeakSanitizer's and Valgrind's syntax."""

import codecs
import glob
import re
import shutil

import pytest

import traces
from reporting import assert_refused, report
from traces import Trace, leaking

STACK = "xmalloc < load_config < start < main"


def entry(*lines, kind="Memcheck:Leak"):
    return "\n".join(["{", "  name", f"  {kind}", *lines, "}", ""])


def suppressed(leaktrace, text, trace, *options):
    (leaktrace.directory / "a.supp").write_bytes(text if isinstance(text, bytes) else text.encode())
    return report(leaktrace, trace, "--suppressions", "a.supp", *options)


@pytest.mark.parametrize("text, matches", [
    ("leak:d_conf", True), ("leak:^load*g$", True), ("leak:^oad_config", False), ("leak:load$", False),
    ("leak:app.py", True), ("leak:[a-z]", False), ("race:main\n# comment\n\n Leak : start ", True),
    (entry("fun:malloc", "fun:xmalloc"), True),
    (entry("fun:calloc", "fun:xmalloc"), False),
    (entry("fun:xmalloc"), False),
    (entry("fun:*alloc", "...", "fun:st?rt", "fun:main"), True),
    (entry("...", "fun:main", "fun:start"), False),
    (entry("...", "fun:load"), False),
    (entry("obj:*/vgpreload_memcheck*", "src:app.py:7"), True),
    (entry("fun:malloc", "src:app.py:8"), False),
    (entry("match-leak-kinds: definite, possible", "fun:malloc"), True),
    (entry("match-leak-kinds: reachable", "fun:malloc"), False),
    (entry("match-leak-kinds: none", "fun:malloc"), False),
    (entry("fun:malloc", kind="Helgrind,Memcheck:Leak"), True),
    (entry("fun:malloc", kind="Helgrind:Race"), False),
    (entry("write(buf)", "fun:malloc", kind="Memcheck:Param"), False),
    (entry("fun:malloc", kind="Memcheck:Free"), False),
    (codecs.BOM_UTF8 + entry("Fun: malloc ", "", "# why", "...").replace("\n", "\r\n").encode(), True),
    ("leak:start\r\n".encode("utf-16"), True),
])
def test_matching(leaktrace, text, matches):
    result = suppressed(leaktrace, text, leaking(STACK), "--depth", "1")
    assert (result.status, result.total("suppressed")) == ((0, (1, 100)) if matches else (23, (0, 0)))
    assert result.report["processes"][0]["totals"] == result.report["totals"]


def test_what_only_a_suppressed_block_points_to_is_suppressed_too(leaktrace):
    trace = Trace()
    known = trace.leak("known")
    trace.leak("below_own", 1, 1, "indirect", trace.leak("own", 1, 2, "indirect", known))
    trace.leak("below_shared", 1, 4, "indirect", trace.leak("shared", 1, 8, "indirect", known))
    trace.link(trace.leak("other", 1, 16), "shared")
    result = suppressed(leaktrace, "leak:known", trace)
    assert [result.total(kind) for kind in ("suppressed", "definite", "indirect")] == [(3, 103), (1, 16), (2, 12)]
    assert "indirectly lost: 8 bytes" in result.stderr


@pytest.mark.parametrize("text, status", [(entry("fun:free", "fun:again", kind="Memcheck:Free"), 0),
                                          ("leak:again", 23)])
def test_bad_free(leaktrace, text, status):
    trace = Trace()
    trace.error("double-free", "release", trace.site("again < main", "free"))
    result = suppressed(leaktrace, text, trace)
    assert (result.status, len(result.report["errors"])) == (status, 1 if status else 0)


def test_unused_entries_are_listed_on_request(leaktrace):
    result = suppressed(leaktrace, "leak:start\nleak:stale\n", leaking(STACK), "--unused-suppressions")
    assert "unused suppressions\n  a.supp:2: leak:stale\n" in result.stderr
    assert "a.supp:1: leak:start: 100 bytes in 1 block" in result.stderr
    assert [unused["line"] for unused in result.report["suppressions"]["unused"]] == [2]


def test_a_programs_own_suppressions_hold_for_it_alone(leaktrace):
    own = leaking(STACK, pid=1).add(traces.SUPPRESSIONS, b"", "leak:start\n")
    result = report(leaktrace, own, leaking(STACK, pid=2))
    assert (result.total("suppressed"), result.total("definite")) == ((1, 100), (1, 100))
    broken = report(leaktrace, Trace().add(traces.SUPPRESSIONS, b"", "leek:start"))
    assert broken.status == 125 and "__lsan_default_suppressions():1: expected" in broken.stderr


@pytest.mark.parametrize("text, line, cause", [
    ("\nleek:main", 2, "expected 'leak:PATTERN' or '{'"),
    ("leak:", 1, "needs a function"),
    ("leak:a\n{\nname\nMemcheck:Leak\nfun:malloc\n", 2, "no closing '}'"),
    ("{\nname\nMemcheck:Leak\nfun:malloc\n" + entry("fun:f"), 1, "no closing '}'"),
    ("{\nMemcheck:Leak\nfun:malloc\n}", 3, "expected a type"),
    (entry("function:f"), 4, "expected fun:"),
    (entry("match-leak-kinds: lost", "fun:f"), 4, "match-leak-kinds takes"),
    (entry("..."), 5, "at least one"),
])
def test_malformed_file_is_refused_before_the_program_starts(leaktrace, tmp_path, text, line, cause):
    (tmp_path / "a.supp").write_text(text)
    assert_refused(leaktrace.tool("run", "--suppressions", "a.supp", "echo", "ran"), f"a.supp:{line}: ", cause)


def test_preload_refuses_too(leaktrace):
    assert_refused(leaktrace.preload("echo", "ran", env={"LEAKTRACE_SUPPRESSIONS": "none.supp"}), "none.supp")


def test_files_that_other_projects_ship(leaktrace):
    paths = glob.glob("/usr/lib*/valgrind/*.supp") + glob.glob("/usr/share/glib-2.0/valgrind/*.supp")
    if not paths:
        pytest.skip("none is installed")
    assert report(leaktrace, leaking(STACK), *(f"--suppressions={path}" for path in paths)).status == 23


PROGRAM = """
#include <cstdlib>
#include <cstring>
void *volatile sink;
namespace app {
__attribute__((always_inline)) inline void inner(int count) { sink = new int[count]; }
__attribute__((noinline)) void outer(int count) { inner(count); sink = nullptr; }
__attribute__((noinline)) void *wrapper(int size) { return malloc(size); }
}
int main(int count, char **words) {
    app::outer(count);
    sink = app::wrapper(count);
    sink = strdup(words[0]);
    sink = realloc(malloc(1), 99);
    void *aligned;
    posix_memalign(&aligned, 64, 64);
    sink = aligned;
    *(void *volatile *)&aligned = sink = malloc(5);
    free(sink);
    free(sink);
    sink = nullptr;
}
"""


def generated(text):
    return "".join(re.findall(r"^\{\n.*?^\}\n", text, re.S | re.M))


def test_generated_entries_suppress_everything(leaktrace, build, tmp_path):
    program = build(PROGRAM, suffix=".cpp")
    first = leaktrace.run(program, options=["--gen-suppressions"])
    assert first.total("definite")[0] == 5
    (tmp_path / "a.supp").write_text(generated(first.stderr))
    second = leaktrace.run(program, options=["--suppressions", "a.supp"])
    assert (second.status, second.total("suppressed")) == (0, first.total("definite"))
    assert second.report["suppressions"]["unused"] == []


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs Valgrind")
def test_entries_that_valgrind_generates(leaktrace, build, tmp_path):
    program = build(PROGRAM, "-gdwarf-4", suffix=".cpp")
    valgrind = leaktrace.native("valgrind", "--leak-check=full", "--gen-suppressions=all", program)
    (tmp_path / "a.supp").write_text(generated(valgrind.stderr))
    result = leaktrace.run(program, options=["--suppressions", "a.supp"])
    assert (result.status, result.total("suppressed")[0]) == (0, 5)


@pytest.mark.parametrize("text, blocks", [
    ("leak:app::inner", 1), ("leak:libc.so", 5), ("leak:^strdup$", 1), ("leak:operator new", 1),
    (entry("fun:_Znam", "fun:_ZN3app5outerEi", "obj:*/program"), 1), (entry("fun:malloc", "obj:*/libc.so*"), 1),
])
def test_native_frames(leaktrace, build, tmp_path, text, blocks):
    (tmp_path / "a.supp").write_text(text)
    result = leaktrace.preload(build(PROGRAM, suffix=".cpp"), env={"LEAKTRACE_SUPPRESSIONS": "a.supp"})
    assert result.total("suppressed")[0] == blocks
