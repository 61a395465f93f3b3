"""What CI systems read: SARIF, JUnit XML, Valgrind's XML, and GitHub's annotations and step summary."""

import json
import xml.etree.ElementTree as ElementTree

import jsonschema
import pytest

import traces
from harness import ROOT
from reporting import last_line, report
from traces import Trace

MARKUP = "<b>&\"'{0}]]>\x01,%"


def findings():
    trace = Trace(source="/project/src/my app.py")
    trace.leak("list_add < main", 2, 64, "indirect", trace.leak("list_new < main", 1, 16))
    trace.leak(f"{MARKUP} < main", 1, 8)
    trace.leak("cache < main", 1, 4, "possible")
    trace.error("double-free", "release", trace.site("again < main", "free"), trace.site("make < main"),
                trace.site("first < main", "free"))
    return trace


def unchecked():
    return Trace().add(traces.UNCHECKED, b"", "no memory")


def written(leaktrace, name, *arguments):
    report(leaktrace, "--output", name, "--source-root", "/project", *arguments)
    return (leaktrace.directory / name).read_text()


def sarif_run(leaktrace, *arguments):
    document = json.loads(written(leaktrace, "out.sarif", *arguments))
    jsonschema.validate(document, json.loads((ROOT / "tests/data/sarif/sarif-2.1.0-rtm.5.json").read_text()))
    return document["runs"][0]


def test_sarif_results_have_relative_paths_stacks_and_fingerprints(leaktrace):
    run = sarif_run(leaktrace, findings())
    assert [(result["ruleId"], result["level"]) for result in run["results"]] == [
        ("double-free", "error"), ("indirect-leak", "error"), ("definite-leak", "error"), ("definite-leak", "error"),
        ("possible-leak", "warning")]
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
        assert result["locations"][0]["physicalLocation"] == {
            "artifactLocation": {"uri": "src/my%20app.py", "uriBaseId": "SRCROOT"}, "region": {"startLine": 7}}
    assert len(run["results"][0]["stacks"]) == 3
    assert [result["partialFingerprints"]["leaktrace/v1"] for result in run["results"][1:]] == [
        leak["fingerprint"] for leak in report(leaktrace, findings()).report["leaks"]]


def test_sarif_is_empty_only_when_the_gate_passes(leaktrace):
    assert sarif_run(leaktrace, Trace())["results"] == []
    assert [result["ruleId"] for result in sarif_run(leaktrace, Trace(), "--max-peak", "1")["results"]] == ["gate"]
    assert sarif_run(leaktrace, unchecked())["invocations"][0]["executionSuccessful"] is False


@pytest.mark.parametrize("arguments, tests, failures, errors", [
    ([findings()], 5, 4, 0),
    ([findings(), "--fail-on", "none", "--show", "all"], 6, 0, 0),
    ([traces.leaking("main"), "--show", "none"], 1, 1, 0),
    ([Trace()], 1, 0, 0),
    ([unchecked()], 1, 0, 1),
])
def test_junit_counts_agree_with_the_verdict(leaktrace, arguments, tests, failures, errors):
    suite = ElementTree.fromstring(written(leaktrace, "out.junit.xml", *arguments)).find("testsuite")
    assert [int(suite.get(name)) for name in ("tests", "failures", "errors")] == [tests, failures, errors]
    assert [len(suite.findall(path)) for path in ("testcase", "*/failure", "*/error")] == [tests, failures, errors]


def test_valgrind_xml(leaktrace):
    root = ElementTree.fromstring(written(leaktrace, "out.xml", findings()))
    errors = root.findall("error")
    assert (root.findtext("protocolversion"), root.findtext("tool")) == ("4", "memcheck")
    assert [error.findtext("kind") for error in errors] == [
        "InvalidFree", "Leak_PossiblyLost", "Leak_DefinitelyLost", "Leak_DefinitelyLost", "Leak_IndirectlyLost"]
    assert len(errors[0].findall("stack")) == 3
    assert [name.text for name in errors[2].iter("fn")] == ["malloc", MARKUP.replace("\x01", "?"), "main"]
    assert errors[3].findtext("xwhat/text").startswith("80 (16 direct, 64 indirect) bytes in 1 blocks are definitely")


def test_github_annotations_and_summary(leaktrace, tmp_path):
    summary = tmp_path / "summary.md"
    summary.write_text("earlier\n")
    env = {"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": "/project", "GITHUB_STEP_SUMMARY": summary}
    result = report(leaktrace, findings(), env=env)
    annotations = [line for line in result.stderr.splitlines() if line.startswith("::")]
    assert len(annotations) == 3
    assert all(line.startswith("::error file=src/my app.py,line=7,title=leaktrace%3A ") for line in annotations)
    assert ",%25" in annotations[2]
    assert result.stdout == "" and last_line(result).startswith("leaktrace: FAIL")
    assert summary.read_text().startswith("earlier\n\n### leaktrace: FAIL")
    assert "&lt;b&gt;" in summary.read_text() and MARKUP not in summary.read_text()
    assert "::error" not in report(leaktrace, findings(), "--no-github", env=env).stderr
    assert "::error" not in report(leaktrace, findings()).stderr
