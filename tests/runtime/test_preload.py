"""What the library does by itself, before the program starts and when the command is missing."""

import shutil

import pytest


@pytest.fixture
def alone(leaktrace, tmp_path):
    """The environment for a copy of the library that has no command beside it."""
    (tmp_path / "far/away/lib").mkdir(parents=True)
    return {"LD_PRELOAD": shutil.copy(leaktrace.library, tmp_path / "far/away/lib")}


def test_without_the_command_it_prints_offsets_and_fails(leaktrace, leaky, alone):
    result = leaktrace.native(leaky, env=alone)
    assert (result.status, result.stdout) == (23, "ok\n")
    assert "definite: 100 bytes" in result.stderr and f"#0 {leaky}+0x" in result.stderr


def test_without_the_command_budgets_hold(leaktrace, leaky, alone):
    assert [leaktrace.native(leaky, env=alone | {"LEAKTRACE_MAX_BYTES": size}).status
            for size in ("99", "100")] == [23, 0]


def test_without_the_command_an_output_is_not_green(leaktrace, clean, alone):
    assert leaktrace.native(clean, env=alone | {"LEAKTRACE_OUTPUT": "out.json"}).status == 125


@pytest.mark.parametrize("name, value, words", [
    ("DEPTH", "0", "LEAKTRACE_DEPTH: '0' is not between 1 and 1024"),
    ("OUTPUT", "missing/out.json", "missing/out.json: No such file or directory"),
    ("ALLOCATOR", "jemalloc", "LD_PRELOAD=libleaktrace.so:libjemalloc.so.2"),
])
def test_bad_setting_is_one_line_before_the_program_starts(leaktrace, clean, name, value, words):
    result = leaktrace.native(clean, env={"LD_PRELOAD": leaktrace.library, f"LEAKTRACE_{name}": value})
    assert (result.status, result.stdout, result.stderr.count("\n")) == (125, "", 1)
    assert words in result.stderr


def test_an_allocator_in_front_is_not_green_even_if_its_symbols_are_old_versions(leaktrace, clean):
    result = leaktrace.native(clean, env={"LD_PRELOAD": f"libc_malloc_debug.so.0:{leaktrace.library}"})
    assert result.status == 125
    assert "libc_malloc_debug.so.0 defines malloc and is loaded before leaktrace" in " ".join(result.stderr.split())


def test_clean_process_prints_one_line_unless_quiet(leaktrace, clean):
    env = {"LD_PRELOAD": leaktrace.library}
    (line,) = leaktrace.native(clean, env=env).stderr.splitlines()
    assert line.startswith("leaktrace: PASS: no leaks in clean (")
    assert leaktrace.native(clean, env=env | {"LEAKTRACE_QUIET": "yes"}).stderr == ""
