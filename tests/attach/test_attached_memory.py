"""The resident set and the steady growth of a process whose older blocks are not known."""

import json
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
    assert [parts[name] >> 20 for name in ("heap", "allocator_free", "mappings", "other")] == [9, 30, 3, 0]


def test_older_large_blocks_are_told_from_the_mappings_between_them(leaktrace, hoarder):
    for command in ("block 2", "map 1", "block 3", "map 2", "untouched 1", "block 1"):
        hoarder.send(command)
    succeed(leaktrace, "attach", hoarder.pid)
    hoarder.send("map 1")
    memory = answer(leaktrace, "top", "--interval", "0.01", hoarder.pid)["memory"]
    assert [memory["parts"][name] >> 20 for name in ("heap", "mappings", "other")] == [6, 4, 0]
    assert [(row["resident_bytes"] >> 20, bool(row["stack"])) for row in memory["mappings"]] == [(3, False), (1, True)]
    assert memory["mappings"][0]["bytes"] >> 20 == 6


def test_an_older_mapping_gets_the_stack_that_resizes_it(leaktrace, hoarder):
    hoarder.send("map 1")
    succeed(leaktrace, "attach", hoarder.pid)
    hoarder.send("extend 2")
    largest = answer(leaktrace, "top", "--interval", "0.01", hoarder.pid)["memory"]["mappings"][0]
    assert (largest["bytes"], largest["stack"][0]["function"]) == (4 << 20, "extend_segment")


def test_older_blocks_that_pin_free_memory_are_known_by_their_size_and_a_global(leaktrace, hoarder):
    hoarder.send("fragment 1")
    succeed(leaktrace, "attach", hoarder.pid)
    assert re.search(r"before the attach.*; 30\.5 MiB of it by 2,000 blocks of about 600 bytes, and the global held ",
                     succeed(leaktrace, "snapshot", hoarder.pid, "now.trace"))
    leaktrace.tool("report", "--output", "now.json", "now.trace")
    pins = json.loads((leaktrace.directory / "now.json").read_text())["memory"]["pin_size"]
    assert (pins["block_bytes"], pins["count"], pins["global"]) == (600, 2000, "held")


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


def test_blocks_that_were_replaced_in_the_warm_up_do_not_lessen_the_growth(leaktrace, hoarder):
    hoarder.send("block 130")
    succeed(leaktrace, "attach", hoarder.pid)
    for index in range(17):
        hoarder.send(f"replace {100 if index == 1 else 1}")
        hoarder.send("block 1")
        snapshot(leaktrace, hoarder.pid, "--quiet", "--no-stop", "--dir", "series")
    assert answer(leaktrace, "watch", "series")["growth_bytes"] == pytest.approx(16 << 20, rel=0.1)
