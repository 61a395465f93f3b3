"""SARIF and the step summary, by the rules and limits that GitHub documents."""

import base64
import gzip
import json
import random
import re
import struct
import subprocess

import jsonschema
import pytest

import harness
from reporting import report
from traces import TEST, Trace, leaking

MIB = 1 << 20
SCHEMA = json.loads((harness.ROOT / "tests/data/sarif/sarif-2.1.0-rtm.5.json").read_text())
PROGRAM = """#include <stdlib.h>
void *volatile sink;
__attribute__((noipa)) void *xmalloc(size_t size) { return sink = malloc(size); }
__attribute__((noipa)) void load(void) {
  xmalloc(FIRST); /* é */
  xmalloc(50);
}
__attribute__((noipa)) void save(void) { xmalloc(70); }
int main(void) {
  load();
  save();
  sink = 0;
}
"""


def sarif(leaktrace, *arguments):
    report(leaktrace, "--output", "out.sarif", "--source-root", "/project", *arguments)
    return json.loads((leaktrace.directory / "out.sarif").read_text())["runs"][0]


def alert(result):
    """What code scanning knows an alert by."""
    return (result["ruleId"], result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"],
            result["partialFingerprints"]["primaryLocationLineHash"])


def steps(flow):
    return [step["location"]["message"]["text"] for step in flow["threadFlows"][0]["locations"]]


@pytest.fixture
def results(leaktrace, build, tmp_path):
    """Those of the program, by their bytes."""

    def run(first=10, heading=""):
        (tmp_path / "app.c").write_text(heading + PROGRAM)
        subprocess.run([harness.COMPILERS[".c"], "-g", f"-DFIRST={first}", "app.c", "-o", "app"], cwd=tmp_path,
                       check=True)
        leaktrace.run("./app", options=["--output", "out.sarif", "--source-root", tmp_path])
        document = json.loads((tmp_path / "out.sarif").read_text())
        jsonschema.validate(document, SCHEMA)
        return {result["properties"]["bytes"]: result for result in document["runs"][0]["results"]}

    return run


def test_a_leak_stands_at_its_caller_and_its_flow_leads_to_the_allocation(results):
    result = results()[10]
    assert result["codeFlows"][0]["threadFlows"][0]["locations"][1]["location"]["physicalLocation"] == {
        "artifactLocation": {"uri": "app.c", "uriBaseId": "SRCROOT"},
        "region": {"startLine": 5, "startColumn": 3, "endLine": 5, "endColumn": 26}}
    [flow] = result["codeFlows"]
    assert steps(flow) == ["main", "load", "Allocated here, in xmalloc"]
    assert [step["location"]["physicalLocation"]["region"]["startLine"]
            for step in flow["threadFlows"][0]["locations"]] == [10, 5, 3]


def test_alerts_stay_apart_and_survive_edits(results):
    before, after = results(), results(first=900, heading="\n\n")
    assert len({alert(result) for result in before.values()}) == 3
    assert [alert(before[size]) for size in (10, 50, 70)] == [alert(after[size]) for size in (900, 50, 70)]


def test_leaks_through_one_line_are_separate_alerts(leaktrace):
    run = sarif(leaktrace, leaking("parse < load < main", "parse < save < main"), "--max-peak", "1")
    assert run["results"][0]["locations"] == run["results"][1]["locations"]
    assert len({alert(result) for result in run["results"]}) == 3


def test_an_error_has_a_flow_for_each_stack(leaktrace):
    trace = Trace()
    trace.error("double-free", "release", trace.site("again < main", "free"), trace.site("make < main"),
                trace.site("first < main", "free"))
    assert [steps(flow) for flow in sarif(leaktrace, trace)["results"][0]["codeFlows"]] == [
        ["main", "Happened here, in again"], ["main", "Freed here, in first"], ["main", "Allocated here, in make"]]


def test_every_rule_has_the_required_texts(leaktrace):
    rules = sarif(leaktrace, Trace())["tool"]["driver"]["rules"]
    assert len({rule["id"] for rule in rules}) == len(rules) >= 20
    for rule in rules:
        texts = [rule[name]["text"] for name in ("shortDescription", "fullDescription", "help")]
        assert len(set(texts)) == 3 and all(0 < len(text) <= 1024 for text in texts)


def test_an_indented_file_of_an_earlier_version_does_not_outlive_a_refused_run(leaktrace, tmp_path):
    sarif(leaktrace, Trace())
    path = tmp_path / "out.sarif"
    path.write_text(json.dumps(json.loads(path.read_text()), indent=1))
    assert leaktrace.tool("run", "--output", path, "./missing").status == 127 and not path.exists()


def notifications(run):
    return [each["message"]["text"] for each in run["invocations"][0]["toolExecutionNotifications"]]


def test_too_many_results_lose_the_least_important(leaktrace):
    trace = leaking(*(f"site{number}" for number in range(5000)))
    trace.leak("member < main", 1, MIB, "indirect", trace.leak("structure < main", 1, 8))
    trace.leak("cache < main", 1, MIB, "possible")
    run = sarif(leaktrace, trace)
    assert [result["ruleId"] for result in run["results"]] == ["definite-leak"] * 5000
    assert "in structure" in run["results"][-1]["message"]["text"]
    assert notifications(run)[0].startswith("3 lesser results left out")


def test_a_file_that_compresses_badly_stays_under_10_mb(leaktrace, tmp_path):
    noise = random.Random(1)
    names = [base64.b64encode(noise.randbytes(450)).decode() for _ in range(400 * 60)]
    run = sarif(leaktrace, leaking(*(" < ".join(names[first::400]) for first in range(400))))
    assert 8e6 < len(gzip.compress((tmp_path / "out.sarif").read_bytes(), 6)) < 10e6
    assert notifications(run)[0].startswith(f"{400 - len(run['results'])} lesser results left out")


def annotations(leaktrace, *arguments):
    result = report(leaktrace, *arguments, env={"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": "/project"})
    return [line.split("::")[2] for line in result.stderr.splitlines() if line.startswith("::error")]


def test_ten_annotations_have_room_for_each_line_and_for_the_peak(leaktrace):
    trace = leaking(*(f"parse < job{number}" for number in range(12)), size=200)
    trace.leak("copy < main", 1, 8)
    found = annotations(leaktrace, trace, "--max-peak", "1")
    assert len(found) == 10 and " in parse " in found[0] and " in copy " in found[1] and "MAX_PEAK" in found[9]


@pytest.fixture
def summarise(leaktrace, tmp_path):
    """What a report adds to a summary that has so many bytes already; by default, what it has."""
    path = tmp_path / "summary.md"

    def run(trace, size=None):
        if size is not None:
            path.write_text("x" * size)
        before = path.stat().st_size
        report(leaktrace, trace, env={"GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": path})
        assert path.stat().st_size <= MIB
        return path.read_text()[before:]

    return run


def test_one_report_of_long_escaped_names_fits(summarise):
    added = summarise(leaking(*('"' * 9000 + str(number) for number in range(20))), 0)
    assert 0 < added.count("<details>") == added.count("</details>") < 20 and "Further findings are left out" in added


def test_only_more_than_20_findings_are_cut(summarise):
    for count in (20, 21):
        added = summarise(leaking(*(f"site{number}" for number in range(count))), 0)
        assert (added.count("<details>"), "Further findings" in added) == (20, count > 20)


def test_a_full_summary_says_so_once(summarise):
    assert "further reports are only in the log" in summarise(leaking("main"), 960 * 1024 - 150)
    assert summarise(leaking("main")) == summarise(leaking("main"), MIB) == ""


def test_passes_leave_room_for_failures(summarise):
    assert "PASS" in summarise(Trace(), 0)
    assert summarise(Trace(), MIB // 2) == "" and "FAIL" in summarise(leaking("main"))


def test_where_a_leak_was_lost_reaches_the_alert_the_annotation_and_the_summary(leaktrace, build, tmp_path):
    program = build(harness.SUBJECTS / "where_lost.c", "-O0")

    def run(verb):
        summary = tmp_path / f"{verb}.md"
        log = leaktrace.run(program, verb=verb, options=["--output", "out.sarif,out.junit.xml"], env={
            "GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": harness.SUBJECTS, "GITHUB_STEP_SUMMARY": summary}).stderr
        document = json.loads((tmp_path / "out.sarif").read_text())
        jsonschema.validate(document, SCHEMA)
        [label] = [result for result in document["runs"][0]["results"] if result["properties"]["bytes"] == 8]
        return label, [line for line in log.splitlines() if line.startswith("::error")], summary.read_text()

    plain, _, summary = run("run")
    assert f"<code>leaktrace explain -- {program}</code>" in summary
    label, annotated, summary = run("explain")
    assert alert(label) == alert(plain)
    assert re.search(r"\. \[Last held by user->label, .* freed \(.*:41\)\]\(1\)$", label["message"]["text"])
    assert [(place["id"], place["physicalLocation"]["region"]["startLine"])
            for place in label["relatedLocations"]] == [(1, 41)]
    assert steps(label["codeFlows"][1]) == ["main", "Lost here, in user_free"]
    assert sum("%0Alast held by user->label, " in line for line in annotated) == 1
    assert "\nlast held by user-&gt;label, " in (tmp_path / "out.junit.xml").read_text()
    assert "<br>last held by user-&gt;label, " in summary and "leaktrace explain" not in summary


def test_a_loss_between_two_calls_has_a_flow_for_each(leaktrace, build, tmp_path):
    leaktrace.run(build(harness.SUBJECTS / "losses.c"), "late", verb="explain", options=["--output", "out.sarif"])
    results = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    [result] = [each for each in results if each["ruleId"] == "definite-leak"]
    assert [flow["message"]["text"] for flow in result["codeFlows"]] == [
        "Allocated here", "Still held here", "No longer held here"]


def test_a_finding_names_its_test_and_its_flow_starts_there(leaktrace, summarise):
    trace = leaking("load < test_load < UnityDefaultTestRun < main").add(TEST, struct.pack("<II", 1, 0), "<a>[1]\n\n#")
    [result] = sarif(leaktrace, trace)["results"]
    assert re.search(r"\)\. In test <a>\\\[1\\\]", result["message"]["text"])
    assert steps(result["codeFlows"][0]) == ["test_load", "Allocated here, in load"]
    assert len(result["stacks"][0]["frames"]) == 4
    assert "%0Ain test <a>[1]" in annotations(leaktrace, trace)[0]
    assert re.search(r"<br>in test &lt;a&gt;\[1\].*#</summary>", summarise(trace, 0))


def test_code_without_a_file_is_no_place_for_an_annotation(leaktrace):
    trace = Trace(source="<string>")
    trace.leak("main")
    assert "::error title=" in report(leaktrace, trace, env={"GITHUB_ACTIONS": "true"}).stderr
