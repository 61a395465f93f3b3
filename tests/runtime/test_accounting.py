"""Counters are exact, stacks equal libunwind's, and nothing grows with the length of a run."""

import json
import sys

import pytest

import harness

sys.path.insert(0, str(harness.ROOT / "tests/bench"))

import measure  # noqa: E402

COUNTERS = ("allocations", "frees", "bytes_allocated", "bytes_freed")
# libunwind walks all of their hundreds of frames each time.
SHORTER = {"recursion": ["3"], "python-trees": ["30"]}


@pytest.mark.parametrize("seed, options", enumerate([
    [], ["--profile"], ["--allocator", "jemalloc"], ["--sample", "4K"], ["--guard", "overflow", "--guard-sample", "3"],
]), ids=lambda value: " ".join(value) or "default" if isinstance(value, list) else None)
def test_counters_equal_the_model(leaktrace, build, seed, options):
    program, threads = build(harness.SUBJECTS / "model.c", "-fno-builtin"), 8
    (idle,) = leaktrace.run(program, "0", str(threads), "0", options=options).report["processes"]
    result = leaktrace.run(program, str(seed), str(threads), "20000", options=options)
    models = {entry["pid"]: entry for entry in map(json.loads, result.stdout.splitlines())}
    processes = result.report["processes"]
    assert len(models) == len(processes) == 1 + 2 * threads
    assert result.report["errors"] == []
    for process in processes:
        model, forked = models[process["pid"]], process["parent"] in models
        expected = {name: model[name] + (0 if forked else idle["heap"][name]) for name in COUNTERS}
        assert {name: process["heap"][name] for name in COUNTERS} == expected
        # Scanning is conservative: a stale word may hide a lost block, but a block that is held is never lost.
        lost = process["totals"]["definite"]["blocks"] + process["totals"]["indirect"]["blocks"]
        assert 0.98 * model["lost_blocks"] - 2 <= lost <= model["lost_blocks"]


@pytest.mark.parametrize("what, count", [("threads", 100_000), ("allocations", 100_000_000)])
def test_memory_and_trace_stay_flat(leaktrace, build, tmp_path, what, count):
    program, peaks, sizes = build(harness.SUBJECTS / "endurance.c"), [], []
    for times in (count // 100, count):
        result = leaktrace.run(program, what, str(times), options=["--dir", str(times)])
        assert result.status == 0 and result.report["heap"]["allocations"] >= times
        peaks.append(int(result.stdout) * 1024)
        sizes.append(sum(trace.stat().st_size for trace in (tmp_path / str(times)).iterdir()))
    assert peaks[1] - peaks[0] < 1 << 20
    assert sizes[1] - sizes[0] < 64 << 10


@pytest.mark.parametrize("workload", [
    pytest.param(name, marks=[pytest.mark.thorough] * (name in ("googletest", "events", "python", "pipeline")))
    for name in measure.WORKLOADS])
def test_every_stack_equals_libunwinds(leaktrace, tmp_path, workload):
    job = measure.workload(workload, tmp_path)
    shorter = SHORTER.get(workload, [])
    result = leaktrace.run(*job.words, *shorter, options=["--verify-stacks", "--fail-on", "errors"], env=job.env)
    assert (result.status, result.report["verdict"]) == (0, "pass"), result.stderr
    assert result.report["stacks"]["verified"] >= 0.95 * result.report["heap"]["allocations"] > 0
