"""Programs with more of something than the runtime's first guess: tests, stacks, suppressions."""

import subprocess

import re

import pytest

import harness

MANY_STACKS = harness.ROOT / "tests/programs/trust/suppressed-after-many-stacks.c"


def test_the_work_is_linear_in_the_number_of_tests(leaktrace, build):
    """Instructions are counted by Callgrind, which leaves malloc alone."""
    def instructions(tests):
        source = subprocess.check_output([harness.SUBJECTS / "many-tests.sh", str(tests)], text=True)
        leaktrace.native("valgrind", "--tool=callgrind", "--callgrind-out-file=counts", "--toggle-collect=main",
                         build(source, "-O0", "-fno-builtin"), env={"LD_PRELOAD": leaktrace.library})
        return int((leaktrace.directory / "counts").read_text().split("totals:")[1])

    if harness.EMULATION:
        pytest.skip("Valgrind cannot run under qemu")
    few, many = instructions(100), instructions(800)
    assert 6 * few < many < 10 * few


def test_a_leak_after_the_tree_is_full_has_its_whole_stack(leaktrace, build):
    """Only a profile, which keeps every stack, lets the tree fill up."""
    result = leaktrace.run(build(MANY_STACKS, "-O0", "-D__lsan_default_suppressions=unused"), options=["--profile"])
    [leak] = result.report["leaks"]
    assert result.status == 23 and result.report["stacks"]["shortened"] > 0
    assert harness.functions(leak["stack"]) == [*(f"level{n}" for n in range(14)), "third_party_init", "main"]


@pytest.mark.parametrize("entry, status", [
    ("leak:main", 0),
    ("leak:elsewhere", 23),
    ("{\nname\nMemcheck:Leak\nfun:malloc\nfun:level0\nfun:branch\nfun:branch\nfun:branch\nfun:branch\n}", 125),
])
def test_a_shortened_stack_fails_only_if_no_suppression_could_have_matched(leaktrace, build, tmp_path, entry, status):
    source = MANY_STACKS.read_text().replace("third_party_init();", "branch(-1, 50);")
    source = source.replace("static void branch", "static void level0(void);\nstatic void branch")
    source = source.replace("free(sink = malloc(16));", "path < 0 ? level0() : free(sink = malloc(16));")
    (tmp_path / "known").write_text(f"{entry}\n")
    assert leaktrace.run(build(source, "-O0"), options=["--suppressions", "known", "--profile"]).status == status


def test_the_last_of_many_built_in_suppressions_counts(leaktrace, build):
    entries = "".join(f'"leak:some_function_number_{n}\\n"\n' for n in range(10000))
    program = build(f"""
        #include <stdlib.h>
        const char *__lsan_default_suppressions(void) {{ return {entries} "leak:main\\n"; }}
        void *volatile sink;
        int main(void) {{ sink = malloc(100), sink = NULL; }}""")
    result = leaktrace.run(program)
    assert (result.status, result.total("suppressed")) == (0, (1, 100))


def test_huge_pages_are_given_up_after_a_slow_one(leaktrace, build):
    program = build("#include <stdlib.h>\nvoid **list;\n"
                    "int main(void) { for (int i = 0; i < 400000; i++) { void **next = malloc(100); "
                    "*next = list; list = next; } }\n")
    result = leaktrace.native("strace", "-e", "trace=madvise,clock_gettime", "-e",
                              "inject=clock_gettime:delay_enter=2000", "-E", f"LD_PRELOAD={leaktrace.library}", program)
    [pages] = re.findall(r"madvise\((.*), MADV_HUGEPAGE\)", result.stderr)
    assert f"madvise({pages}, MADV_NOHUGEPAGE)" in result.stderr and "PASS" in result.stderr
