"""The findings of the HTML report: their order and details, the first screen, filters and links."""

import re
import struct

import pytest

import harness
import traces
from reporting import report
from traces import Trace, leaking

MIB = 1 << 20
EVERY_REASON = """
    #include <leaktrace.h>
    #include <fcntl.h>
    #include <stdlib.h>
    void *volatile sink;
    __attribute__((noipa)) void twice(void) { void *volatile block = malloc(8); free(block);
        free(block); /* the error */ }
    __attribute__((noipa)) void lose(int size) { sink = malloc(size); /* the leak */ }
    __attribute__((noipa)) void keep_open(void) { sink = (void *)(long)open("/dev/null", 0); /* the descriptor */ }
    __attribute__((noipa)) void declare(void) { leaktrace_object_created("job", (void *)&sink, 8); /* the object */ }
    __attribute__((noipa)) void swell(void) { free(sink = malloc(8 << 20)); /* the peak */ }
    int main(void) { twice(); lose(10);
        lose(20); keep_open(); declare(); swell(); sink = 0; }"""


def names(page, section="leaks"):
    return [text.split()[0] for text in page.texts(f"#{section} .card > summary .origin")]


def many_findings():
    trace = Trace()
    for number in range(633):
        trace.leak(f"site{number} < main", 1, 1000 + number)
    trace.leak("add_row < load < main", 10000, 9960672, "indirect",
               trace.leak("table_new < load < main", 1, 800))
    trace.leak("cache < main", 1, 20 * MIB, "possible")
    return trace


def test_causes_come_in_the_terminals_order_with_their_whole_size(show, tmp_path):
    page = show(many_findings(), options=["--detail", "all"])
    assert (names(page)[0], page.texts("#leaks .figure")[0]) == ("table_new", "9.5 MiB in 10,001 blocks")
    assert page.texts("#leaks .fact") == [
        "9,961,472 bytes in 10,001 blocks (800 bytes in 1 block directly, the rest through it)"]
    assert page.texts("#leaks .part") == ["holds 9,960,672 bytes in 10,000 blocks from add_row (/project/app.py:7)"]
    assert page.texts("#leaks .more span") == ["Showing 10 of 635."]
    for _ in range(3):
        page.act("click", "#leaks .more button")
    assert names(page) == re.findall(r"allocated by malloc at\n  > (\w+)", (tmp_path / "report.txt").read_text())


def test_a_list_that_is_cut_says_so(show):
    page = show(leaking(*(f"site{number}" for number in range(5003))))
    assert page.texts("#leaks .cut") == ["This list is cut: the report holds the first 5,000 of 5,003."]
    assert page.texts(".reason .others") == ["and over 4,997 more under Leaks"]


@pytest.mark.parametrize("stack, rows", [
    (["make", *["walk"] * 30, "main"], ["make", "walk", "… the frame above, 29 more times", "main"]),
    (["make", *["value", "array"] * 10, "value", "main"],
     ["make", "value", "array", "… the 2 frames above, 9 more times", "value", "main"]),
    (["make", "walk", "walk", "main"], ["make", "walk", "walk", "main"]),
])
def test_recursion_is_folded_until_it_is_asked_for(show, stack, rows):
    page = show(leaking(" < ".join(stack)))
    assert page.texts("#leaks .stack :is(.function, button)") == rows
    page.evaluate("document.querySelectorAll('.fold button').forEach(button => button.click())")
    assert page.texts("#leaks .function") == stack and page.texts("#leaks .marked .function") == ["make"]


def test_an_error_has_the_terminals_details(show, build, tmp_path):
    page = show(build(harness.ROOT / "tests/programs/errors/double-free.c"), options=["--detail", "all"])
    terminal = (tmp_path / "report.txt").read_text()
    assert f"double-free: {page.texts('#errors .message')[0]}\n" in terminal
    assert page.texts("#errors h3") == re.findall(r"^  (\w.*(?: at|first))$", terminal, re.M)
    assert page.texts("#errors .lines li") == re.findall(r"^    (\w+ +0x.*)$", terminal, re.M) != []
    assert page.texts("#errors .marked .function") == re.findall(r"^  > (\w+)", terminal, re.M)


def test_the_baseline_says_what_is_new_grown_known_and_fixed(show, leaktrace, tmp_path):
    report(leaktrace, leaking("stays < main", "grows < main", "mended < main"), "--baseline", "b", "--update-baseline")
    (tmp_path / "s").write_text("leak:hidden\nleak:absent\n")
    trace = leaking("fresh < main", "hidden < main", "stays < main")
    trace.leak("grows < main", 3, 300)
    page = show(trace, options=["--baseline", "b", "--suppressions", "s"])
    page.evaluate("document.querySelectorAll('#leaks .card').forEach(card => card.reveal())")
    assert names(page) == ["grows", "fresh", "stays"]
    assert page.texts("#leaks .fact") == [
        "grown: this site leaked 300 bytes in 3 blocks; the baseline has 100 bytes in 1 block",
        "new: not in the baseline", "known: the baseline covers it"]
    assert len(page.texts(".reason")) == 2 and page.texts("#baseline td.name") == ["mended < main"]
    assert page.texts("#suppressions td.figure") == ["100 B in 1 block", "unused"]


@pytest.mark.parametrize("width, height", [(1240, 720), (480, 900)])
def test_the_first_screen_has_the_line_of_every_reason_to_fail(show, build, tmp_path, width, height):
    (tmp_path / "app.c").write_text(EVERY_REASON)
    page = show(build(tmp_path / "app.c"), options=["--fail-on", "all,descriptors", "--max-peak", "1M"], width=width,
                height=height)
    assert [re.search(r"/\* the (\w+)", line)[1] for line in page.texts(".reason .source")] == [
        "error", "leak", "descriptor", "object", "peak"]
    assert page.box(".reason:last-child .origin")["top"] < height
    assert page.texts(".reason .remark") == ["1 more finding like it"]
    assert page.texts(".reason .figure")[-1] == "8.0 MiB, 100.0% of the peak"
    page.evaluate("document.querySelectorAll('details').forEach(each => each.reveal())")
    assert page.overflowing() == []
    page.follow(".reason:last-child a")
    assert names(page, "peak")[0] == "swell" and 0 <= page.box("#peak .linked")["top"] < height / 2
    assert page.texts("[data-measure][aria-pressed=true]") == ["Peak8.0 MiB"]


def test_a_reason_that_show_hides_is_still_named(show):
    page = show(leaking("main"), options=["--show", "none"])
    assert page.texts(".reason") == [
        "Leaks fail the gate, but --show leaves them out of the report. See them in the flame graph"]


def test_filters_by_function_and_by_every_process(show):
    tests = [leaking("shared < main", f"own{pid} < main", executable=f"/project/test{pid}", pid=pid)
             for pid in (1, 2, 3, 4, 5, 6, 16)]
    tests[0].leak("member < main", 1, 8, "indirect", 2)
    page = show(*tests)
    page.type("[name=process]", "6")
    assert names(page) == ["shared", "own6"] and page.texts("#filter-status") == ["2 of 8 findings"]
    page.type("[name=function]", "OWN")
    assert names(page) == ["own6"]
    page.act("click", "#filters button")
    assert len(names(page)) == 8
    for typed, found in ("own1", ["own1"]), ("wn1", ["own1", "own16"]), ("member", ["own1"]), ("none", []):
        page.type("[name=function]", typed)
        assert names(page) == found


def test_filters_by_file_and_library(show, build, tmp_path):
    (tmp_path / "plugin.c").write_text("#include <stdlib.h>\nvoid *plugin(void) { return malloc(30); }")
    library = build(tmp_path / "plugin.c", "-shared", "-fPIC", "-O0", name="libextra.so")
    page = show(build("#include <stdlib.h>\nvoid *plugin(void);\nint main(void) { plugin(); malloc(20); }", "-O0",
                      library))
    assert names(page) == ["plugin", "main"]
    for key, typed in ("library", "libextra"), ("file", "plugin.c"):
        page.type(f"[name={key}]", typed)
        assert names(page) == ["plugin"]
        page.act("click", "#filters button")
    page.type("[name=library]", "libextra")
    page.reopen()
    assert names(page) == ["plugin"] and page.evaluate("document.querySelector('[name=library]').value") == "libextra"


def test_a_link_opens_its_finding_however_far_down(show):
    page = show(many_findings())
    page.type("[name=function]", "site3")
    page.follow("#leaks .permalink")
    assert page.texts("#filter-status") == ["635 findings"]
    page.reopen()
    assert page.texts(".linked .function") == ["site3", "main"] and 0 <= page.box(".linked")["top"] < 900


def test_findings_at_one_line_share_a_row_of_the_first_screen_and_name_their_callers(show):
    trace = leaking(*(f"parse < value < {job} < main" for job in ("load", "save", "merge", "check")), size=200)
    trace.leak("copy < main", 1, 8)
    page = show(trace)
    assert [text.split()[0] for text in page.texts(".reason .origin")] == ["parse", "copy"]
    assert page.texts(".reason .remark") == ["3 more findings like it"] and page.texts(".reason .others") == []
    assert sorted(page.texts("#leaks .remark")) == [
        f"through {job} (/project/app.py:7)" for job in ("check", "load", "merge", "save")]


def test_where_a_leak_was_lost_is_on_the_first_screen_and_in_its_card(show, build, tmp_path):
    program = build(harness.SUBJECTS / "where_lost.c", "-O0")
    assert show(program).texts(".advice code") == [f"leaktrace explain -- {program}"]
    page = show(program, verb="explain", width=480)
    losses = re.findall(r"^  (last held by .*|where it was lost .*)$", (tmp_path / "report.txt").read_text(), re.M)
    [label] = [text for text in losses if "user->label" in text]
    assert page.texts(".advice") == [] and label in page.texts(".reason .loss")
    assert "41free(user);" in page.texts(".reason .loss + .source")
    page.type("[name=function]", "user_free")
    assert page.texts("#leaks .remark")[0] == label and page.texts("#leaks h3") == ["allocated by malloc at", label]
    assert page.texts("#leaks .marked .function")[-1] == "user_free" and page.overflowing() == []


def test_findings_name_their_tests_and_are_filtered_by_them(show, build, tmp_path):
    program = build(harness.SUBJECTS / "frameworks/googletest.cpp", "-O0", "-lgtest_main", "-lgtest")
    page = show("env", "MISHAP=misuse", program, options=["--fail-on", "all,descriptors"])
    assert page.texts("#errors .remark") == page.texts("#resources .remark") == ["in test Pool.Mishap"]
    page.follow("#errors .tests a")
    assert page.texts("#filter-status")[0].startswith("2 of ") and names(page) == []
    page.type("[name=test]", "input/37")
    assert page.texts("#leaks .tests li") == ["in test All/Parse.Input/37 (1,001 bytes in 1 block)",
                                              "in test All/Parse.Input/150 (1,001 bytes in 1 block)"]
    assert page.texts("#leaks .remark")[0].startswith("in tests All/Parse.Input/150 and All/Parse.Input/37")
    assert re.fullmatch(r"… \d+ frames of the test framework", page.texts("#leaks .stack li")[-1])
    assert "TestBody" in page.texts("#leaks .function")[-1]


def test_a_tests_name_stays_text(show):
    name = "<img src=x>&function=a#"
    page = show(leaking("main", "other").add(traces.TEST, struct.pack("<II", 1, 0), name))
    page.evaluate("document.querySelectorAll('.card').forEach(card => card.reveal())")
    page.follow(".tests a")
    assert names(page) == ["main"] and page.texts("#leaks .remark") == [f"in test {name}"] and page.texts("img") == []


@pytest.mark.parametrize("stack, rows", [
    ("xmalloc < strbuf_grow < read_header < main", ["xmalloc", "strbuf_grow", "read_header", "main"]),
    (" < ".join(["xmalloc"] * 9 + ["load"] * 9),
     ["xmalloc", "… the frame above, 8 more times", "load", "… the frame above, 8 more times"]),
    ("xmalloc < list_append < UnityDefaultTestRun < main",
     ["xmalloc", "list_append", "… 2 frames of the test framework"]),
])
def test_the_one_marked_frame_is_the_terminals(show, tmp_path, stack, rows):
    page = show(leaking(stack))
    assert page.texts("#leaks .stack :is(.function, button)") == rows
    assert page.texts("#leaks .marked .function") == names(page) == re.findall(
        r"^  > (\w+)", (tmp_path / "report.txt").read_text(), re.M) != ["xmalloc"]
