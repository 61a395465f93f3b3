"""The HTML report, in headless Chromium."""

import re
import shutil

import pytest

import browser
import harness
from reporting import report
from service import SOURCE, plain
from traces import leaking

MARKUP = "</script><img src=x onerror=document.title='run'><!--"


@pytest.fixture(scope="module")
def tab():
    if not (program := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    with browser.chromium(program) as opened:
        yield opened


@pytest.fixture
def show(tab, leaktrace, tmp_path):
    """Runs a command and opens its report. The page must cause no error and ask for nothing."""

    def run(*command, stdin="", **view):
        leaktrace.run(*command, options=["--output", "report.html"], stdin=stdin)
        tab.open(tmp_path / "report.html", **view)
        return tab

    yield run
    assert tab.problems() == []


@pytest.fixture
def page(show, build):
    return show(build(SOURCE), stdin="grow 40\nexpire\ngrow 10\nmap 2000\nlose 100\n")


def test_resources_and_a_crash_have_their_sections(show, forgotten, lifetimes, leaktrace, tmp_path):
    page = show(lifetimes, "null_write")
    assert page.texts("h1") == ["CRASHED"] and page.evaluate("document.title").startswith("CRASHED: ")
    assert page.texts("#crashes .function") == ["null_write", "main"]
    leaktrace.run(forgotten, options=["--fail-on", "resources", "--output", "resources.html"])
    page.open(tmp_path / "resources.html")
    assert page.texts("#resources .badge.bad") == ["descriptor", "stream", "mapping", "thread", "child"]
    assert page.texts("#resources .function") == ["forget_descriptor", "main"]


def status(page):
    return plain(page.texts("#flame-status")[0])


def test_the_verdict_comes_first_and_the_leak_has_its_source(page):
    assert page.texts("main > :first-child h1") == ["FAIL"]
    assert "100 bytes in 1 block leaked by server" in page.texts(".verdict p")[0]
    assert page.texts("h2") == ["Leaks", "Flame graph", "Timeline", "Who holds the memory", "Processes"]
    assert page.texts("#leaks .function") == ["xmalloc", "lose", "obey", "main"]
    assert page.texts("#leaks .source")[1].endswith("*(volatile char *)xmalloc((size_t)size) = 1;")
    assert page.texts("#retention .path li")[1:] == ["1 block from table_new", "10 blocks, 4.9 KiB, from session_new"]


def test_a_clean_run_passes(show, clean):
    page = show(clean)
    assert page.texts("h1") == ["PASS"] and "Leaks" not in page.texts("h2")


def test_an_unchecked_run_shows_no_zeros(show, build):
    page = show(build(harness.SUBJECTS / "leaky.c", "-static"))
    assert page.texts("h1") == ["UNCHECKED"] and "Definitely lost" not in page.texts("dt")


def test_an_error_has_its_three_stacks(show, build):
    page = show(build(harness.ROOT / "tests/programs/errors/double-free.c"))
    assert page.texts("#errors .badge") == ["double-free"] and len(page.texts("#errors .stack")) == 3


def test_the_flame_graph_has_four_measures_and_zooms(page):
    assert page.texts(".segments button") == ["Leaked100 B", "Live7.4 KiB", "Peak20.0 KiB", "Allocated27.0 KiB"]
    page.act("click", "[data-measure=live]")
    assert "table_new" in page.texts(".box")
    page.act("click", ".box[aria-label^=map_cache]")
    assert page.texts(".box")[1:] == ["main", "obey", "map_cache", "xmalloc"]
    assert status(page) == "2.0 KiB (26.3%) map_cache server.c"


def test_the_keyboard_is_enough(page):
    page.act("focus", "[data-measure=leaked]")
    page.press("Tab", "Enter", "Tab", "Tab", "Tab", "Tab")
    assert page.evaluate("document.activeElement.role") == "tree"
    page.press("ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert "table_new" in status(page) and "obey" not in page.texts(".box")
    page.press("Escape", "/", *"XMALL")
    assert page.texts("#flame-matches") == ["7.4 KiB (100.0%) in 4 places"] and len(page.texts(".match")) == 4
    page.press("Enter", "Enter")
    assert page.texts(".box")[-2:] == ["map_cache", "xmalloc"]
    page.act("focus", ".timeline")
    assert page.texts("#timeline-status")[0].startswith("20.0 KiB in 41 blocks")


def test_the_theme_follows_the_system_and_can_be_changed(show, leaky):
    def brightness():
        return sum(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))))

    page = show(leaky, theme="dark")
    assert brightness() < 100
    page.act("click", "#theme")
    assert brightness() > 700


def test_it_fits_a_phone(show, leaky):
    assert show(leaky, width=380).evaluate("document.documentElement.scrollWidth") == 380


def test_markup_stays_text_in_every_section(show, build):
    program = build(f"""
        #include <leaktrace.h>
        #include <stdlib.h>
        template <typename T> __attribute__((noipa)) void *make() {{ return malloc(5); /* {MARKUP} */ }}
        struct b;
        int main() {{
            leaktrace_scope_enter("{MARKUP}", "<i>");
            leaktrace_metric_set("<u>", 2);
            leaktrace_object_created("{MARKUP}", &program_invocation_name, 8);
            make<b>();
            leaktrace_scope_exit(0);
        }}""", "-O0", "-include", "errno.h", suffix=".cpp", name="<b>")
    page = show(program, MARKUP, "\udcff\u2028")
    assert page.texts("img, b, i, u") == [] and page.evaluate("document.title") != "run"
    assert "make<b>" in page.texts(".box")[-1] and MARKUP in page.texts("#leaks .source")[0]
    assert f"in scope {MARKUP}" in page.texts("#leaks .facts")[0]
    assert page.texts("#scopes td")[0::6] == [f"{MARKUP} <i>", "5 B"] and page.texts("#scopes td")[-1] == "<u> 2"
    assert page.texts("#objects td") == [MARKUP, "1", "0", "1", "1", "8 B"]
    assert page.texts("#objects .title") == [f"{MARKUP} in main"] and MARKUP in page.texts("#processes td")[2]


def test_pools_have_a_table(show, build):
    page = show(build(f"""
        #include <leaktrace.h>
        char arena[64];
        int main() {{
            leaktrace_pool_create(arena, "{MARKUP}");
            leaktrace_pool_alloc(arena, arena + 8, 8);
            leaktrace_pool_alloc(arena, arena + 16, 24);
            leaktrace_pool_free(arena, arena + 8);
        }}"""))
    assert page.texts("#pools td") == [MARKUP, "2", "1", "1", "2", "24 B", "32 B"]


def test_a_large_tree_makes_few_elements(show, build):
    page = show(build(harness.SUBJECTS / "forest.c"))
    assert page.evaluate("JSON.parse(report.textContent).flame.measures[1].nodes.length") / 3 > 100000
    assert page.evaluate("document.querySelectorAll('*').length") < 3000
    page.act("focus", ".flame")
    page.press(*["ArrowDown"] * 18, "ArrowRight")
    assert status(page).startswith("16 B (0.0%) left")


def test_many_deep_stacks_make_few_elements(tab, leaktrace, tmp_path):
    trace = leaking(*(" < ".join([*(f"step{depth}" for depth in range(60)), f"job{job}"]) for job in range(200)))
    report(leaktrace, trace, "--output", "report.html")
    tab.open(tmp_path / "report.html")
    assert len(tab.texts(".box")) == 2000 and tab.texts("#flame-rest") == ["Zoom in to see 10,201 more narrow frames."]
    tab.act("click", ".box[aria-label^=job7]")
    assert tab.texts(".box")[-1] == "step0" and tab.texts("#flame-rest") == [""]
