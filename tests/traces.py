"""Writes .trace files by hand, for what is hard to get from a real run. src/common/trace_format.h is the format.

A stack is a string of function names, innermost first: "xmalloc < load < main". They become an interpreter's frames,
which carry their own names, so no binary is needed.
"""

import struct
from collections.abc import Sequence
from pathlib import Path

(END, PROCESS, SUMMARY, UNCHECKED, NOTICE, MODULE, FRAMES, SCRIPT, THREAD, NODES, COUNTERS, ROOTS, RETENTION_NODES,
 LINKS, ERROR, TIMELINE, SUPPRESSIONS) = range(1, 18)
RESOURCE, HELD_MAPPING, CRASH = range(24, 27)
GROWTH = 1 << 31 | 0x100
TEST, RUNNERS = range(0x80000200, 0x80000202)
CALL, INSTRUCTION, FUNCTION, GENERATED, OMITTED, UNSAMPLED, SCRIPT_FRAME = range(7)
KINDS = ("definite", "indirect", "possible", "reachable")
ERRORS = ("double-free", "invalid-free", "mismatched-free", "overflow", "underflow", "use-after-free")
ACCESSES = ("release", "read", "write", "padding", "padding at exit")
ENDINGS = ("exit", "signal", "fault", "running", "unscanned")
HEAP_FUNCTIONS = {"malloc": 0, "new[]": 10, "free": 14}
PROFILE_AND_REACHABLE = 6
WORD = (1 << 64) - 1


def checksum(data: bytes) -> int:
    state = 0
    for (word,) in struct.iter_unpack("<Q", data):
        state = ((state ^ word) * 0x9e3779b97f4a7c15 + 1) & WORD
        state ^= state >> 29
    return state


def record(kind: int, fixed: bytes = b"", *strings: str) -> bytes:
    body = fixed + b"".join(text.encode(errors="surrogateescape") + b"\0" for text in strings)
    body += bytes(-len(body) % 8)
    return struct.pack("<II", kind, len(body)) + body


def bodies(data: bytes) -> dict[int, list[bytes]]:
    """The records of a trace, by type."""
    found: dict[int, list[bytes]] = {}
    at = 16
    while at < len(data):
        kind, size = struct.unpack_from("<II", data, at)
        found.setdefault(kind, []).append(data[at + 8:at + 8 + size])
        at += 8 + size
    return found


class Trace:
    """One process. Add findings, then save it."""

    def __init__(self, executable: str = "/project/app", pid: int = 100, ending: str = "exit", sample: int = 0,
                 source: str = "/project/app.py") -> None:
        self.executable, self.pid, self.ending, self.sample, self.source = executable, pid, ending, sample, source
        self.version = 1
        self.peak = 4096
        self.duration = 0
        self.statistics = [0] * 8
        self.totals = {kind: [0, 0] for kind in KINDS}
        self.records: list[bytes] = []
        self.frames: dict[tuple[int, str | int], int] = {}
        self.nodes: dict[tuple[int, int, int], int] = {}
        self.retention_nodes = self.modules = 0

    def add(self, kind: int, fixed: bytes = b"", *strings: str) -> "Trace":
        self.records.append(record(kind, fixed, *strings))
        return self

    def module(self, path: str, flags: int = 0) -> "Trace":
        self.modules += 1
        return self.add(MODULE, struct.pack("<IIQQQQ32s", self.modules, flags, 0, 0, 0, 0, b""), path)

    def thread(self, number: int, tid: int, name: str) -> "Trace":
        return self.add(THREAD, struct.pack("<IiQ16s", number, tid, 1, name.encode()))

    def node(self, parent: int, kind: int, value: str | int, thread: int) -> int:
        if (kind, value) not in self.frames:
            frame = self.frames[kind, value] = len(self.frames) + 1
            self.add(FRAMES, struct.pack("<IIIIQ", frame, 0, kind, 0, value if isinstance(value, int) else 0))
            if isinstance(value, str):
                self.add(SCRIPT, struct.pack("<II", frame, 7), value, self.source)
        key = (parent, self.frames[kind, value], thread)
        if key not in self.nodes:
            self.nodes[key] = len(self.nodes) + 1
            self.add(NODES, struct.pack("<IIII", self.nodes[key], *key))
        return self.nodes[key]

    def site(self, stack: str, function: str | None = "malloc", thread: int = 0) -> int:
        """The node of a stack. "?" as its outermost name marks it as unsampled."""
        node = 0
        for name in reversed(stack.split(" < ")):
            node = self.node(node, UNSAMPLED, 0, thread) if name == "?" else self.node(node, SCRIPT_FRAME, name, thread)
        return self.node(node, FUNCTION, HEAP_FUNCTIONS[function], thread) if function else node

    def leak(self, stack: str, blocks: int = 1, size: int = 100, kind: str = "definite", parent: int = 0,
             estimate: tuple[int, int] | None = None) -> int:
        self.retention_nodes += 1
        self.totals[kind][0] += blocks
        self.totals[kind][1] += size
        self.add(RETENTION_NODES,
                 struct.pack("<6I4Q", self.retention_nodes, parent, 0, self.site(stack), KINDS.index(kind), 0,
                             blocks, size, *(estimate or (blocks, size))))
        return self.retention_nodes

    def link(self, node: int, stack: str) -> None:
        self.add(LINKS, struct.pack("<II", node, self.site(stack)))

    def count(self, stack: str, allocated: tuple[int, int], freed: tuple[int, int] = (0, 0), peak: int = 0,
              short_lived: int = 0, thread: int = 0) -> None:
        self.add(COUNTERS, struct.pack("<II4QqqQ", self.site(stack, thread=thread), 0, *allocated, *freed, 1, peak,
                                       short_lived))

    def timeline(self, *moments: tuple[int, int, int]) -> "Trace":
        """Each is a time, blocks and bytes."""
        return self.add(TIMELINE, b"".join(struct.pack("<3Q", *moment) for moment in moments))

    def growth(self, interval: int, *changes: tuple[str, int, int, int]) -> "Trace":
        """Each is a stack, a time, blocks and bytes."""
        rows = [struct.pack("<IIQqq", self.site(stack), 0, time, blocks * 256, size)
                for stack, time, blocks, size in changes]
        return self.add(GROWTH, struct.pack("<Q", interval) + b"".join(rows))

    def error(self, kind: str, access: str, stack: int, allocated: int = 0, freed: int = 0, offset: int = 0,
              size: int = 16, events: Sequence[tuple[int, int, int, int]] = ()) -> None:
        block = 0x5000
        fixed = struct.pack("<6I3iI4Q", ERRORS.index(kind), ACCESSES.index(access), 1 if allocated else 0, stack,
                            allocated, freed, 11, 12, 13, 0, 1, block + offset, block, size)
        self.add(ERROR, fixed + b"".join(struct.pack("<QQII", *event) for event in events))

    def encode(self) -> bytes:
        totals = [number for kind in KINDS for number in self.totals[kind]]
        process = struct.pack("<iiQQQQIiII", self.pid, 1, self.pid, self.pid, self.duration, self.sample,
                              ENDINGS.index(self.ending), 0, PROFILE_AND_REACHABLE, 1)
        summary = struct.pack("<22Q", sum(totals[::2]) + 5, sum(totals[1::2]) + 50, 5, 50, 3, self.peak, *totals,
                              *self.statistics)
        data = b"".join([b"\x89LEAKTR\n", struct.pack("<II", self.version, 0),
                         record(PROCESS, process, self.executable, "/project", "glibc", self.executable),
                         record(SUMMARY, summary), *self.records])
        return data + record(END, struct.pack("<Q", checksum(data)))

    def save(self, path: Path) -> Path:
        path.write_bytes(self.encode())
        return path


def leaking(*stacks: str, blocks: int = 1, size: int = 100, executable: str = "/project/app", pid: int = 100) -> Trace:
    trace = Trace(executable, pid)
    for stack in stacks:
        trace.leak(stack, blocks, size)
    return trace
