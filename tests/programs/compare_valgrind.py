"""Runs each command of real-programs.txt natively, under Valgrind and under leaktrace.

leaktrace must leave the output and the status as they are, and find the same definite and indirect blocks and bytes.
With --track-fds, both must list the same descriptors as opened by the command and left open.
"""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

FOLDER = Path(__file__).resolve().parent
sys.path.insert(0, str(FOLDER.parent))

import harness  # noqa: E402
import run  # noqa: E402

KINDS = ("definite", "indirect")


def commands() -> list[str]:
    lines = (FOLDER / "real-programs.txt").read_text().splitlines()
    return [line for line in lines if not line.startswith("#")]


def words_of(command: str) -> list[str] | None:
    """The command as this machine spells it, or None if it is not installed."""
    words = shlex.split(command)
    if words[0] == "cc1":
        words[0] = subprocess.check_output(["gcc", "-print-prog-name=cc1"], text=True).strip()
    return words if shutil.which(words[0], path=harness.SEARCH_PATH) else None


def lost(found: run.Findings) -> str:
    return " ".join(f"{found.blocks[kind]}/{found.size[kind]}" for kind in KINDS)


def left_open(leaktrace: harness.Leaktrace, checker: harness.Word, words: list[str], *flags: str) -> list[str]:
    """The log's line for each descriptor above 2 that has a stack, or that leaktrace did not see opened."""
    log = leaktrace.native(checker, "--track-fds=yes", "-q", *flags, *words).stderr
    found = re.findall(r"^==\d+== (Open .*? (\d+):.*)\n==\d+== +(?:at|<opened)", log, re.M)
    # Valgrind keeps the slash that a directory was named with.
    return sorted(line.rstrip("/") for line, number in found if int(number) > 2)


def compare(command: str, tool: str, prefix: Path) -> tuple[str, str, list[str]]:
    """Valgrind's verdict, leaktrace's, and what is wrong."""
    if not (words := words_of(command)):
        return "-", "-", ["not installed"]
    with tempfile.TemporaryDirectory() as work:
        leaktrace = harness.Leaktrace(prefix, Path(work))
        native = leaktrace.native(*words)
        _, theirs = run.launch("valgrind", leaktrace, words, {})
        result, ours = run.launch(tool, leaktrace, words, {"LEAKTRACE_EXIT_CODE": "0"})
        their_files = left_open(leaktrace, "valgrind", words, "--tool=none")
        our_files = left_open(leaktrace, leaktrace.command, words)
    checks = {
        f"left open {our_files}, in Valgrind {their_files}": our_files == their_files,
        "no report": bool(result.reports),
        "verdicts differ": lost(ours) == lost(theirs),
        "output differs": result.stdout == native.stdout,
        f"status {result.status}, natively {native.status}": result.status == native.status,
        f"errors {ours.errors}": len(ours.errors) <= len(theirs.errors),
    }
    return f"{lost(theirs)} {len(their_files)}", f"{lost(ours)} {len(our_files)}", \
        [complaint for complaint, holds in checks.items() if not holds]


def main() -> int:
    parser = argparse.ArgumentParser("scripts/compare-valgrind", description=__doc__)
    parser.add_argument("filter", nargs="?", default="", help="only commands that contain this")
    parser.add_argument("--tool", choices=("run", "preload", "jemalloc"), default="run")
    args = parser.parse_args()
    harness.stage()
    print(f"{'definite, indirect (blocks/bytes), open':<40} {'Valgrind':<20} leaktrace")
    passed = failed = 0
    chosen = [command for command in commands() if args.filter in command]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = pool.map(lambda command: compare(command, args.tool, harness.staged_prefix()), chosen)
        for command, (theirs, ours, wrong) in zip(chosen, results):
            print(f"{command:<40.40} {theirs:<20} {ours:<20} {'; '.join(wrong)}".rstrip(), flush=True)
            passed, failed = passed + (not wrong), failed + bool(wrong)
    print(f"{passed} passed, {failed} failed")
    return 1 if failed or not passed else 0


if __name__ == "__main__":
    sys.exit(main())
