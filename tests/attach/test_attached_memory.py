"""The resident set and the steady growth of a process whose older blocks are not known."""

import re

import pytest

import harness
from attaching import NEEDS_ATTACH, running, succeed
from service import answer, snapshot

pytestmark = NEEDS_ATTACH


@pytest.fixture
def hoarder(leaktrace, build):
    with running(leaktrace, build(harness.SUBJECTS / "hoarder.c")) as service:
        yield service


def test_older_blocks_are_not_taken_for_free_memory(leaktrace, hoarder):
    for command in ("session 8000", "fragment 1", "map 3"):
        hoarder.send(command)
    succeed(leaktrace, "attach", hoarder.pid)
    parts = answer(leaktrace, "top", "--interval", "0.01", hoarder.pid)["memory"]["parts"]
    assert [parts[name] >> 20 for name in ("heap", "allocator_free", "other")] == [9, 30, 3]
    assert "pinned by blocks from before the attach" in succeed(leaktrace, "snapshot", hoarder.pid)


def test_newer_blocks_that_pin_free_memory_are_named(leaktrace, hoarder):
    succeed(leaktrace, "attach", hoarder.pid)
    hoarder.send("fragment 1")
    assert re.search(r"30\.\d MiB free, pinned by .*\n.*pin_block", succeed(leaktrace, "snapshot", hoarder.pid))


@pytest.mark.parametrize("commands, listed, growth", [
    (["replace 1"], 0, 0), (["replace 1", "block 1"], 2, 4), (["block 1"], 1, 4), (["untouched 1"], 1, 1024),
])
def test_a_cache_that_replaces_older_blocks_is_no_growth(leaktrace, hoarder, commands, listed, growth):
    hoarder.send("block 10")
    succeed(leaktrace, "attach", hoarder.pid)
    for _ in range(5):
        for command in commands:
            hoarder.send(command)
        snapshot(leaktrace, hoarder.pid, "--no-stop", "--dir", "series")
    report = answer(leaktrace, "watch", "series")
    assert (len(report["growing"]), round(report["growth_bytes"] / (1 << 20))) == (listed, growth)
