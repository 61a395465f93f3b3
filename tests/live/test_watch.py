"""`leaktrace watch`, and snapshots as a series. tests/unit/tool/test_steady.c has the shapes of growth."""

import json
import re
import signal
from pathlib import Path

import pytest

import harness
from service import answer, live_files, serving, snapshot


@pytest.fixture
def hoarder(leaktrace, build):
    with serving(leaktrace, build(harness.SUBJECTS / "hoarder.c")) as running:
        yield running


def series(leaktrace, service, rounds):
    """A snapshot after each round of commands, in a directory."""
    for commands in rounds:
        for command in commands:
            service.send(command)
        snapshot(leaktrace, service.pid, "--no-stop", "--dir", "series")
    return "series"


def growing(report):
    return [(each["kind"], each["stack"][0]["function"]) for each in report["growing"]]


def steps_of(pid):
    return int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def test_each_way_to_grow_is_named_and_the_full_cache_is_not(leaktrace, build, tmp_path):
    """The five services run side by side, and the test counts their steps rather than the time."""
    culprits = {"heap": "remember_session", "mapping": "map_segment", "thread": "start_job", "descriptor": "open_log"}
    program = build(harness.SUBJECTS / "grows.c")
    script = "; ".join(f"LD_PRELOAD={leaktrace.library} {program} {mode} & echo $!"
                       for mode in [*culprits, "fragment"])
    with harness.started(["sh", "-c", f"{script}; wait"], tmp_path, {"LEAKTRACE_LIVE": "1"}) as shell:
        pids = {mode: shell.stdout.readline().strip() for mode in [*culprits, "fragment"]}
        try:
            for least in (20, 220, 0, 0, 0, 0):
                targets = {pid: max(least, steps_of(pid) + 10) for pid in pids.values()}
                harness.wait_until(lambda: all(steps_of(pid) >= target for pid, target in targets.items()))
                for mode, pid in pids.items():
                    snapshot(leaktrace, pid, "--dir", mode, *([] if mode == "fragment" else ["--no-stop"]))
        finally:
            for path in [path for pid in pids.values() for path in live_files(pid)]:
                path.unlink()
    for mode, culprit in culprits.items():
        assert growing(answer(leaktrace, "watch", mode)) == [(mode, culprit)]
    report = answer(leaktrace, "watch", "fragment")
    [pin] = report["memory"]["pins"]
    assert report["growing"] == [] and pin["pinned_bytes"] >> 20 == 91 and "pin_small_blocks" in pin["origin"]


def test_the_fastest_comes_first_with_the_time_that_is_left(leaktrace, hoarder):
    directory = series(leaktrace, hoarder, [["block 1", "map 2", "open 5"]] * 5)
    report = answer(leaktrace, "watch", directory)
    assert growing(report) == [("mapping", "map_segment"), ("heap", "hold_block"), ("descriptor", "open_log")]
    assert [round(each["per_second"] * report["seconds"]) for each in report["growing"]] == [8 << 20, 4 << 20, 20]
    assert (report["growth_bytes"], report["growth_resources"], report["verdict"]) == (12 << 20, 20, None)
    assert report["seconds_to_memory_limit"] == pytest.approx(
        report["memory"]["available_bytes"] / (12 << 20) * report["seconds"])
    text = leaktrace.tool("watch", directory).stdout
    assert "steady growth of 12.0 MiB and 20 descriptors in" in text
    assert re.search(r"#1 mapping: \+.*/s from map_segment", text)


@pytest.mark.parametrize("flags, status", [
    (["--max-growth", "4M"], 0), (["--max-growth", "4095K"], 23), (["--max-growth", "1%"], 23),
    (["--max-resources", "4"], 0), (["--max-resources", "3", "--max-growth", "1G"], 23),
])
def test_a_budget_counts_only_steady_growth(leaktrace, hoarder, flags, status):
    steady = ["block 1", "open 1"]
    directory = series(leaktrace, hoarder, [steady, [*steady, "map 9"], steady, steady, steady])
    result = leaktrace.tool("watch", *flags, directory)
    assert result.status == status and ("FAIL" if status else "PASS") in result.stderr


def test_a_quiet_process_passes_and_its_pins_are_named(leaktrace, hoarder):
    hoarder.send("fragment 1")
    words = ["watch", "--duration", "0.4", "--interval", "0.01", "--max-growth", "0", hoarder.pid]
    report = answer(leaktrace, *words)
    assert (report["verdict"], report["growing"]) == ("pass", []) and report["memory"]["pins"]
    assert answer(leaktrace, *words, "--no-stop")["memory"]["pins"] == []


@pytest.mark.parametrize("ending, cause", [("signal", "it was interrupted"), ("exit", "the process ended")])
def test_a_soak_test_that_is_cut_short_does_not_pass(leaktrace, hoarder, ending, cause):
    command = [leaktrace.command, "watch", "--duration", "1h", "--interval", "0.01", "--max-growth", "1M", hoarder.pid]
    with harness.started(command, leaktrace.directory) as watcher:
        harness.wait_until(lambda: steps_of(watcher.pid) > 50)
        if ending == "signal":
            watcher.send_signal(signal.SIGINT)
        else:
            hoarder.finish()
        stderr = watcher.communicate()[1]
    assert watcher.returncode == 125 and "UNCHECKED" in stderr and cause in stderr


def test_the_page_has_the_growth_and_its_course(leaktrace, hoarder, tab, tmp_path):
    directory = series(leaktrace, hoarder, [["block 1"]] * 4)
    assert leaktrace.tool("watch", "--max-growth", "1M", "--output", "a.html,a.json,a.txt", directory).status == 23
    assert growing(json.loads((tmp_path / "a.json").read_text())) == [("heap", "hold_block")]
    assert "from hold_block" in (tmp_path / "a.txt").read_text()
    tab.open(tmp_path / "a.html")
    assert tab.texts("h1") == ["FAIL"] and tab.texts("#steady .function")[0] == "hold_block"
    assert tab.evaluate("document.querySelectorAll('.history polygon, .sparkline').length") == 8
    assert tab.problems() == []


def test_snapshots_of_one_process_are_not_added_up(leaktrace, hoarder, tmp_path):
    names = []
    for _ in range(3):
        hoarder.send("block 1")
        names.append(snapshot(leaktrace, hoarder.pid))
    result = leaktrace.tool("report", "--output", "all.json", names[1], names[2], names[0])
    report = json.loads((tmp_path / "all.json").read_text())
    assert len(report["processes"]) == 1 and report["heap"]["live_bytes"] >> 20 == 3
    assert "leaves out 2 earlier snapshots" in result.stderr
    assert answer(leaktrace, "why", *names)["bytes"] >> 20 == 3


def test_snapshots_that_are_too_few_or_of_several_processes_are_refused(leaktrace, hoarder):
    first = snapshot(leaktrace, hoarder.pid)
    result = leaktrace.tool("watch", first)
    assert result.status == 125 and "too few readings" in result.stderr
    result = leaktrace.tool("watch", "--max-growth", "1M", *[first] * 4)
    assert result.status == 125 and "too few readings" in result.stderr
    hoarder.fork()
    result = leaktrace.tool("watch", first, snapshot(leaktrace, hoarder.pid))
    assert result.status == 125 and "these traces are of several" in result.stderr


@pytest.mark.parametrize("words, message", [
    (["--duration", "soon"], "--duration: 'soon'"),
    (["--duration", "2", "--interval", "1"], "at least 3 intervals"),
    (["--max-growth", "much"], "--max-growth:"),
    (["--max-resources", "-1"], "--max-resources: '-1'"),
    (["--output", "growth.sarif"], "as .html, .json or .txt"),
    (["2147483646"], "run a watch for each process"),
    ([], "there is no process 2147483647"),
])
def test_bad_arguments_to_watch(leaktrace, words, message):
    result = leaktrace.tool("watch", *words, "2147483647")
    assert result.status == 125 and message in result.stderr


def test_a_watch_of_a_parent_names_its_children(leaktrace, hoarder):
    hoarder.fork()
    parent, child = (leaktrace.tool("watch", "--duration", "0.04", pid).stderr for pid in hoarder.pids)
    assert re.search(rf"leaves out the children of .* \({hoarder.pid}\)", parent) and "children" not in child


def test_an_address_space_limit_counts_what_is_mapped(leaktrace, build):
    with serving(leaktrace, "prlimit", f"--as={1 << 30}", build(harness.SUBJECTS / "hoarder.c")) as service:
        directory = series(leaktrace, service, [["map 4"]] * 4)
        size = int(re.search(r"VmSize:\s+(\d+)", Path(f"/proc/{service.pid}/status").read_text())[1]) << 10
    report = answer(leaktrace, "watch", directory)
    assert report["seconds_to_memory_limit"] == pytest.approx(((1 << 30) - size) / (24 << 20) * report["seconds"])
    assert "it reaches its limit of 1.0 GiB of address space in" in leaktrace.tool("watch", directory).stdout


@pytest.mark.parametrize("start", [6, 17])
def test_an_array_that_doubles_is_named_with_or_without_a_step(leaktrace, hoarder, start):
    hoarder.send(f"append {start}")
    report = answer(leaktrace, "watch", series(leaktrace, hoarder, [["append 1"]] * 6))
    assert growing(report) == [("heap", "append")] and round(report["growth_bytes"] / (1 << 20)) == 5
