"""leaktrace inject on whole suites: what runs again, shards, baselines, suppressions and outputs."""

import json
import re

import pytest

from harness import SUBJECTS
from test_inject import findings, inject

WAYS = ["pair", "crashes", "frees_twice", "always_leaks"]


@pytest.fixture
def failures(build):
    return build(SUBJECTS / "failures.c")


def runs(leaktrace):
    return len((leaktrace.directory / "log").read_text().splitlines())


def test_only_the_process_with_the_call_runs_again(leaktrace, failures, tmp_path):
    (tmp_path / "sub").mkdir()
    result = inject(leaktrace, "sh", "-c", "echo >>log; cd sub; WAY=1 ../failures many_callers; true")
    assert (len(findings(result.report)), result.report["injection"]["tried"], runs(leaktrace)) == (1, 7, 1)
    assert "-- sh -c 'echo >>log; cd sub;" in result.stderr


def test_a_process_that_depends_on_the_others_runs_with_them(leaktrace, failures):
    result = inject(leaktrace, "sh", "-c", "echo >>log; rm -f has-run; ./failures runs_once; true",
                    options=["--jobs", "1"])
    assert (len(findings(result.report)), runs(leaktrace)) == (1, 4)


def test_a_budget_is_not_used_up_before_the_first_call(leaktrace, failures):
    result = inject(leaktrace, "sh", "-c", "./failures crashes pair; true", options=["--budget", "0.001"])
    assert (result.status, len(result.report["crashes"])) == (23, 1)


def test_a_confined_process_never_runs_outside(leaktrace, failures, unshared):
    result = inject(leaktrace, "sh", "-c", 'echo >>log; "$@" ./failures pair; true', "sh", *unshared)
    assert (len(findings(result.report)), runs(leaktrace)) == (1, 4)


def test_a_run_ends_with_its_test_and_the_framework_is_left_alone(leaktrace, build):
    program = build(SUBJECTS / "frameworks/failing_calls.cpp", "-lgtest_main", "-lgtest")
    result = inject(leaktrace, program, options=["--calls", "alloc", "--jobs", "1"])
    [leak] = findings(result.report)
    assert [test["name"] for test in leak["tests"]] == ["Parser.First"]
    # The first run; the leak's repeat; the one that shows that the suite's open file is no finding; the last test's.
    assert result.report["injection"]["tried"] >= 7 and runs(leaktrace) == 4


def test_merged_shards_equal_the_whole(leaktrace, failures):
    whole = inject(leaktrace, failures, "many_callers", *WAYS).report
    for shard in (1, 2, 3):
        inject(leaktrace, failures, "many_callers", *WAYS, options=["--shard", f"{shard}/3", "--dir", "traces"])
    result = leaktrace.tool("report", "traces", "--output", "merged.json")
    merged = json.loads((leaktrace.directory / "merged.json").read_text())
    assert result.status == 23 and merged["injection"] == whole["injection"] and merged["totals"] == whole["totals"]
    assert sorted(each["fingerprint"] for each in findings(merged)) == sorted(
        each["fingerprint"] for each in findings(whole))
    assert re.search(r"again: leaktrace run --inject \w+ -- \S*failures many_callers", result.stderr)


def test_a_baseline_accepts_known_faults_from_any_caller_and_no_new_one(leaktrace, failures, tmp_path):
    baseline = ["--baseline", "known"]
    assert inject(leaktrace, failures, *WAYS, options=[*baseline, "--update-baseline"]).status == 0
    recorded = (tmp_path / "known").read_text()
    assert " lost blocks=1 bytes=10 pair after obtain\n" in recorded
    assert " fault blocks=1 crashes after a failure\n" in recorded
    assert inject(leaktrace, failures, "many_callers", *WAYS[1:], options=baseline).status == 0
    assert inject(leaktrace, failures, *WAYS, "overflows", options=[*baseline, "--guard", "redzone"]).status == 23
    assert len(inject(leaktrace, failures, *WAYS[1:], options=baseline).report["baseline"]["fixed"]) == 1

    # Neither an ordinary run nor a part of the search shows that a fault has been fixed.
    assert leaktrace.run(failures, *WAYS, options=[*baseline, "--update-baseline"]).report["baseline"]["fixed"] == []
    inject(leaktrace, failures, *WAYS, options=[*baseline, "--update-baseline", "--limit", "1"])
    assert (tmp_path / "known").read_text() == recorded


def test_generated_suppressions_cover_all(leaktrace, failures, tmp_path):
    text = inject(leaktrace, failures, *WAYS, options=["--gen-suppressions"]).stderr
    (tmp_path / "all.supp").write_text("\n".join(re.findall(r"^{$.*?^}$", text, re.MULTILINE | re.DOTALL)))
    result = inject(leaktrace, failures, *WAYS, options=["--suppressions", "all.supp"])
    assert (result.status, findings(result.report)) == (0, [])


@pytest.mark.parametrize("name", ["out.sarif", "out.junit.xml", "out.html", "summary"])
def test_every_output_has_the_keys(name, leaktrace, failures, tmp_path):
    github = {"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    result = leaktrace.run(failures, *WAYS[:3], verb="inject", env=github,
                           options=["--output", "out.sarif,out.junit.xml,out.html"])
    keys = [finding["injected"]["key"] for finding in findings(result.report)]
    assert len(keys) == 3 and all(f"--inject {key}" in (tmp_path / name).read_text() for key in keys)


LIBRARY = """#include <stdlib.h>
char *volatile kept;
void mark(char *text) { *text = 0; }
void keep(void) { kept = malloc(1); *kept = 0; }
void pair(void) {
    char *volatile first = calloc(1, 1), *volatile second = calloc(1, 1);
    if (!second) free(first);
    if (!second) free(first);
    free(first), free(second);
}
"""
SUITE = """#include <stdlib.h>
void mark(char *), keep(void), pair(void);
void set_up(void) { char *volatile text = malloc(2); *text = 0; free(text); }
void tear_down(void) {
    char *volatile one = malloc(3), *volatile other = malloc(3);
    free(one), free(other ? other : one);
}
void ignore_failure(void) { char *text = malloc(4); mark(text); free(text); }
int main(void) { set_up(); ignore_failure(); tear_down(); keep(); pair(); }
"""


def test_the_librarys_faults_come_before_those_in_a_directory_of_tests(leaktrace, tmp_path):
    for name, text in {"tests/src/library.c": LIBRARY, "tests/suite.c": SUITE}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert leaktrace.native("cc", "-g", "tests/suite.c", "tests/src/library.c", "-o", "suite").status == 0
    result = inject(leaktrace, "./suite", options=["--jobs", "1"])
    places = {kind: [each["stack"][0]["function"] for each in result.report[kind]] for kind in ("crashes", "errors")}
    assert places == {"crashes": ["keep", "mark", "set_up"], "errors": ["pair", "pair", "tear_down"]}
    assert re.findall("  after calloc failed with ENOMEM(.*)", result.stderr) == [" at", ", in the same call as above"]
