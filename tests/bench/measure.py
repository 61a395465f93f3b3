"""Runs commands under each checker and takes their time and peak memory."""

import contextlib
import json
import math
import os
import re
import resource
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import harness

FOLDER = Path(__file__).resolve().parent
COMMAND = str(harness.BUILD / "src/tool/leaktrace")
LIBRARY = str(harness.BUILD / "src/runtime/libleaktrace.so")
WORK = harness.BUILD / "bench"
TIME_LIMIT = 300
# A row has a name, a command, and perhaps the libraries that its program is linked with.
WORKLOADS = {name: rest for name, *rest in
             (line.split("\t") for line in (FOLDER / "workloads/commands.tsv").read_text().splitlines())}


@dataclass(frozen=True)
class Job:
    """A command line and the variables that it needs."""

    words: list[str]
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Tool(Job):
    """What goes before a job to check it. `needs` is a program or library that must be installed."""

    needs: str = ""
    noise: str = ""  # matches what the tool itself prints on standard output

    def is_installed(self) -> bool:
        if ".so" in self.needs:
            return self.needs in subprocess.check_output(["/sbin/ldconfig", "-p"], text=True)
        return not self.needs or shutil.which(self.needs) is not None


def preloaded(**options: str) -> Tool:
    variables = {f"LEAKTRACE_{name}": value for name, value in options.items()}
    jemalloc = "libjemalloc.so.2" if options.get("ALLOCATOR") == "jemalloc" else ""
    return Tool([], {"LD_PRELOAD": f"{LIBRARY} {jemalloc}", "LEAKTRACE_EXIT_CODE": "0", **variables}, jemalloc)


TOOLS = {
    "native": Tool([]),
    "default": preloaded(),
    "system": preloaded(ALLOCATOR="native"),
    "jemalloc": preloaded(ALLOCATOR="jemalloc"),
    "sample": preloaded(SAMPLE="512K"),
    "redzone": preloaded(GUARD="redzone"),
    "libunwind": preloaded(UNWINDER="libunwind"),
    "profile": preloaded(PROFILE="1"),
    "live": preloaded(LIVE="1"),
    "other": Tool([], {"LD_PRELOAD": os.environ.get("OTHER_LIBRARY", LIBRARY), "LEAKTRACE_EXIT_CODE": "0"}),
    "run": Tool([COMMAND, "run", "--exit-code", "0", "--"]),
    "guard": preloaded(GUARD="overflow"),
    "guard-1000": preloaded(GUARD="overflow", GUARD_SAMPLE="1000"),
    # GCC 12's LeakSanitizer starts too late unless libstdc++ follows it.
    "lsan": Tool([], {"LD_PRELOAD": "liblsan.so.0 libstdc++.so.6", "LSAN_OPTIONS": "exitcode=0"}, "liblsan.so.0"),
    "heaptrack": Tool(["heaptrack", "-o", "heaptrack"], needs="heaptrack",
                      noise=r"(?s)\Aheaptrack output.*?some time\.\.\.\n|Heaptrack finished!.*"),
    "valgrind": Tool(["valgrind", "-q", "--leak-check=full", "--undef-value-errors=no", "--trace-children=yes"],
                     needs="valgrind"),
    "efence": Tool([], {"LD_PRELOAD": "libefence.so.0", "EF_ALLOW_MALLOC_0": "1", "EF_ALIGNMENT": "16"},
                   "libefence.so.0"),
}


@dataclass
class Sample:
    """One run, or the best of several. `trouble` says why it does not count."""

    seconds: float
    kibibytes: int
    stdout: str
    ended: float  # on the monotonic clock
    trouble: str = ""


def workload(name: str, directory: Path) -> Job:
    """Copies the workloads into a directory, compiles this one if it needs that, and returns its command."""
    shutil.copytree(FOLDER / "workloads", directory, dirs_exist_ok=True)
    command, *libraries = WORKLOADS[name]
    words, env = shlex.split(command), {}
    while "=" in words[0]:
        variable, value = words.pop(0).split("=", 1)
        env[variable] = value
    if words[0].startswith("./"):
        source = next(FOLDER.glob(f"workloads/{words[0][2:]}.c*"))
        harness.compile_cached(source, directory / words[0], " ".join(libraries).split())
    return Job(words, env)


def probe(name: str, *flags: str) -> str:
    """Compiles one of the small programs that measure one thing each."""
    return str(harness.compile_cached(FOLDER / "probes" / name, WORK / Path(name).stem, flags))


def command_line(tool: Tool, job: Job) -> list[str]:
    return ["env", *(f"{name}={value}" for name, value in (job.env | tool.env).items()), *tool.words, *job.words]


def measure(tool: Tool, job: Job) -> Sample:
    """Peak memory is that of the largest process, a checker's own included."""
    # A child of this interpreter would inherit its peak; a child of time(1) starts small.
    command = ["time", "-f", "%M", "-o", "peak", *command_line(tool, job)]
    with open(WORK / "stdout", "w+") as stdout, open(WORK / "stderr", "w") as stderr:
        start = time.monotonic()
        with harness.started(["timeout", str(TIME_LIMIT), *command], WORK, stdin=subprocess.DEVNULL, stdout=stdout,
                             stderr=stderr) as process:
            status = process.wait()
            end = time.monotonic()
        stdout.seek(0)
        text = re.sub(tool.noise, "", stdout.read())
    if status:
        return Sample(end - start, 0, text, end, f"status {status}")
    return Sample(end - start, int((WORK / "peak").read_text()), text, end)


def best_of(repeats: int, runs: Mapping[str, tuple[Tool, Job]]) -> dict[str, Sample]:
    """Interleaves the runs and keeps their minima. Each must print what the first one does."""
    best: dict[str, Sample] = {}
    expected = None
    for _ in range(repeats):
        for key, (tool, job) in runs.items():
            if key in best and (best[key].trouble or best[key].seconds > 5):  # noise hardly matters to these
                continue
            sample = measure(tool, job)
            expected = sample.stdout if expected is None else expected
            if not sample.trouble and sample.stdout != expected:
                sample.trouble = "output differs"
            if key in best and not sample.trouble:
                sample.seconds = min(sample.seconds, best[key].seconds)
                sample.kibibytes = min(sample.kibibytes, best[key].kibibytes)
            best[key] = sample
    return best


def side_by_side(repeats: int, tools: Mapping[str, Tool], job: Job) -> dict[str, float]:
    """Total CPU time under each tool, or infinity if a run fails. The runs share one core, and so the same noise."""
    core = str(min(os.sched_getaffinity(0)))
    seconds = dict.fromkeys(tools, 0.0)
    for _ in range(repeats):
        with contextlib.ExitStack() as stack:
            processes = {
                name: stack.enter_context(harness.started(
                    ["taskset", "-c", core, "timeout", str(TIME_LIMIT), *command_line(tool, job)], WORK,
                    stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL))
                for name, tool in tools.items()}
            for name, process in processes.items():
                before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
                failed = process.wait()
                seconds[name] += math.inf if failed else sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds


def redis_rate(tool: Tool) -> float:
    """Requests per second, as redis-benchmark counts them."""
    server = [*tool.words, "redis-server", "--port", "0", "--unixsocket", "redis.sock", "--save", ""]
    load = ["redis-benchmark", "-s", "redis.sock", "-n", "100000", "-r", "20000", "-d", "500", "-t", "set", "--csv"]
    with harness.started(server, WORK, tool.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        harness.wait_until(lambda: "PONG" in harness.execute(["redis-cli", "-s", "redis.sock", "ping"], WORK).stdout)
        rows = harness.execute(load, WORK).stdout.splitlines()
        process.terminate()
        process.wait()
    return float(rows[-1].split(",")[1].strip('"'))


def spawn_seconds(tool: Tool, program: str) -> float:
    """The time from start to end of one process, with no wrapper around it."""
    silence = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawn(program, [program], tool.env, file_actions=silence), 0)
    if status:
        sys.exit(f"{program} ended with wait status {status}")
    return time.perf_counter() - start


def count_leaks(report: Path) -> int:
    return len(json.loads(report.read_text())["leaks"])
