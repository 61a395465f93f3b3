"""Measures leaktrace's cost, and prints it as Markdown tables.

Runs are interleaved, and each figure is a minimum: noise only ever adds time. A run counts only if it prints what
the native run does. Examples:

  scripts/bench                               every section
  scripts/bench workloads -t default,lsan     one section, some columns
  scripts/bench -w lua,jq -t default -r 9     some workloads, more often
  scripts/bench cpu -t default,lsan           steady ratios of CPU time, even on a busy machine
  scripts/bench cpu -t default,other          beside the build that OTHER_LIBRARY names
  scripts/bench exit forks -t default,other   the same; `start` and `crowd` take tools too
"""

import argparse
import functools
import math
import shutil
import statistics
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from measure import (COMMAND, FOLDER, TOOLS, WORK, WORKLOADS, Job, Sample, Tool, best_of,  # noqa: E402
                     count_leaks, measure, probe, redis_rate, side_by_side, spawn_seconds, workload)

COLUMNS = ["default", "system", "jemalloc", "sample", "redzone", "libunwind", "lsan", "heaptrack", "valgrind"]
SLOW_TOOLS = {"heaptrack", "valgrind", "efence"}
OTHER_TOOLS = {"lsan", *SLOW_TOOLS}


@dataclass
class Bench:
    """What the user chose, and the runs of leaktrace that went wrong."""

    repeats: int
    tools: list[str]
    has_chosen_tools: bool
    workloads: list[str]
    troubles: list[str] = field(default_factory=list)

    @functools.cached_property
    def jobs(self) -> dict[str, Job]:
        return {name: workload(name, WORK) for name in self.workloads}

    def tools_or(self, *usual: str) -> list[str]:
        """The tools that the user named, or else a section's usual ones."""
        return self.tools if self.has_chosen_tools else installed(usual)

    def compare(self, tools: Sequence[str], job: Job) -> dict[str, Sample]:
        """One job, natively and under each tool."""
        samples = best_of(self.repeats, {name: (TOOLS[name], job) for name in ["native", *tools]})
        for name, sample in samples.items():
            self.note(name, job, sample)
        return samples

    def note(self, tool: str, job: Job, sample: Sample) -> None:
        if sample.trouble and tool not in OTHER_TOOLS:
            self.troubles.append(f"{tool} on `{' '.join(job.words)}`: {sample.trouble}")


def installed(tools: Sequence[str]) -> list[str]:
    return [name for name in tools if TOOLS[name].is_installed()]


def print_row(*cells: str) -> None:
    print("| " + " | ".join(cell.ljust(15) for cell in cells) + " |", flush=True)


def print_heading(title: str, *cells: str) -> None:
    print(f"\n### {title}\n")
    print_row(*cells)
    print_row(*["-" * 15] * len(cells))


def print_ratios(bench: Bench, title: str, tools: Sequence[str], jobs: dict[str, Job]) -> None:
    print_heading(f"{title}: time / peak memory, as ratios to native", "workload", "native", *tools)
    ratios: dict[str, list[tuple[float, float]]] = {name: [] for name in tools}
    for row, job in jobs.items():
        samples = bench.compare(tools, job)
        native, cells = samples.pop("native"), []
        for name, sample in samples.items():
            if trouble := native.trouble or sample.trouble:
                cells.append(trouble)
                continue
            ratios[name].append((sample.seconds / native.seconds, sample.kibibytes / native.kibibytes))
            cells.append("{:.2f} / {:.2f}".format(*ratios[name][-1]))
        print_row(row, f"{native.seconds:.2f} s, {native.kibibytes / 1024:.0f} MiB", *cells)
    if len(jobs) > 1:
        print_row("geometric mean", "", *(mean_cell(ratios[name], len(jobs)) for name in tools))


def mean_cell(ratios: list[tuple[float, float]], expected: int) -> str:
    means = " / ".join(f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios))
    return means if len(ratios) == expected else f"{means} (of {len(ratios)})"


def section_workloads(bench: Bench) -> None:
    print_ratios(bench, "Workloads", bench.tools, bench.jobs)


def section_cpu(bench: Bench) -> None:
    tools = [name for name in bench.tools if name not in SLOW_TOOLS]
    print_heading("CPU time as a ratio to native, with all runs of a workload at once on one core", "workload", *tools)
    rows = []
    for row, job in bench.jobs.items():
        seconds = side_by_side(min(bench.repeats, 3), {name: TOOLS[name] for name in ["native", *tools]}, job)
        bench.troubles += [f"{name} on {row}" for name in seconds
                           if seconds[name] == math.inf and name not in OTHER_TOOLS]
        rows.append([seconds[name] / seconds["native"] for name in tools])
        print_row(row, *(f"{ratio:.2f}" for ratio in rows[-1]))
    print_row("geometric mean", *(f"{statistics.geometric_mean(column):.2f}" for column in zip(*rows)))


def section_threads(bench: Bench) -> None:
    count, program = 20_000_000, probe("churn.c")
    print_heading("Time added to an allocation and its free, with the same work on each thread", "tool", "one thread",
                  "two threads", "growth")
    tools = ["default", "profile"]
    samples = [bench.compare(tools, Job([program, str(threads), str(count)])) for threads in (1, 2)]
    for name in tools:
        one, two = ((sample[name].seconds - sample["native"].seconds) / count * 1e9 for sample in samples)
        print_row(name, f"{one:.1f} ns", f"{two:.1f} ns", f"{two / one - 1:+.0%}")


def section_start(bench: Bench) -> None:
    program, tools = probe("tiny.c"), ["native", *(name for name in bench.tools_or("default", "lsan")
                                                   if not TOOLS[name].words)]
    rounds = [[spawn_seconds(TOOLS[name], program) for name in tools] for _ in range(100 * bench.repeats)]
    medians = [statistics.median(column) * 1000 for column in zip(*rounds)]
    print_heading("Start and exit of a clean, tiny process", "tool", "median", "added")
    for name, median in zip(tools, medians):
        print_row(name, f"{median:.2f} ms", f"{median - medians[0]:.2f} ms")


def section_exit(bench: Bench) -> None:
    program, tools = probe("hoard.c"), ["native", *bench.tools_or("default", "lsan")]
    print_heading("From the end of main to the end of the process, and peak memory", "live blocks", *tools)
    for count in (1_000_000, 3_000_000, 10_000_000):
        job = Job([program, str(count)])
        seconds: dict[str, list[float]] = {name: [] for name in tools}
        peaks = {}
        for name in tools * min(bench.repeats, 3):
            sample = measure(TOOLS[name], job)
            bench.note(name, job, sample)
            seconds[name].append(float("inf") if sample.trouble else sample.ended - float(sample.stdout))
            peaks[name] = sample.kibibytes / 1024
        print_row(f"{count:,}", *(f"{min(seconds[name]):.2f} s, {peaks[name]:.0f} MiB" for name in tools))


def section_forks(bench: Bench) -> None:
    jobs = {"100 forks": Job([probe("forks.c"), "2000000", "100"])}
    print_ratios(bench, "Forks over 2 million live blocks", bench.tools_or("default", "system"), jobs)


def section_crowd(bench: Bench) -> None:
    jobs = {"2,000 threads": Job([probe("crowd.c"), "2000"])}
    print_ratios(bench, "Threads that are all alive at once", bench.tools_or("default", "system", "lsan"), jobs)


def section_report(bench: Bench) -> None:
    program = probe("stacks.cpp", "-O1")
    measure(TOOLS["native"], Job([COMMAND, "run", "--output", "stacks.trace", "--", program]))
    report = [COMMAND, "report", "--exit-code", "0", "stacks.trace"]
    flags: dict[str, list[str]]
    flags = {"text summary": [], "all as text": ["--detail", "all"], "all as JSON": ["--output", "stacks.json"]}
    seconds = {name: bench.compare([], Job(report + words))["native"].seconds for name, words in flags.items()}
    size = Path(program).stat().st_size / 2**20
    print_heading(f"Report of {count_leaks(WORK / 'stacks.json'):,} distinct stacks in {size:.0f} MiB of C++",
                  "report", "time")
    for name, time in seconds.items():
        print_row(name, f"{time:.2f} s")


def section_processes(bench: Bench) -> None:
    loop = f"i=0; while [ $i -lt 1000 ]; do {probe('tiny.c')}; i=$((i + 1)); done"
    TOOLS["empty"] = Tool([], {"LD_PRELOAD": probe("empty.c", "-shared", "-fPIC")})
    jobs = {"tiny programs": Job(["sh", "-c", loop]),
            "sed": Job(["sh", "-c", "for i in $(seq 1000); do sed -n 1p rows.sql; done"])}
    shutil.copy(FOLDER / "workloads/rows.sql", WORK)
    print_ratios(bench, "1,000 short processes", ["run", "empty"], jobs)


def section_guards(bench: Bench) -> None:
    # Electric Fence runs out of mappings at about 30,000 live blocks, so these stay well below that.
    jobs = {
        "churn": Job([probe("churn.c"), "1", "200000"]),
        "sqlite": Job(["sqlite3", ":memory:", "with n(i) as (select 1 union all select i + 1 from n where i < 50000) "
                       "select sum(length(upper(printf('%d-%d', i, i)))) from n"]),
        "jq": Job(["jq", "-n", "reduce range(30000) as $i (0; . + ({id: $i} | tojson | length))"]),
    }
    print_ratios(bench, "Every block guarded", installed(["guard", "efence"]), jobs)
    print_ratios(bench, "One block in 1,000 guarded", ["default", "guard-1000"], bench.jobs)


def section_redis(bench: Bench) -> None:
    if not shutil.which("redis-server"):
        print("Not installed: redis-server", file=sys.stderr)
        return
    rates: dict[str, list[float]] = {name: [] for name in ("native", "default", "live")}
    for _ in range(bench.repeats):
        for name, found in rates.items():
            found.append(redis_rate(TOOLS[name]))
    print_heading("redis-server: SET of 500 bytes over 20,000 keys", "mode", "requests/s", "of native")
    for name, found in rates.items():
        print_row(name, f"{max(found):,.0f}", f"{max(found) / max(rates['native']):.0%}")


SECTIONS: dict[str, Callable[[Bench], None]] = {
    "workloads": section_workloads,
    "cpu": section_cpu,
    "threads": section_threads,
    "start": section_start,
    "exit": section_exit,
    "forks": section_forks,
    "crowd": section_crowd,
    "report": section_report,
    "processes": section_processes,
    "guards": section_guards,
    "redis": section_redis,
}


def main() -> int:
    WORK.mkdir(parents=True, exist_ok=True)
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("-w", "--workloads", help=f"comma list of {', '.join(WORKLOADS)}")
    parser.add_argument("-t", "--tools", help=f"comma list of {', '.join(list(TOOLS)[1:])}")
    parser.add_argument("-r", "--repeats", type=int, default=5, help="runs of each; one over 5 s is not repeated")
    args = parser.parse_args()

    sections = args.sections or (["workloads"] if args.workloads or args.tools else list(SECTIONS))
    names = args.workloads.split(",") if args.workloads else list(WORKLOADS)
    tools = args.tools.split(",") if args.tools else COLUMNS
    if unknown := {*sections} - {*SECTIONS} | {*names} - {*WORKLOADS} | {*tools} - {*list(TOOLS)[1:]}:
        parser.error(f"unknown: {', '.join(sorted(unknown))}")
    if args.repeats < 1:
        parser.error("--repeats must be at least 1")
    bench = Bench(args.repeats, installed(tools), bool(args.tools), names)
    if missing := [name for name in tools if name not in bench.tools]:
        print(f"Not installed: {', '.join(missing)}", file=sys.stderr)
    for section in sections:
        SECTIONS[section](bench)
    for trouble in bench.troubles:
        print(f"FAIL {trouble}", file=sys.stderr)
    return 1 if bench.troubles else 0


if __name__ == "__main__":
    sys.exit(main())
