#!/usr/bin/env python3
"""Build each case program, run it under a leak checker, and compare with the case's header.

A case is one .c or .cpp file that starts with directives:

  // what:   one sentence
  // build:  extra compiler flags (after -O2 -g -fomit-frame-pointer -pthread)
  // lib:    also build this file with -DLIB and these flags as ./libcase.so, before the program
  // env:    NAME=value ...
  // expect: definite=BLOCKS/BYTES indirect=... possible=... reachable>=BYTES error=KIND exit=N
  // stack:  inner < outer < main     (functions, in this order, in one leak's or error's stack)
  // needs:  root, io_uring, glibc-2.34, or system-libraries (a glibc that they run on); without it the case is skipped
  // skip:   TOOL, or TOOL on arm64: why the case makes no sense there; or qemu: why it cannot be emulated

The header ends at the first line that is no `//` comment, and anything else in it is an error.
Unless `expect` says otherwise: no definite or indirect leak, no error, and exit status 23 if
something is expected, else 0. The program must print "ok" (not required where an error is expected).
"""

import argparse
import ctypes
import errno
import itertools
import os
import platform
import re
import shlex
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as ET
from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER.parent))

import harness  # noqa: E402

RUN_OPTIONS = {
    "native": ["--allocator", "native"],
    "jemalloc": ["--allocator", "jemalloc"],
    "guard": ["--guard", "overflow"],
    "redzone": ["--guard", "redzone"],
    "live": ["--live"],
    "verify": ["--verify-stacks"],
    "libunwind": ["--unwinder", "libunwind"],
}
TOOLS = ("run", "preload", *RUN_OPTIONS, "valgrind", "lsan")
TIME_LIMIT = 60.0
IO_URING_SETUP = 425
KINDS = ("definite", "indirect", "possible", "reachable")
DIRECTIVES = ("what", "build", "lib", "env", "expect", "stack", "needs", "skip")
# What may follow each key of `expect` and its "=".
EXPECTATIONS = dict.fromkeys(KINDS, r"\d+/\d+") | {"reachable>": r"\d+", "exit": r"-?\d+", "error": r"[a-z-]+"}
# LeakSanitizer at its best: the exact unwinder, and libstdc++ so that it starts before the program does.
LSAN = "liblsan.so.0 libstdc++.so.6"
LSAN_OPTIONS = "fast_unwind_on_malloc=0:malloc_context_size=64:allocator_may_return_null=1"
VALGRIND = ("valgrind", "--leak-check=full", "--show-leak-kinds=all", "--errors-for-leak-kinds=definite,indirect",
            "--error-exitcode=23", "--undef-value-errors=no", "--num-callers=64", "--keep-debuginfo=yes",
            "--fair-sched=yes", "--trace-children=yes", "--xml=yes")
VALGRIND_KINDS = {
    "Leak_DefinitelyLost": "definite",
    "Leak_IndirectlyLost": "indirect",
    "Leak_PossiblyLost": "possible",
    "Leak_StillReachable": "reachable",
}
VALGRIND_ERRORS = {
    "InvalidFree": ("double-free", "invalid-free"),
    "MismatchedFree": ("mismatched-free",),
    "InvalidRead": ("overflow", "underflow", "use-after-free"),
    "InvalidWrite": ("overflow", "underflow", "use-after-free"),
}


@dataclass
class Findings:
    """What a checker reported, summed over the processes of one run."""

    blocks: Counter[str] = field(default_factory=Counter)
    size: Counter[str] = field(default_factory=Counter)
    errors: list[tuple[str, ...]] = field(default_factory=list)
    stacks: list[list[str]] = field(default_factory=list)

    def add(self, kind: str, blocks: int, size: int) -> None:
        self.blocks[kind] += blocks
        self.size[kind] += size


class HeaderError(ValueError):
    """A case's header says something that would otherwise be ignored."""


def directives(case: Path) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    lines = case.read_text().splitlines()
    header = list(itertools.takewhile(lambda line: line.startswith("//"), lines))
    try:
        for line in header:
            if not (match := re.fullmatch(r"// (\w+):(.*)", line)):
                raise HeaderError(f"'{line}' is not of the form '// directive: ...'")
            require_known("directive", match[1], DIRECTIVES)
            found.setdefault(match[1], []).append(match[2].strip())
        for line in lines[len(header):]:
            if line.startswith(tuple(f"// {name}:" for name in DIRECTIVES)):
                raise HeaderError(f"'{line}' comes after the end of the header")
        check_values(found)
    except HeaderError as error:
        raise HeaderError(f"{case}: {error}") from None
    return found


def require_known(what: str, word: str, known: Collection[str]) -> None:
    if word not in known:
        raise HeaderError(f"unknown {what} '{word}'; use one of {', '.join(known)}")


def check_values(header: dict[str, list[str]]) -> None:
    seen = set()
    for word in words(header, "expect"):
        key, _, value = word.partition("=")
        require_known("`expect` key", key, EXPECTATIONS)
        if not re.fullmatch(EXPECTATIONS[key], value):
            raise HeaderError(f"'{word}' has a malformed value")
        if key in seen:
            raise HeaderError(f"'{key}' is expected twice")
        seen.add(key)
    for word in words(header, "needs"):
        require_known("`needs` word", word, NEEDS)
    for line in header.get("skip", []):
        tool, _, reason = line.partition(":")
        require_known("`skip` tool", tool, (*TOOLS, "qemu", *(f"{name} on arm64" for name in TOOLS)))
        if not reason.strip():
            raise HeaderError(f"'skip: {tool}' gives no reason")


def words(header: dict[str, list[str]], key: str) -> list[str]:
    return shlex.split(" ".join(header.get(key, [])))


def find_cases(paths: list[Path]) -> list[Path]:
    files = [file for path in paths for file in (sorted(path.rglob("*.c*")) if path.is_dir() else [path])]
    return [file.resolve() for file in files if file.suffix in (".c", ".cpp")]


def has_io_uring() -> bool:
    """Containers often forbid it. With no entries, io_uring_setup fails for that reason or else for the arguments."""
    ctypes.CDLL(None, use_errno=True).syscall(IO_URING_SETUP, 0, 0)
    return ctypes.get_errno() not in (errno.ENOSYS, errno.EPERM)


NEEDS: dict[str, Callable[[], bool]] = {
    "root": lambda: os.geteuid() == 0,
    "io_uring": has_io_uring,
    "glibc-2.34": lambda: harness.GLIBC >= (2, 34),
    "system-libraries": lambda: not harness.OTHER_GLIBC or harness.GLIBC >= tuple(
        map(int, platform.libc_ver()[1].split("."))),
}


def unmet_needs(case: Path) -> list[str]:
    return [need for need in words(directives(case), "needs") if not NEEDS[need]()]


def applies(case: Path, tool: str) -> bool:
    circumstances: tuple[str, ...] = (f"{tool}:", "qemu:") if harness.EMULATION else (f"{tool}:",)
    if harness.EMULATION or os.uname().machine == "aarch64":
        circumstances += (f"{tool} on arm64:",)
    return not any(line.startswith(circumstances) for line in directives(case).get("skip", []))


def build(case: Path, header: dict[str, list[str]], work: Path, compiler: str | None = None) -> None:
    if "lib" in header:
        flags = ["-DLIB", "-shared", "-fPIC", *words(header, "lib")]
        harness.compile_cached(case, work / "libcase.so", flags, compiler)
    harness.compile_cached(case, work / "case", words(header, "build"), compiler)


def launch(tool: str, leaktrace: harness.Leaktrace, command: list[str],
           env: dict[str, str]) -> tuple[harness.Result, Findings]:
    """Runs a command under one of TOOLS, in leaktrace's working directory."""
    found, work = Findings(), leaktrace.directory
    if tool == "valgrind":
        result = leaktrace.native(*VALGRIND, f"--xml-file={work}/valgrind.%p.xml", *command, env=env)
        for log in work.glob("valgrind.*.xml"):
            read_valgrind(log.read_text(errors="replace"), found)
    elif tool == "lsan":
        env = env | {"LD_PRELOAD": LSAN, "LSAN_OPTIONS": f"{LSAN_OPTIONS}:log_path={work}/lsan"}
        result = leaktrace.native(*command, env=env)
        for log in work.glob("lsan.*"):
            read_lsan(log.read_text(errors="replace"), found)
    elif tool == "preload":
        result = leaktrace.preload(*command, env=env)
    else:
        result = leaktrace.run(*command, options=RUN_OPTIONS.get(tool, []), env=env)
    for report in result.reports:
        read_leaktrace(report, found)
    return result, found


def read_leaktrace(report: harness.Report, found: Findings) -> None:
    for kind in KINDS:
        found.add(kind, report["totals"][kind]["blocks"], report["totals"][kind]["bytes"])
    found.errors += [(error["kind"],) for error in report["errors"]]
    for item in report["leaks"] + report["errors"]:
        found.stacks.append(harness.functions(item["stack"]))


def read_valgrind(text: str, found: Findings) -> None:
    for error in map(ET.fromstring, re.findall(r"<error>.*?</error>", text, re.S)):
        kind = error.findtext("kind", "")
        if kind in VALGRIND_KINDS:
            # A definite record's byte count includes what it indirectly holds.
            direct = re.search(r"\(([\d,]+) direct", error.findtext("xwhat/text", ""))
            size = direct[1].replace(",", "") if direct else error.findtext("xwhat/leakedbytes", "0")
            found.add(VALGRIND_KINDS[kind], int(error.findtext("xwhat/leakedblocks", "0")), int(size))
        elif kind in VALGRIND_ERRORS:
            found.errors.append(VALGRIND_ERRORS[kind])
        found.stacks.append([frame.findtext("fn", "") for frame in error.findall("stack[1]/frame")])


def read_lsan(text: str, found: Findings) -> None:
    leak = r"(Direct|Indirect) leak of (\d+) byte\(s\) in (\d+) .*\n((?: +#.*\n)*)"
    for how, size, blocks, frames in re.findall(leak, text):
        found.add("definite" if how == "Direct" else "indirect", int(blocks), int(size))
        found.stacks.append(re.findall(r" in (.*)", frames))


def in_order(wanted: list[str], stack: list[str]) -> bool:
    frames = iter(stack)
    return all(any(name in frame for frame in frames) for name in wanted)


def compare(header: dict[str, list[str]], found: Findings, status: int, stdout: str, tool: str) -> list[str]:
    expect = {"definite": "0/0", "indirect": "0/0"} | dict(word.split("=") for word in words(header, "expect"))
    error = expect.get("error")
    wrong = []
    # LeakSanitizer has only two kinds, and splits them differently: it is held to their sum.
    groups: list[tuple[str, ...]]
    groups = [("definite", "indirect")] if tool == "lsan" else [(kind,) for kind in KINDS if kind in expect]
    for group in groups:
        want = tuple(sum(int(expect[kind].split("/")[i]) for kind in group) for i in (0, 1))
        got = (sum(found.blocks[kind] for kind in group), sum(found.size[kind] for kind in group))
        if got != want:
            wrong.append(f"{'+'.join(group)} {got[0]}/{got[1]}, expected {want[0]}/{want[1]}")
    if tool != "lsan" and found.size["reachable"] < int(expect.get("reachable>", 0)):
        wrong.append(f"reachable {found.size['reachable']} bytes, expected at least {expect['reachable>']}")
    if not (any(error in kinds for kinds in found.errors) if error else not found.errors):
        wrong.append(f"errors {found.errors}, expected {error}")
    want_status = int(expect.get("exit", 23 if error or expect["definite"] != "0/0" else 0))
    if status != want_status:
        wrong.append(f"exit {status}, expected {want_status}")
    if not error and tool != "lsan" and "ok" not in stdout.split():  # LeakSanitizer drops buffered output
        wrong.append('did not print "ok"')
    for line in header.get("stack", []):
        if not any(in_order([name.strip() for name in line.split(" < ")], stack) for stack in found.stacks):
            wrong.append(f"no stack with {line}")
    return wrong


def check(case: Path, tool: str, prefix: Path, seconds: float = TIME_LIMIT) -> list[str]:
    """Everything that is wrong with one run of a case."""
    header = directives(case)
    env = dict(word.split("=", 1) for word in words(header, "env"))
    with tempfile.TemporaryDirectory() as work:
        build(case, header, Path(work))
        try:
            result, found = launch(tool, harness.Leaktrace(prefix, Path(work), seconds), ["./case"], env)
        except subprocess.TimeoutExpired:
            return [f"no end after {seconds:g} s"]
    missing = ["no report"] if not result.reports and tool not in ("valgrind", "lsan") else []
    wrong = missing + compare(header, found, result.status, result.stdout, tool)
    if tool == "verify" and not any(report["stacks"]["verified"] for report in result.reports):
        wrong.append("no stack was verified")
    return [*wrong, f"last words: {result.stderr.splitlines()[-1]}"] if wrong and result.stderr else wrong


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("paths", nargs="*", type=Path, default=[FOLDER], help="cases or folders of them")
    parser.add_argument("--tool", choices=TOOLS, default="run", help="most are `run` with an option")
    parser.add_argument("--prefix", type=Path, help="where leaktrace is installed (default: install the build tree)")
    parser.add_argument("--seconds", type=float, default=TIME_LIMIT, help="time limit for one case")
    parser.add_argument("--repeat", type=int, default=1, help="run each case this many times")
    args = parser.parse_args()
    if not args.prefix:
        harness.stage()
    prefix = args.prefix.resolve() if args.prefix else harness.staged_prefix()
    found = find_cases(args.paths)
    cases = [case for case in found if applies(case, args.tool) and not unmet_needs(case)]
    print(f"left out: {len(found) - len(cases)} by their `skip` or `needs` lines")
    cases *= args.repeat
    failed = 0
    for case in cases:
        if wrong := check(case, args.tool, prefix, args.seconds):
            failed += 1
            print(f"FAIL {case.parent.name}/{case.name}: {'; '.join(wrong)}", flush=True)
    print(f"{len(cases) - failed} passed, {failed} failed")
    return 1 if failed or not cases else 0


if __name__ == "__main__":
    sys.exit(main())
