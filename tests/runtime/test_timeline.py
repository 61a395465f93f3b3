"""The recorded timeline and growth, against the program's own account of when it held how much.

Each check is made at the times that the program printed, so it holds however the program was scheduled.
"""

import struct
from dataclasses import dataclass

import pytest

import harness
import traces
from reporting import assert_refused, report
from service import SOURCE, serving

MIB = 1 << 20
LATE_EVENTS = 15


@dataclass
class Recording:
    moments: list  # of time and bytes
    interval: int
    changes: list  # of site, time and bytes
    rests: list  # of start, end and bytes
    peak: int

    def levels(self):
        """What the timeline has at the end of each pause, beside the truth.

        A cell keeps at least its last level, so only a pause shorter than a cell may be missing."""
        cell = self.moments[-1][0] / 256
        return [([0, *(size for time, size in self.moments if time <= end)][-1], held)
                for start, end, held in self.rests if end - start > cell]

    def grown(self):
        """The sum of the changes up to the last boundary of intervals in each pause, beside the truth."""
        return [(sum(size for _, time, size in self.changes if time < end - end % self.interval), held)
                for start, end, held in self.rests if end - end % self.interval > start]


def read(path, output=""):
    bodies = traces.bodies(path.read_bytes())
    [image] = struct.unpack_from("<Q", bodies[traces.PROCESS][0], 8)
    growth = bodies.get(traces.GROWTH, [])
    rests = [tuple(map(int, line.split())) for line in output.splitlines()]
    return Recording(
        [(time, size) for time, _, size in struct.iter_unpack("<3Q", b"".join(bodies[traces.TIMELINE]))],
        max((struct.unpack_from("<Q", body)[0] for body in growth), default=0),
        [(site, time, size) for body in growth for site, _, time, _, size in struct.iter_unpack("<IIQqq", body[8:])],
        [(start - image, end - image, held) for start, end, held in rests],
        struct.unpack_from("<Q", bodies[traces.SUMMARY][0], 40)[0])


@pytest.fixture
def record(leaktrace, build, tmp_path):
    def run(steps, *options):
        result = leaktrace.run(build(harness.SUBJECTS / "phases.c"), *steps.split(),
                               options=["--output", "a.trace", *options])
        assert result.status == 0, result.stderr
        return read(tmp_path / "a.trace", result.stdout)

    return run


def errors(pairs):
    return [recorded - held for recorded, held in pairs]


@pytest.mark.parametrize("allocator", ["builtin", "native"])
@pytest.mark.parametrize("steps, peak", [(f"take 100 {MIB} drop drip 2", 100 * MIB), ("drip 12", 12000),
                                         ("take 100 1000 drop take 3 7", 100000)])
def test_a_quiet_program_is_recorded_exactly(record, allocator, steps, peak):
    recording = record(steps, "--allocator", allocator)
    assert not any(errors(recording.levels()) + errors(recording.grown()))
    assert max(size for _, size in recording.moments) == recording.peak == peak
    assert recording.moments[-1][1] == sum(size for *_, size in recording.changes) == recording.rests[-1][2]


def test_after_a_burst_few_events_are_late_and_then_none(record):
    recording = record("take 100005 1000 drop drip 20")
    assert max(size for _, size in recording.moments) == 100005000
    for pairs in (recording.levels(), recording.grown()):
        assert all(abs(error) <= LATE_EVENTS * 1000 for error in errors(pairs))
        assert not any(errors(pair for pair in pairs if LATE_EVENTS * 1000 < pair[1] <= 20000))
    assert sum(size for *_, size in recording.changes) == 20000


@pytest.mark.parametrize("count", [20040, 20104])
def test_a_thread_that_falls_silent_keeps_the_times_of_its_events(record, count):
    recording = record(f"thread take {count} 1000 drip 3")
    # glibc allocates a little for the thread.
    assert all(-LATE_EVENTS * 1000 <= error < 1000 for error in errors(recording.levels()) + errors(recording.grown()))
    assert [time for time, _ in recording.moments] == sorted(time for time, _ in recording.moments)
    assert 0 < recording.moments[-1][1] - (count + 3) * 1000 < 1000


def test_the_timeline_ends_where_the_check_begins(record, tmp_path):
    recording = record("drip 2")
    [duration] = struct.unpack_from("<Q", traces.bodies((tmp_path / "a.trace").read_bytes())[traces.PROCESS][0], 24)
    assert recording.rests[-1][1] <= duration == recording.moments[-1][0]


def test_a_live_profile_shows_a_fall(leaktrace, build, tmp_path):
    with serving(leaktrace, build(SOURCE)) as service:
        for command in ("grow 1000", "expire"):
            service.send(command)
        assert leaktrace.tool("snapshot", "--output", "a.trace", service.pid).status == 0
    recording = read(tmp_path / "a.trace")
    assert max(size for _, size in recording.moments) == recording.peak > 100 * recording.moments[-1][1]
    assert recording.changes == []


@pytest.mark.parametrize("body, problem", [
    (b"", "is malformed"), (bytes(8), "is malformed"), (struct.pack("<QQ", 1, 1), "is malformed"),
    (struct.pack("<QIIQqq", 1, 99, 0, 0, 0, 0), "growth refers to no node")])
def test_damaged_growth_is_refused(leaktrace, body, problem):
    assert_refused(report(leaktrace, traces.leaking("main").add(traces.GROWTH, body)), problem)
