"""Resources as findings: outputs, suppressions, baselines, the event log, tree and diff, and Valgrind's --track-fds."""

import csv
import gzip
import json
import re
import struct
import xml.etree.ElementTree as ElementTree
from collections import Counter

import jsonschema
import pytest

import traces
from harness import ROOT
from reporting import assert_refused, last_line, report

KINDS = ["descriptor", "stream", "mapping", "thread", "child"]
GATED = ["--fail-on", "resources"]
DATA = ROOT / "tests/data"


def kinds(result):
    return [each["kind"] for each in result.report["resources"]]


def written(leaktrace, name):
    return (leaktrace.directory / name).read_text()


def test_every_output_has_them(leaktrace, forgotten):
    result = leaktrace.run(forgotten, options=[*GATED, "--output", "a.sarif,a.junit.xml,a.xml,a.pb.gz,a.folded"],
                           env={"GITHUB_ACTIONS": "true"})
    assert last_line(result).startswith(
        "leaktrace: FAIL: 1 descriptor, 1 stream, 1 mapping, 1 thread, 1 child leaked by forgotten")
    assert re.findall(r"^::error .*title=leaktrace%3A (\w+)::", result.stderr, re.M) == KINDS
    sarif = json.loads(written(leaktrace, "a.sarif"))
    jsonschema.validate(sarif, json.loads((DATA / "sarif/sarif-2.1.0-rtm.5.json").read_text()))
    assert [(each["ruleId"], each["level"]) for each in sarif["runs"][0]["results"]] == [
        (f"{kind}-leak", "error") for kind in KINDS]
    assert [each.get("type") for each in ElementTree.XML(written(leaktrace, "a.junit.xml")).iter("failure")] == KINDS
    assert [each.text for each in ElementTree.XML(written(leaktrace, "a.xml")).iter("kind")] == [
        "FdNotClosed", "FdNotClosed", "MappingLost", "ThreadNotJoined", "ChildNotWaitedFor"]
    profile = gzip.decompress((leaktrace.directory / "a.pb.gz").read_bytes())
    assert b"leaked_children" in profile and b"forget_child" in profile
    assert [line for line in written(leaktrace, "a.folded").splitlines() if line.startswith("[leaked")] == [
        "[leaked descriptors];main;forget_descriptor 1", "[leaked streams];main;forget_stream 1",
        "[leaked mappings];main;forget_mapping 1048576", "[leaked threads];main;forget_thread 1",
        "[leaked children];main;forget_child 1"]


def test_a_path_stays_text(leaktrace, descriptors):
    result = leaktrace.run(descriptors, "named", options=[*GATED, "--output", "a.junit.xml,a.xml,a.html"])
    assert result.report["resources"][0]["description"].endswith('/<b>&"\x1b[31m,=.txt')
    assert "\x1b" not in result.stderr and '/<b>&"' in result.stderr
    assert '/<b>&"' in ElementTree.XML(written(leaktrace, "a.xml")).find("error/path").text
    assert '/<b>&"' in next(ElementTree.XML(written(leaktrace, "a.junit.xml")).iter("failure")).get("message")
    assert "<b>" not in written(leaktrace, "a.html")


@pytest.mark.parametrize(("entry", "gone"), [
    ("leak:forget_", KINDS),
    ("thread:forget_", ["thread"]),
    ("descriptor:^/dev/null$", ["descriptor"]),
    ("{\nx\nleaktrace:Mapping\n...\nfun:main\n}", ["mapping"]),
    ("{\nx\nMemcheck:Leak\n...\nfun:main\n}", []),
    # These two are as Valgrind 3.27 generates them.
    ("{\nx\nCoreError:FdNotClosed\nfun:open\nfun:forget_descriptor\nfun:main\n}", ["descriptor"]),
    ("{\nx\nCoreError:FdNotClosed\nfun:open\nfun:_IO_file_open\nfun:_IO_file_fopen@@GLIBC_2.2.5\n"
     "fun:__fopen_internal\nfun:forget_stream\n}", ["stream"]),
])
def test_suppressions(leaktrace, forgotten, entry, gone):
    (leaktrace.directory / "known").write_text(entry)
    result = leaktrace.run(forgotten, options=[*GATED, "--suppressions", "known"])
    assert kinds(result) == [kind for kind in KINDS if kind not in gone]
    assert sum(each["resources"] for each in result.report["suppressions"]["used"]) == len(gone)


@pytest.mark.parametrize("case", [None, "unseen", "double_close", "streams"])
def test_generated_suppressions_cover_their_findings(leaktrace, forgotten, descriptors, case):
    command = [descriptors, case] if case else [forgotten]
    result = leaktrace.run(*command, options=[*GATED, "--gen-suppressions"])
    (leaktrace.directory / "known").write_text(result.stderr.split("# Suppressions for the above")[1].split("\n\n")[0])
    assert (result.status, leaktrace.run(*command, options=[*GATED, "--suppressions", "known"]).status) == (23, 0)


def test_a_wrong_type_is_refused(leaktrace):
    (leaktrace.directory / "known").write_text("{\nx\nleaktrace:Socket\nfun:main\n}")
    assert_refused(report(leaktrace, traces.Trace(), "--suppressions", "known"), "known:3", "Descriptor, Stream")


def test_a_baseline_catches_growth(leaktrace, descriptors):
    options = [*GATED, "--baseline", "known"]
    assert leaktrace.run(descriptors, "some", "2", options=[*options, "--update-baseline"]).status == 0
    known = written(leaktrace, "known")
    assert re.search(r"version 2\n.*\n\w{16} descriptor blocks=2 open_null < some < main\n$", known)
    same, more, none = (leaktrace.run(descriptors, "some", count, options=options) for count in "230")
    assert (same.status, same.report["resources"][0]["status"]) == (0, "known")
    assert (more.status, more.report["resources"][0]["grown"]) == (23, True)
    assert "1 descriptor leaked by descriptors beyond the baseline" in last_line(more)
    assert len(none.report["baseline"]["fixed"]) == 1
    assert leaktrace.run(descriptors, "named", options=options).status == 23


def test_the_samples_of_version_2_are_read(leaktrace):
    result = report(leaktrace, DATA / "version-2.trace", *GATED, "--baseline", DATA / "version-2.baseline")
    assert [(each["kind"], each["status"]) for each in result.report["resources"]] == [
        ("descriptor", "new"), *((kind, "known") for kind in KINDS[1:])]
    assert [error["kind"] for error in result.report["errors"]] == ["double-close"]
    assert [(crash["signal"], crash["address"]) for crash in result.report["crashes"]] == [(11, 8)]


def test_a_trace_that_did_not_track_them_is_no_pass(leaktrace):
    result = report(leaktrace, traces.Trace(), "--fail-on", "threads")
    assert result.status == 125 and "did not track threads" in last_line(result)
    result = report(leaktrace, traces.Trace(), "--show", "threads")
    assert result.status == 0 and "did not track threads" in result.report["notices"][0]
    assert_refused(leaktrace.tool("tree", "--measure", "threads", "report/0.trace"), "--show threads")


@pytest.mark.parametrize("record", [(traces.RESOURCE, struct.pack("<4IiIQ", 5, 0, 0, 0, 3, 0, 0), "x"),
                                    (traces.RESOURCE, struct.pack("<4IiIQ", 0, 0, 9, 0, 3, 0, 0), "x"),
                                    (traces.CRASH, struct.pack("<iiiIQ", 0, 0, 0, 0, 0))])
def test_a_damaged_record_is_refused(leaktrace, record):
    assert_refused(report(leaktrace, traces.Trace().add(*record)), "a resource or a crash is invalid")


def test_tree_and_diff(leaktrace, descriptors):
    for count in "25":
        leaktrace.run(descriptors, "some", count, options=["--show", "descriptors", "--output", f"{count}.trace"])
    assert leaktrace.tool("tree", "--measure", "descriptors", "--folded", "5.trace").stdout == "main;some;open_null 5\n"
    result = leaktrace.tool("diff", "--measure", "descriptors", "--max-growth", "2", "2.trace", "5.trace")
    assert result.stdout.startswith("descriptors: +3 (2 → 5)") and "from open_null" in result.stdout
    assert (result.status, last_line(result)) == (
        23, "leaktrace: FAIL: +3 descriptors, over the budget of 2 descriptors")
    assert kinds(report(leaktrace, "5.trace")) == ["descriptor"]


def test_the_event_log(leaktrace, forgotten):
    leaktrace.run(forgotten, options=[*GATED, "--events", "log.csv"])
    with open(leaktrace.directory / "log.csv", newline="") as log:
        rows = Counter((row["event"], row["object_type"]) for row in csv.DictReader(log)
                       if row["object_type"] != "heap")
    assert {kind: rows["create", kind] - rows["destroy", kind] for kind in KINDS} == dict.fromkeys(KINDS, 1)
    assert rows["destroy", "descriptor"] == 2


def as_valgrind(leaktrace, *arguments, env=None):
    result = leaktrace.tool("--error-exitcode=9", *arguments, env=env)
    return result.status, re.sub(r"(?m)^==\d+== ?|0x[0-9A-F]+: | \((in \S+|\S+:\d+)\)", "", result.stderr)


def test_track_fds_lists_in_valgrinds_words(leaktrace, forgotten, descriptors):
    status, log = as_valgrind(leaktrace, "--track-fds=yes", forgotten)
    assert status == 0 and "ERROR SUMMARY: 0 errors" in log
    assert ("FILE DESCRIPTORS: 5 open (3 std) at exit.\n"
            "Open file descriptor 4: /dev/null\n   at fopen\n   by forget_stream\n   by main\n\n"
            "Open file descriptor 3: /dev/null\n   at open\n   by forget_descriptor\n") in log
    assert "FILE DESCRIPTORS: 3 open (3 std) at exit.\n\n" in as_valgrind(leaktrace, "--track-fds=yes", "true")[1]
    assert as_valgrind(leaktrace, "-q", "--track-fds=yes", "true") == (0, "")
    assert "Open file descriptor 2:\n   <inherited from parent>" in as_valgrind(leaktrace, "--track-fds=all", "true")[1]
    assert "DESCRIPTORS" not in as_valgrind(leaktrace, "--track-fds=bad", forgotten)[1]
    connected = as_valgrind(leaktrace, "--track-fds=yes", descriptors, "connection")[1]
    assert "Open AF_INET socket 5: 127.0.0.1:" in connected
    assert_refused(leaktrace.tool("--track-fds=some", "true"), "no|bad|yes|all")


def test_track_fds_fails_only_with_fail_on(leaktrace, descriptors):
    for case in ("some", "double_close"):
        assert as_valgrind(leaktrace, "--track-fds=yes", descriptors, case)[0] == 0
        status, log = as_valgrind(leaktrace, "--track-fds=yes", descriptors, case,
                                  env={"LEAKTRACE_FAIL_ON": "descriptors"})
        assert status == 9 and "ERROR SUMMARY: 1 errors from 1 contexts" in log
    assert re.search("File descriptor 3: is already closed\n.* Previously closed\n.*first_close.* Originally opened\n",
                     log, re.S)


def test_track_fds_in_xml(leaktrace, descriptors):
    found = []
    for case in ("double_close", "some"):
        leaktrace.tool("--track-fds=yes", "--xml=yes", "--xml-file=a.xml", descriptors, case)
        document = ElementTree.XML(written(leaktrace, "a.xml"))
        assert document.findtext("protocolversion") == "5"
        found += [(*map(error.findtext, ("kind", "fd", "path")), len(error.findall("stack")))
                  for error in document.iter("error")]
    assert found == [("FdBadClose", "3", None, 3), ("FdNotClosed", "3", "/dev/null", 1)]
