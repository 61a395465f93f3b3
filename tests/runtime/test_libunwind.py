"""UNWINDER=libunwind. programs/test_programs.py runs hosts/ and stacks/ with it too."""

import platform

import pytest

import harness
from harness import functions

SOURCE = harness.SUBJECTS / "unwound.c"
LIBUNWIND = ["--unwinder", "libunwind"]

follows_frame_pointers = pytest.mark.skipif(platform.machine() != "x86_64" or bool(harness.EMULATION),
                                            reason="libunwind 1.6 follows frame pointers only on x86-64")


@pytest.fixture
def unwound(build):
    return build(SOURCE, "-fno-builtin")


def only_stack(result):
    assert (result.status, result.stdout) == (23, "ok\n"), result.stderr
    (leak,) = result.report["leaks"]
    return leak["stack"]


@follows_frame_pointers
@pytest.mark.parametrize("options", [[], ["--sample", "1"], ["--guard", "on"]], ids=" ".join)
def test_it_follows_generated_code(leaktrace, unwound, options):
    assert "main" not in functions(only_stack(leaktrace.run(unwound, "generated", options=options)))
    result = leaktrace.run(unwound, "generated", options=LIBUNWIND + options)
    assert "called from generated code" not in result.stderr
    assert functions(only_stack(result)) == ["lose", "through_generated_code", "main"]


@follows_frame_pointers
@pytest.mark.parametrize("action, stacks", [("free_twice", ["stack", "allocated", "freed"]),
                                            ("overflow", ["stack", "allocated"])])
def test_it_takes_the_stacks_of_errors(leaktrace, unwound, action, stacks):
    (error,) = leaktrace.run(unwound, action, options=[*LIBUNWIND, "--guard", "on"]).report["errors"]
    for name in stacks:
        assert {action, "through_generated_code", "main"} <= set(functions((error | error["block"])[name])), name


@pytest.mark.parametrize("action", ["plain", "signal", "locked", "own", "unloading"])
def test_it_agrees_with_the_fast_walker(leaktrace, build, unwound, action):
    libraries = [build(SOURCE, "-DLIB", f"-DFRAME={size}", "-shared", "-fPIC", name=f"{size}.so")
                 for size in (400, 800)]
    fast, other = (only_stack(leaktrace.run(unwound, action, *libraries, options=options))
                   for options in ([], LIBUNWIND))
    assert fast == other and {"lose", "main"} <= set(functions(other))


def test_it_leaves_descriptors_and_errno_alone(leaktrace, unwound):
    assert "lose" in functions(only_stack(leaktrace.run(unwound, "descriptors", options=LIBUNWIND)))


def test_its_own_allocations_are_not_counted(leaktrace, unwound):
    fast, other = (leaktrace.run(unwound, "plain", options=options).report for options in ([], LIBUNWIND))
    assert (fast["heap"], fast["totals"]) == (other["heap"], other["totals"])


def test_without_libunwind_the_run_is_unchecked(leaktrace, clean, tmp_path):
    (tmp_path / "libunwind.so.8").write_text("This is no library.")
    result = leaktrace.run("env", f"LD_LIBRARY_PATH={tmp_path}", clean, options=LIBUNWIND)
    assert (result.status, result.stdout) == (125, "ok\n")
    assert "UNWINDER=libunwind needs libunwind.so.8; install libunwind8" in result.stderr
