"""`leaktrace report` and `tree`: reading traces, merging them, the gate, and the text and JSON reports."""

import json
import os
import pty
import subprocess

import pytest

import traces
from harness import ROOT, functions, started
from reporting import assert_refused, last_line, report
from traces import Trace, leaking


def lost_list():
    trace = Trace()
    head = trace.leak("list_new < main", 1, 16)
    nodes = trace.leak("list_add < main", 100, 3200, "indirect", head)
    trace.leak("copy_name < list_add < main", 100, 800, "indirect", nodes)
    trace.leak("greet < main", 2, 1000)
    trace.leak("cache < main", 1, 9000, "possible")
    trace.leak("table < main", 1, 64, "reachable")
    return trace


def test_clean_trace_is_one_line(leaktrace):
    result = report(leaktrace, Trace())
    assert result.status == 0
    assert result.stderr == "leaktrace: PASS: no leaks in app (5 allocations, peak 4.0 KiB, 0 B still reachable)\n"
    assert report(leaktrace, Trace(), "--quiet").stderr == ""


def test_json_has_totals_and_leaks_largest_first(leaktrace):
    result = report(leaktrace, lost_list())
    assert (result.status, result.report["verdict"], result.report["schema"]) == (23, "fail", 1)
    assert [result.total(kind) for kind in traces.KINDS] == [(3, 1016), (200, 4000), (1, 9000), (1, 64)]
    assert [(leak["kind"], leak["bytes"]) for leak in result.report["leaks"]] == [
        ("possible", 9000), ("indirect", 3200), ("definite", 1000), ("indirect", 800), ("definite", 16)]
    assert result.report["leaks"][0]["stack"][0] == {"function": "cache", "file": "/project/app.py", "line": 7,
                                                     "module": None, "offset": None, "language": "python"}
    assert result.report["heap"]["live_bytes"] == 14080


def test_text_shows_a_lost_structure_once_and_what_fails_first(leaktrace):
    text = report(leaktrace, lost_list()).stderr
    headings = [line for line in text.splitlines() if " lost: " in line]
    assert headings == [
        "definitely lost: 4,016 bytes in 201 blocks (16 bytes in 1 block directly, the rest through it)",
        "definitely lost: 1,000 bytes in 2 blocks", "possibly lost: 9,000 bytes in 1 block"]
    assert "holds 3,200 bytes in 100 blocks from list_add" in text
    assert text.splitlines()[-1].startswith("leaktrace: FAIL: 5,016 bytes in 203 blocks leaked by app")


def test_text_looks_past_allocation_wrappers(leaktrace):
    trace = Trace()
    trace.leak("xmalloc < add < main", 1, 8, "indirect", trace.leak("xcalloc < create < main"))
    text = report(leaktrace, trace).stderr
    assert [line.split()[1] for line in text.splitlines() if line.startswith("  >")] == ["create"]
    assert "holds 8 bytes in 1 block from add (" in text


def test_text_is_bounded_and_says_how_to_see_the_rest(leaktrace):
    trace = leaking(*(f"f{number} < main" for number in range(500)))
    brief = report(leaktrace, trace).stderr
    assert len(brief.splitlines()) < 100
    assert "49,000 bytes in 490 blocks from 490 more stacks; --detail all" in brief
    assert report(leaktrace, trace, "--detail", "all").stderr.count("definitely lost: ") == 500
    assert "allocated by" not in report(leaktrace, trace, "--detail", "totals").stderr


@pytest.mark.parametrize("options, status, reason", [
    (["--fail-on", "none"], 0, "FAIL_ON leaves out"),
    (["--fail-on", "Possible"], 23, "9,000 bytes in 1 block"),
    (["--fail-on", "reachable"], 23, "64 bytes in 1 block"),
    (["--exit-code", "7"], 7, "FAIL"),
    (["--exit-code", "0"], 0, "FAIL"),
    (["--max-bytes", "5016"], 0, "within the budget of 5,016 bytes (MAX_BYTES)"),
    (["--max-bytes", "5015"], 23, "over the budget of 5,015 bytes (MAX_BYTES)"),
    (["--max-blocks", "203"], 0, "within the budget of 203 blocks"),
    (["--max-blocks", "202", "--max-bytes", "1M"], 23, "over the budget of 202 blocks (MAX_BLOCKS)"),
    (["--fail-on", "none", "--max-peak", "4K"], 0, "MAX_PEAK"),
    (["--fail-on", "none", "--max-peak", "4095"], 23, "peaked at 4,096 bytes"),
])
def test_gate_and_its_reason(leaktrace, options, status, reason):
    result = report(leaktrace, lost_list(), *options)
    assert result.status == status
    assert reason in last_line(result)


def test_a_lost_block_of_no_bytes_fails(leaktrace):
    assert report(leaktrace, leaking("main", size=0)).status == 23


def test_show_changes_the_list_but_not_the_gate(leaktrace):
    hidden = report(leaktrace, lost_list(), "--show", "none")
    assert (hidden.status, hidden.report["leaks"]) == (23, [])
    assert len(report(leaktrace, lost_list(), "--show=all").report["leaks"]) == 6


def test_depth_and_exclude_fold_stacks_together(leaktrace):
    trace = leaking("xmalloc < a < main", "xmalloc < b < main")
    (leak,) = report(leaktrace, trace, "--depth", "1").report["leaks"]
    assert (leak["blocks"], functions(leak["stack"]), leak["stack_complete"]) == (2, ["xmalloc"], False)
    leaks = report(leaktrace, trace, "--exclude", "xmal").report["leaks"]
    assert [functions(leak["stack"]) for leak in leaks] == [["a", "main"], ["b", "main"]]


def test_equal_stacks_merge_across_processes_files_and_directories(leaktrace, tmp_path):
    (tmp_path / "saved").mkdir()
    for pid in range(1, 7):
        leaking("f < main", pid=pid).save(tmp_path / f"saved/{pid}.trace")
    result = report(leaktrace, "saved", leaking("f < main", pid=7), "--output", "all.trace")
    assert [(leak["blocks"], leak["bytes"]) for leak in result.report["leaks"]] == [(7, 700)]
    assert report(leaktrace, "all.trace").report["processes"] == result.report["processes"]


@pytest.mark.parametrize("options, gated", [
    ([], {"app", "python3"}),
    (["--only", "s?d"], {"sed"}),
    (["--only", "/usr/*"], {"sed", "python3"}),
    (["--skip", "app"], {"python3"}),
    (["--skip", "app,python*"], set()),
])
def test_which_processes_are_gated(leaktrace, options, gated):
    sed = leaking("main", executable="/usr/bin/sed", pid=1).module("/opt/libleaktrace.so", flags=4)
    python = leaking("main", executable="/usr/bin/python3", pid=3).module("/project/extension.so")
    result = report(leaktrace, sed, leaking("main", pid=2), python, *options)
    assert {os.path.basename(process["executable"]) for process in result.report["processes"]
            if process["gated"]} == gated
    assert result.total("definite") == (len(gated), 100 * len(gated))
    assert sum(leak["blocks"] for leak in result.report["leaks"]) == len(gated)
    if not options:
        assert "gated because it loaded /project/extension.so" in result.stderr
        assert "1 other process left out" in last_line(result)


@pytest.mark.parametrize("only", ["ap", "ap,tests/*"])
def test_only_that_matches_nothing_is_unchecked(leaktrace, only):
    result = report(leaktrace, Trace("/bin/sh", 1), leaking("main", pid=2), leaking("main", pid=3), "--only", only)
    assert (result.status, result.report["verdict"]) == (125, "unchecked")
    assert result.stderr == \
        f"leaktrace: UNCHECKED: ONLY is '{only}', which matches none of the programs that ran: app, sh\n"


def test_one_glob_that_matches_nothing_gets_a_note(leaktrace):
    result = report(leaktrace, Trace("/bin/sh", 1), leaking("main", pid=2), "--only", "sh,ap")
    assert (result.status, result.report["notices"]) == (0, ["'ap' in ONLY matches none of the programs that ran"])


@pytest.mark.parametrize("options", [["--skip", "app"], ["--skip", "app", "--only", "app"]])
def test_skipping_everything_passes_and_says_so(leaktrace, options):
    result = report(leaktrace, Trace("/bin/sh", 1), leaking("main", pid=2), *options)
    assert result.status == 0
    assert last_line(result) == "leaktrace: PASS: no process was gated: SKIP leaves out all that would be"


def test_a_process_that_fails_by_an_error_is_listed_with_it(leaktrace):
    trace = Trace()
    trace.error("invalid-free", "release", trace.site("main", "free"))
    assert "pid 100, /project/app: heap errors, nothing lost" in report(leaktrace, trace, Trace(pid=1)).stderr


def test_a_guard_fault_in_a_process_that_is_left_out_is_mentioned(leaktrace):
    result = report(leaktrace, Trace(), Trace("/bin/sed", 7, ending="fault"))
    assert result.status == 0 and "sed (pid 7, not gated) was not checked: a guard fault ended it" in result.stderr


def test_an_unchecked_process_is_named_however_short_its_name(leaktrace):
    result = report(leaktrace, Trace("/project/t").add(traces.UNCHECKED, b"", "it defines its own malloc"))
    assert "t (pid 100) could not be checked: it defines its own malloc" in last_line(result)


def test_the_placeholder_for_unnamed_processes_is_not_the_command(leaktrace):
    placeholder = Trace("further processes", 0).add(traces.UNCHECKED, b"", "they could not be named")
    assert "leaktrace: report on /project/app (pid 100)" in report(leaktrace, placeholder, leaking("main")).stderr


def test_last_line_names_only_the_processes_at_fault(leaktrace):
    result = report(leaktrace, Trace("/project/clean", 1), leaking("main", pid=2), leaking("main", pid=3))
    assert last_line(result) == "leaktrace: FAIL: 200 bytes in 2 blocks leaked by app"


def test_system_programs_are_gated_when_none_is_yours(leaktrace):
    assert report(leaktrace, leaking("main", executable="/usr/bin/sed"), Trace("/bin/sh", 2)).status == 23


@pytest.mark.parametrize("trace, reason", [
    (Trace().add(traces.UNCHECKED, b"", "the table ran out of memory"), "the table ran out of memory"),
    (Trace(ending="unscanned"), "no leak check"),
    (Trace(ending="fault"), "a guard fault ended app"),
])
def test_never_green_unchecked(leaktrace, trace, reason):
    result = report(leaktrace, Trace(pid=1), trace, "--exit-code", "0", "--fail-on", "none", "--quiet")
    assert (result.status, result.report["verdict"]) == (125, "unchecked")
    assert reason in last_line(result)


def damaged_traces():
    good = lost_list().encode()
    newer, dangling = Trace(), Trace()
    newer.version = 3
    dangling.leak("main", parent=5)
    return [(b"", "is empty"), (b"hello, this is some text\n", "not a leaktrace trace"), (good[:5], "truncated"),
            (good[:-1], "truncated"), (good + good[:100], "truncated"), (newer.encode(), "newer leaktrace"),
            (good.replace(b"greet", b"great"), "checksum"), (dangling.encode(), "a retention node is invalid")]


@pytest.mark.parametrize("content, cause", damaged_traces(), ids=range(8))
def test_bad_trace_is_one_line(leaktrace, tmp_path, content, cause):
    (tmp_path / "bad.trace").write_bytes(content)
    result = report(leaktrace, "bad.trace")
    assert_refused(result, "bad.trace", cause)
    assert result.reports == []


@pytest.mark.parametrize("arguments, phrase", [
    (["report"], "too few arguments"),
    (["report", "missing.trace"], "No such file"),
    (["report", "."], "holds no .trace"),
    (["report", "--fail-om", "none", "x"], "did you mean --fail-on"),
    (["report", "x", "--depth"], "--depth needs a value"),
    (["report", "--depth", "0", "x"], "--depth: '0' is not between 1 and 1024"),
    (["reprot"], "neither a command"),
    (["tree", "--measure", "size", "x"], "is not one of leaked"),
])
def test_bad_command_line_is_one_line(leaktrace, arguments, phrase):
    assert_refused(leaktrace.tool(*arguments), phrase)


def test_variables_set_options_and_flags_override_them(leaktrace):
    assert report(leaktrace, lost_list(), env={"LEAKTRACE_EXIT_CODE": " 9 "}).status == 9
    assert report(leaktrace, lost_list(), "--exit-code=8", env={"LEAKTRACE_EXIT_CODE": "9"}).status == 8
    assert report(leaktrace, Trace(), "--no-quiet", env={"LEAKTRACE_QUIET": "yes"}).stderr != ""
    assert_refused(report(leaktrace, Trace(), env={"LEAKTRACE_SHOW": "some"}), "LEAKTRACE_SHOW: 'some'")


@pytest.mark.parametrize("words, quiet", [
    (["--quiet", "true"], True), (["--quiet", "OFF", "true"], False), (["--quiet", "false", "--", "true"], False),
    (["--guard", "-q", "true"], True),
])
def test_a_switch_may_have_a_value(leaktrace, words, quiet):
    result = leaktrace.tool("run", *words)
    assert (result.status, result.stderr == "") == (0, quiet)


def test_outputs_expand_patterns_follow_links_and_leave_no_temporary_files(leaktrace, tmp_path):
    (tmp_path / "real.txt").write_text("old")
    (tmp_path / "link.txt").symlink_to("real.txt")
    result = report(leaktrace, lost_list(), "--output", "link.txt,%e.%p.json")
    assert (tmp_path / "link.txt").is_symlink()
    assert (tmp_path / "real.txt").read_text() == result.stderr
    assert json.loads((tmp_path / "app.100.json").read_text()) == result.report
    assert not list(tmp_path.glob(".leaktrace*"))


def test_a_link_to_a_file_that_is_yet_to_be_made_stays_a_link(leaktrace, tmp_path):
    (tmp_path / "links").mkdir()
    (tmp_path / "links/link.txt").symlink_to("../new.txt")
    result = report(leaktrace, lost_list(), "--output", "links/link.txt")
    assert (tmp_path / "new.txt").read_text() == result.stderr


def test_a_list_of_kinds_without_items_counts_as_unset(leaktrace):
    assert report(leaktrace, leaking("main"), env={"LEAKTRACE_FAIL_ON": " , "}).status == 23


def test_unwritable_output(leaktrace, tmp_path):
    assert_refused(report(leaktrace, Trace(), "--output", "missing/out.json"), "missing/out.json", "No such file")
    (tmp_path / "full.txt").symlink_to("/dev/full")
    assert_refused(report(leaktrace, Trace(), "--output", "full.txt"), "full.txt", "No space")


def test_error_has_three_stacks_distance_threads_and_events(leaktrace):
    trace = Trace(ending="fault")
    allocated = trace.site("make < main")
    trace.error("use-after-free", "write", trace.site("use < main", None), allocated, trace.site("drop < main", "free"),
                offset=4, events=[(0x5000, 16, allocated, 0), (0x5000, 16, allocated, 1)])
    result = report(leaktrace, trace)
    (error,) = result.report["errors"]
    assert (result.status, error["block"]["size"], error["block"]["offset"]) == (23, 16, 4)
    assert [functions(stack)[0] for stack in (error["stack"], error["block"]["freed"], error["block"]["allocated"])] \
        == ["use", "drop", "make"]
    for phrase in ["use-after-free: a write at offset 4 of a freed block of 16 bytes", "written on thread 11",
                   "freed by free on thread 13", "allocated by malloc on thread 12", "<- this block", "not checked"]:
        assert phrase in result.stderr


@pytest.mark.parametrize("kind, offset, phrase", [
    ("overflow", 19, "a read at offset 19 of a block of 16 bytes, past its end"),
    ("underflow", -1, "a read at offset -1 of a block of 16 bytes, before its start"),
    ("use-after-free", -16, "a read at offset -16 of a freed block of 16 bytes, before its start"),
])
def test_distance_from_the_block(leaktrace, kind, offset, phrase):
    trace = Trace(ending="fault")
    trace.error(kind, "read", trace.site("use", None), trace.site("make"), offset=offset)
    result = report(leaktrace, trace)
    assert phrase in result.stderr
    assert result.report["errors"][0]["block"]["offset"] == offset


@pytest.mark.parametrize("allocated, errors", [("operator new < main", 0), ("make < main", 1)])
def test_own_operator_new_is_no_mismatch(leaktrace, allocated, errors):
    trace = Trace()
    trace.error("mismatched-free", "release", trace.site("main", "free"), trace.site(allocated, "new[]"))
    result = report(leaktrace, trace)
    assert (len(result.report["errors"]), result.status) == (errors, 23 * errors)


def test_sampled_figures_are_marked_and_totals_stay_exact(leaktrace):
    trace = Trace(sample=4096)
    trace.leak("f < main", 1, 100, estimate=(41, 4100))
    trace.leak("f < ?", 39, 3900, estimate=(0, 0))
    trace.leak("rare < ?", 1, 8, estimate=(0, 0))
    result = report(leaktrace, trace)
    assert result.total("definite") == (41, 4008)
    assert [(functions(leak["stack"]), leak["bytes"], leak["estimated"]) for leak in result.report["leaks"]] == [
        (["f", "main"], 4100, True), (["rare"], 8, False)]
    assert "about 4,100 bytes" in result.stderr and "only the direct caller is known" in result.stderr


def test_json_keeps_every_digit_of_a_metric(leaktrace, build):
    program = build("""#include <leaktrace.h>
        int main() { leaktrace_scope_enter("s", ""); leaktrace_metric_set("m", 1234567.25); }""")
    assert leaktrace.run(program).report["scopes"][0]["metrics"]["m"]["sum"] == 1234567.25


def test_statistics_and_notices(leaktrace):
    trace = leaking("main").add(traces.NOTICE, b"", "Python 4.0 is unknown")
    trace.statistics = [1024, 2048, 4096, 0, 90, 10, 3, 77]
    result = report(leaktrace, trace, "--detail", "all")
    assert result.report["allocator"]["fragmentation"] == 0.75
    assert result.report["guards"] == {"guarded": 90, "unguarded": 10}
    assert result.report["stacks"] == {"sample": 0, "shortened": 3, "verified": 77}
    for phrase in ["75% fragmentation", "10 blocks went unguarded", "3 allocations were shortened", "note: Python 4.0"]:
        assert phrase in result.stderr


def test_names_cannot_steer_the_terminal(leaktrace):
    result = report(leaktrace, leaking("evil\x1b[2J\nleaktrace: PASS\udcff", executable="/project/a\x07pp"))
    assert not any(letter < " " for letter in result.stderr.replace("\n", ""))
    assert "\nleaktrace: PASS" not in result.stderr
    assert result.report["leaks"][0]["stack"][0]["function"] == "evil\x1b[2J\nleaktrace: PASS\ufffd"


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)])
def test_colour_only_on_a_willing_terminal(leaktrace, tmp_path, env, coloured):
    controller, terminal = pty.openpty()
    command = [leaktrace.command, "report", leaking("main").save(tmp_path / "a.trace")]
    with started(command, tmp_path, env, stderr=terminal, stdout=subprocess.DEVNULL) as process:
        assert process.wait() == 23
    assert (b"\x1b[" in os.read(controller, 4096)) == coloured
    os.close(controller)
    os.close(terminal)


def profiled(path):
    trace = Trace().thread(1, 100, "app").thread(2, 101, "worker")
    trace.count("xmalloc < load < main", (3, 600), (1, 200), peak=500, short_lived=1, thread=1)
    trace.count("xmalloc < serve", (7, 400), (7, 400), peak=100, short_lived=7, thread=2)
    trace.leak("xmalloc < load < main", 1, 200)
    return trace.save(path / "profile.trace")


def rows(result):
    """Each row of a tree as its amount, its depth and its function."""
    return [(int(line.split()[0].replace(",", "")), (len(line[20:]) - len(line[20:].lstrip())) // 2,
             line[20:].split()[0])
            for line in result.stdout.splitlines() if "%" in line]


def test_tree_top_down_inverted_and_per_thread(leaktrace, tmp_path):
    trace = profiled(tmp_path)
    assert rows(leaktrace.tool("tree", trace)) == [
        (600, 0, "main"), (600, 1, "load"), (600, 2, "xmalloc"), (400, 0, "serve"), (400, 1, "xmalloc")]
    assert rows(leaktrace.tool("tree", trace, "--inverted")) == [
        (1000, 0, "xmalloc"), (600, 1, "load"), (600, 2, "main"), (400, 1, "serve")]
    assert "thread 101 (worker): 400 bytes" in leaktrace.tool("tree", trace, "--per-thread").stdout
    assert "(1 function below 50%" in leaktrace.tool("tree", trace, "--min-percent", "50").stdout


@pytest.mark.parametrize("measure, total", [("leaked", 200), ("live", 400), ("peak", 600), ("allocated", 1000),
                                            ("allocations", 10), ("Short_Lived", 8)])
def test_tree_measures(leaktrace, tmp_path, measure, total):
    assert rows(leaktrace.tool("tree", "--inverted", "--measure", measure, profiled(tmp_path)))[0][0] == total


def test_help_names_every_option_and_command(leaktrace):
    text = leaktrace.tool("--help").stdout
    names = [line.split('"')[1] for line in (ROOT / "src/common/options.c").read_text().splitlines()
             if ", OPTION_" in line]
    assert len(names) > 30
    for name in names:
        assert f"  --{name.lower().replace('_', '-')} " in text
    assert "  tree TRACE..." in text and "_judge" not in text
    assert "--inverted" in leaktrace.tool("tree", "--help").stdout
    assert leaktrace.tool("--version").stdout.startswith("leaktrace ")


def test_files_of_version_1_are_still_read(leaktrace):
    data = ROOT / "tests/data"
    result = report(leaktrace, data / "version-1.trace", "--baseline", data / "version-1.baseline")
    assert (result.total("definite"), result.total("indirect")) == ((3, 1016), (200, 4000))
    assert {leak["status"] for leak in result.report["leaks"] if leak["kind"] != "possible"} == {"known"}
    assert [error["kind"] for error in result.report["errors"]] == ["double-free"]


def test_callers_that_the_leak_above_had_too_are_folded(leaktrace):
    framework = " < ".join(f"driver{depth}" for depth in range(8))
    trace = Trace()
    for size, stack in enumerate([f"third < {framework}", f"second < {framework}", f"first < {framework}"], 1):
        trace.leak(stack, size=size)
    brief = report(leaktrace, trace).stderr
    assert (brief.count("driver0"), brief.count("driver1"), brief.count("... 7 more frames, as above")) == (3, 1, 2)
    assert report(leaktrace, trace, "--detail", "all").stderr.count("driver7") == 3


def test_a_process_with_only_known_leaks_is_not_listed_as_failing(leaktrace):
    old = leaking("known < main", executable="/project/old", pid=101)
    report(leaktrace, old, "--baseline", "b", "--update-baseline")
    text = report(leaktrace, old, leaking("fresh < main", executable="/project/new"), "--baseline", "b").stderr
    assert "  pid 100, /project/new: 100 bytes" in text and "pid 101," not in text


def test_a_program_without_debug_information_gets_advice(leaktrace, build, leaky):
    bare = build(ROOT / "tests/subjects/leaky.c", "-g0", name="bare")
    assert "note: code in bare has no debug information; build it with -g" in leaktrace.run(bare).stderr
    assert leaktrace.run(leaky).report["notices"] == []


def test_pages_of_glibs_slices_get_advice(leaktrace, build):
    program = build("""
        #include <stdlib.h>
        void *g_slice_alloc(void) { void *page; return posix_memalign(&page, 512, 496) ? NULL : page; }
        int main(void) { return !g_slice_alloc(); }
    """, "-O0")
    assert "set G_SLICE=always-malloc" in leaktrace.run(program).stderr


def test_a_pass_names_the_status_of_a_program_that_failed(leaktrace, clean):
    assert last_line(leaktrace.run(clean, "3")).endswith("; the program's own exit status was 3")
    assert "status" not in last_line(leaktrace.run(clean))


def test_a_full_standard_output_is_no_success(leaktrace):
    result = leaktrace.native("sh", "-c", '"$0" baseline "$1" >/dev/full', leaktrace.command,
                              ROOT / "tests/data/version-1.trace")
    assert_refused(result, "cannot write to standard output")


def test_a_directory_in_the_place_of_an_output_is_refused(leaktrace):
    (leaktrace.directory / "taken.json").mkdir()
    assert_refused(leaktrace.tool("run", "--output", "taken.json", "echo", "started"), "taken.json: Is a directory")


def test_a_log_descriptor_must_be_a_number(leaktrace):
    assert_refused(leaktrace.tool("--log-fd=two", "echo", "started"), "'two' is not a file descriptor")
