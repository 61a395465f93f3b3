"""The timeline and the flame graph of the HTML report."""

import re

import harness
from service import SOURCE, plain
from traces import Trace, leaking

MIB = 1 << 20
TICK = 1 << 24
SCRIPT = "grow 40\nexpire\ngrow 10\nmap 2000\nlose 100\n"


def status(page):
    return plain(page.texts("#flame-status")[0])


def measures(page):
    return page.texts(".segments button:not([hidden])")


def test_the_flame_graph_has_four_measures_and_zooms(show, build):
    page = show(build(SOURCE), stdin=SCRIPT)
    assert measures(page) == ["Leaked100 B", "Live7.4 KiB", "Peak20.0 KiB", "Allocated27.0 KiB"]
    page.act("click", "[data-measure=live]")
    assert "table_new" in page.texts(".box")
    page.act("click", ".box[aria-label^=map_cache]")
    page.reopen()
    assert page.texts(".box")[1:] == ["main", "obey", "map_cache", "xmalloc"]
    assert status(page) == "2.0 KiB (26.3%) map_cache server.c"
    page.point(".box[aria-label^=xmalloc]")
    assert plain(page.texts(".tooltip:not([hidden])")[0].replace("xmalloc", "xmalloc ")) == (
        "xmalloc server.c in server2.0 KiB (26.3%)")


def test_the_keyboard_is_enough(show, build):
    page = show(build(SOURCE), stdin=SCRIPT)
    page.act("focus", "[data-measure=leaked]")
    page.press("Tab", "Enter", *["Tab"] * 5)
    assert page.evaluate("document.activeElement.role") == "tree"
    page.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert "table_new" in status(page) and "obey" not in page.texts(".box")
    page.press("Escape", "/", *"XMALL")
    assert page.texts("#flame-matches") == ["7.4 KiB (100.0%) in 4 places"] and len(page.texts(".match")) == 4
    page.press("Enter", "Enter")
    assert page.texts(".box")[-2:] == ["map_cache", "xmalloc"]
    assert page.texts("#timeline-status")[0].startswith("20.0 KiB in 41 blocks")


def test_inverted_it_starts_from_the_function_that_allocates(show):
    trace = leaking("copy < load < main", "copy < save < save < save < main", size=300)
    trace.leak("load < main", 1, 400)
    page = show(trace)
    page.act("click", "#flame-invert")
    assert page.evaluate("[...document.querySelectorAll('.box')].map(box => box.ariaLevel + box.ariaLabel)")[1:] == [
        "2copy, 600 B", "3load, 300 B", "4main, 300 B", "3save, 300 B", "4main, 300 B", "2load, 400 B", "3main, 400 B"]
    page.type("#flame input", "load")
    assert page.texts("#flame-matches") == ["700 B (70.0%) in 2 places"]


def test_search_finds_a_library(show, build):
    page = show(build('#include <stdlib.h>\n#include <string.h>\nint main() { strdup("123456789"); malloc(30); }',
                      "-O0", "-fno-builtin"))
    page.type("#flame input", "libc.so")
    assert page.texts("#flame-matches") == ["10 B (25.0%) in 1 place"]


def peaking(pid, peak, lost=0):
    trace = Trace(f"/project/job{pid}", pid)
    trace.peak = peak
    trace.count(f"work{pid} < main", (1, peak), (1, peak), peak)
    if lost:
        trace.leak("lose < main", 1, lost)
    return trace.timeline((TICK, 1, peak), (2 * TICK, 0, 0))


def test_peaks_of_separate_processes_are_not_added_up(show):
    page = show(peaking(1, 2 * MIB), peaking(2, 3 * MIB))
    assert measures(page)[2:] == ["Peak3.0 MiB", "Allocated5.0 MiB"]
    page.act("click", "[data-measure=peak]")
    assert page.texts(".box") == ["All bytes live at the peak in job2 (pid 2)", "main", "work2"]
    page.choose("#flame select", "1")
    assert measures(page)[2:] == ["Peak2.0 MiB", "Allocated2.0 MiB"] and page.texts(".box")[-1] == "work1"
    assert page.texts("#timeline-status")[0].startswith("2.0 MiB")


def test_of_many_processes_the_largest_and_those_that_leak_can_be_chosen(show):
    page = show(*(peaking(pid, 1000 * pid, lost=8 * (pid == 2)) for pid in range(1, 41)))
    pids = [int(re.search(r"pid (\d+)", text)[1]) for text in page.texts("#timeline option")]
    assert pids == [*range(40, 9, -1), 2]
    assert "32 of 40" in page.texts("#timeline .cut")[0]
    assert page.texts("#processes .more span") == ["Showing 25 of 40."]


def phases():
    """100 MiB from tick 10 to 20, and 1,000 bytes in each tick from 50 to 90."""
    trace = Trace()
    trace.duration = 100 * TICK
    trace.count("load < main", (1, 100 * MIB), (1, 100 * MIB), 100 * MIB)
    trace.timeline((10 * TICK, 1, 100 * MIB), (20 * TICK, 0, 0),
                   *(((49 + step) * TICK, step, 1000 * step) for step in range(1, 41)))
    return trace.growth(TICK, ("load < main", 10 * TICK, 1, 100 * MIB), ("load < main", 20 * TICK, -1, -100 * MIB),
                        *(("drip < serve < main", tick * TICK, 1, 1000) for tick in range(50, 90)))


def grown(page):
    return [(origin.split()[0], figure) for origin, figure in zip(page.texts("#growth .origin"),
                                                                  page.texts("#growth .figure"))]


def test_the_timeline_is_drawn_as_recorded(show):
    page = show(phases())
    heights = page.evaluate("""(() => {
        const area = document.querySelector('.timeline .area'), { x, y, width, height } = area.getBBox();
        return [0.09, 0.11, 0.19, 0.21, 0.6]
            .map(at => area.isPointInFill(new DOMPoint(x + at * width, y + height / 2)));
    })()""")
    assert heights == [False, True, True, False, False]
    page.point(".timeline .area", 0.705)
    assert page.texts("#timeline-status") == ["20.5 KiB in 21 blocks at 1.18 s"]


def test_a_span_shows_what_grew_in_it(show):
    page = show(phases())
    page.drag(".timeline .area", 0.15, 0.6)
    assert grown(page) == [("drip", "+9.8 KiB, +10 blocks"), ("load", "−100.0 MiB, −1 block")]
    page.reopen()
    assert page.texts("#growth-status span") == ["From 252 ms to 1.01 s: −100.0 MiB, +9 blocks"]
    page.follow("#growth-status a")
    assert page.texts(".box")[1:] == ["main", "serve", "drip"] and status(page).startswith("9.8 KiB")
    page.act("focus", ".timeline")
    page.press("Home")
    page.press(*["ArrowRight"] * 6, shift=True)
    assert grown(page) == [("load", "+100.0 MiB, +1 block")]
    page.press("Escape")
    assert grown(page) == [] and len(measures(page)) == 4


def test_a_slow_leak_is_named_among_many_larger_stacks(show):
    trace = Trace().timeline((0, 1, 1), (10 * TICK, 1, 1))
    trace.growth(TICK, *((f"start{number}", 0, 1, 1000 + number) for number in range(1100)), ("drip", 5 * TICK, 1, 8))
    page = show(trace)
    page.drag(".timeline .area", 0.3, 0.9)
    assert grown(page) == [("drip", "+8 B, +1 block")]
    page.drag(".timeline .area", 0, 0.2)
    assert page.texts("#growth-status strong") == ["+1.6 MiB, +1,100 blocks"]
    assert page.texts("#growth .message") == ["Other lines"]


def test_a_line_that_grows_through_many_small_stacks_has_their_sum(show):
    trace = Trace().timeline((0, 1, 1), (10 * TICK, 1, 1))
    trace.growth(TICK, *((f"large{number}", 0, 1, 1000) for number in range(500)),
                 *((f"intern < caller{number}", 0, 1, 8) for number in range(1024)))
    page = show(trace)
    page.drag(".timeline .area", 0, 0.2)
    assert grown(page)[0] == ("intern", "+8.0 KiB, +1,024 blocks")
    page.act("reveal", "#growth .card")
    assert page.texts("#growth h3") == ["+8.0 KiB, +1,024 blocks by stacks such as this"]
    page.follow("#growth-status a")
    page.act("click", ".box[aria-label='intern, 8.0 KiB']")
    assert page.texts(".box")[1:] == ["(other stacks)", "intern"]


def test_a_real_runs_growth_reaches_the_page(show, build):
    page = show(build(harness.SUBJECTS / "phases.c"), "take", "10", str(MIB), "drop", "drip", "3")
    assert page.texts("#timeline-status")[0].startswith("10.0 MiB in 10 blocks")
    page.act("focus", ".timeline")
    page.press("Home")
    page.press("End", shift=True)
    assert grown(page) == [("drip", "+2.9 KiB, +3 blocks")]


def test_a_large_tree_makes_few_elements(show, build):
    levels = [f"void {side}{level}(void) {{ left{level + 1}(); right{level + 1}(); }}"
              for level in range(15, 0, -1) for side in ("left", "right")]
    leaves = [f"void {side}16(void) {{ free(malloc(16)); }}" for side in ("left", "right")]
    source = "\n".join(["#include <stdlib.h>", *leaves, *levels, "int main() { left1(); right1(); }"])
    page = show(build(source, "-O0", "-fno-builtin"))
    assert page.evaluate("data.flame.nodes.length") / 2 > 100000
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    page.act("focus", ".flame")
    page.press(*["ArrowDown"] * 17, "ArrowRight")
    assert re.match(r"16 B \(0.0%\) (left|right)16", status(page))


def test_many_deep_stacks_make_few_elements(show):
    page = show(leaking(*(" < ".join([*(f"step{depth}" for depth in range(60)), f"job{job}"]) for job in range(200))))
    assert len(page.texts(".box")) == 2000
    assert page.texts("#flame-rest") == ["Zoom in to see 10,201 more narrow frames."]
    page.act("click", ".box[aria-label^=job7]")
    assert page.texts(".box")[-1] == "step0" and page.texts("#flame-rest") == [""]
