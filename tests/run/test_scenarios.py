"""Real programs at work. Each script in scenarios/ starts the program under test through ./checked.

The comparisons with Valgrind run only with --thorough, as scripts/test-scenarios does.
"""

import json
import os
import shlex
import shutil

import pytest

import harness
from programs import run

# Each with the programs that it needs.
SCENARIOS = {
    "redis": ["redis-server", "redis-benchmark"],
    "nginx": ["nginx", "curl"],
    "git": ["git"],
    "gcc": ["gcc"],
    "clang": ["clang++"],
    "python": ["/usr/bin/python3"],
    "node": ["node"],
    "java": ["java", "javac"],
    "rust": ["rustc"],
    "stress-ng": ["stress-ng"],
}
# A toolchain such as rustup's lives in the user's home.
ENVIRONMENT = {"PATH": f"{harness.SEARCH_PATH}:{os.environ['PATH']}", "HOME": os.path.expanduser("~")}


def play(name, directory, checker):
    directory.mkdir()
    (directory / "checked").write_text(f'#!/bin/sh\nexec {shlex.join(map(str, checker))} "$@"\n')
    (directory / "checked").chmod(0o755)
    result = harness.execute([harness.ROOT / f"tests/scenarios/{name}.sh"], directory, ENVIRONMENT, seconds=900)
    assert result.status == 0, result.stderr
    return result.stdout


def play_checked(name, directory, leaktrace, *flags):
    """What the scenario printed, and its reports."""
    options = ["--fail-on", "errors", "--only", "*", "--output", directory / "report.%p.json"]
    output = play(name, directory, [leaktrace.command, "run", *options, *flags, "--"])
    return output, [json.loads(path.read_text()) for path in directory.glob("report.*.json")]


@pytest.fixture(params=SCENARIOS)
def scenario(request):
    if missing := [name for name in SCENARIOS[request.param] if not shutil.which(name, path=ENVIRONMENT["PATH"])]:
        pytest.skip(f"not installed: {missing}")
    return request.param


@pytest.mark.parametrize("flag", ["--allocator=auto", *(
    pytest.param(flag, marks=pytest.mark.thorough)
    for flag in ("--allocator=builtin", "--allocator=native", "--allocator=jemalloc", "--guard=redzone"))])
def test_it_runs_as_it_does_natively(scenario, leaktrace, tmp_path, flag):
    output, reports = play_checked(scenario, tmp_path / "checked", leaktrace, flag)
    expected = play(scenario, tmp_path / "native", [])
    if flag in ("--allocator=builtin", "--guard=redzone"):  # redis asks jemalloc, which then has none of the blocks
        expected = expected.replace("counted 1", "counted 0")
    assert output == expected != ""
    assert reports and all(report["verdict"] == "pass" and report["heap"]["allocations"] for report in reports)
    states = {process["state"] for report in reports for process in report["processes"]}
    assert states == {"checked"}


@pytest.mark.thorough
def test_it_runs_as_it_does_natively_with_resources_tracked(scenario, leaktrace, tmp_path):
    output, reports = play_checked(scenario, tmp_path / "checked", leaktrace, "--show", "resources", "--exit-code", "0")
    assert output == play(scenario, tmp_path / "native", []) != ""
    assert reports and all(None not in report["resource_totals"].values() for report in reports)
    assert {process["state"] for report in reports for process in report["processes"]} == {"checked"}


@pytest.mark.thorough
def test_valgrind_agrees(scenario, leaktrace, tmp_path):
    """Forked children are left out on both sides: Valgrind blames them for what their parents lost."""
    if scenario == "java":
        pytest.skip("the JVM crashes under Valgrind on this program")
    work, theirs = tmp_path / "work", run.Findings()  # one name for both runs, since lost strings hold it
    # Having libc free its own memory first would lose whatever only the environment points to.
    play(scenario, work, [*run.VALGRIND, "--error-exitcode=0", "--run-libc-freeres=no", "--child-silent-after-fork=yes",
                          "--show-leak-kinds=definite,indirect", f"--xml-file={work}/valgrind.%p.xml"])
    for log in work.glob("valgrind.*.xml"):
        run.read_valgrind(log.read_text(errors="replace"), theirs)
    shutil.rmtree(work)

    _, reports = play_checked(scenario, work, leaktrace)
    started = [process for report in reports for process in report["processes"] if not process["forked"]]
    for kind in ("definite", "indirect"):
        ours = tuple(sum(process["totals"][kind][unit] for process in started) for unit in ("blocks", "bytes"))
        assert ours == (theirs.blocks[kind], theirs.size[kind]), kind
