"""The ring, the block table and the built-in heap under ThreadSanitizer."""

import platform

import pytest

import harness

RUNTIME = harness.ROOT / "src/runtime"
UNIT = harness.ROOT / "tests/unit/runtime"
HEAP = [*RUNTIME.glob("blocks/builtin/*.c"), RUNTIME / "blocks/clear.c", RUNTIME / "blocks/pattern.c",
        RUNTIME / "base/range_set.c", RUNTIME / "base/random.c"]


def sanitized(directory, *sources):
    """Builds a program, and gives the command that runs it."""
    if harness.EMULATION:
        pytest.skip("ThreadSanitizer does not run under qemu-user")
    built = harness.execute(["gcc", "-O1", "-g", "-fsanitize=thread", "-Wno-tsan", "-D_GNU_SOURCE",
                             f"-I{RUNTIME.parent}", f"-I{RUNTIME / 'os' / platform.machine()}", *sources,
                             UNIT / "surroundings.c", RUNTIME / "base/memory.c", "-lm", "-o", "program"], directory)
    assert built.status == 0, built.stderr
    # Older sanitizer runtimes cannot start where the kernel randomises addresses widely.
    fixed = ["setarch", "-R"] if harness.execute(["setarch", "-R", "true"], directory).status == 0 else []
    return [*fixed, "./program"]


def test_ring_and_block_table_have_no_race(tmp_path):
    result = harness.execute(sanitized(tmp_path, UNIT / "concurrency.c", RUNTIME / "blocks/table.c"), tmp_path)
    assert (result.status, result.stderr) == (0, "")


@pytest.mark.parametrize("seeds", [range(2), pytest.param(range(2, 40), marks=pytest.mark.thorough)])
def test_the_builtin_heap_has_no_race(tmp_path, seeds):
    command = sanitized(tmp_path, UNIT / "heap_model.c", *HEAP)
    for seed in seeds:
        result = harness.execute([*command, str(seed)], tmp_path)
        assert (result.status, result.stderr) == (0, "")
