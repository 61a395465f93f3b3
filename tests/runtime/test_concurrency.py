"""The ring and the block table under ThreadSanitizer."""

import platform

import pytest

import harness

RUNTIME = harness.ROOT / "src/runtime"
UNIT = harness.ROOT / "tests/unit/runtime"


def test_ring_and_block_table_have_no_race(tmp_path):
    if harness.EMULATION:
        pytest.skip("ThreadSanitizer does not run under qemu-user")
    sources = [UNIT / "concurrency.c", UNIT / "surroundings.c", RUNTIME / "base/memory.c",
               RUNTIME / "blocks/table.c"]
    built = harness.execute(["gcc", "-O1", "-g", "-fsanitize=thread", "-D_GNU_SOURCE", f"-I{RUNTIME.parent}",
                             f"-I{RUNTIME / 'os' / platform.machine()}", *sources, "-o", "concurrency"], tmp_path)
    assert built.status == 0, built.stderr
    # Older sanitizer runtimes cannot start where the kernel randomises addresses widely.
    fixed = ["setarch", "-R"] if harness.execute(["setarch", "-R", "true"], tmp_path).status == 0 else []
    result = harness.execute([*fixed, "./concurrency"], tmp_path)
    assert (result.status, result.stderr) == (0, "")
