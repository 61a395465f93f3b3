"""The HTML report, in headless Chromium."""

import re

import harness
from service import SOURCE

MARKUP = "</script><img src=x onerror=document.title='run'><!--"


def test_resources_and_a_crash_have_their_sections(show, forgotten, lifetimes, leaktrace, tmp_path):
    page = show(lifetimes, "null_write")
    assert page.texts("h1") == ["CRASHED"] and page.evaluate("document.title").startswith("CRASHED: ")
    assert page.texts("#crashes .function") == ["null_write", "main"]
    leaktrace.run(forgotten, options=["--fail-on", "resources", "--output", "resources.html"])
    page.open(tmp_path / "resources.html")
    assert page.texts("#resources .badge.bad") == ["descriptor", "stream", "mapping", "thread", "child"]
    assert page.texts("#resources .function") == ["forget_descriptor", "main"]


def test_the_verdict_comes_first_and_the_leak_has_its_source(show, build):
    page = show(build(SOURCE), stdin="grow 40\nexpire\ngrow 10\nmap 2000\nlose 100\n")
    assert page.texts("main > :first-child h1") == ["FAIL"]
    assert "100 bytes in 1 block leaked by server" in page.texts(".verdict p")[0]
    assert page.texts("h2") == ["Leaks", "Timeline", "Flame graph", "Who holds the memory", "Processes"]
    assert page.texts("#leaks .function") == ["xmalloc", "lose", "obey", "main"]
    assert page.texts("#leaks .source")[1].endswith("*(volatile char *)xmalloc((size_t)size) = 1;")
    assert page.texts("#retention .path li")[1:] == ["1 block from table_new", "10 blocks, 4.9 KiB, from session_new"]


def test_a_clean_run_passes(show, clean):
    page = show(clean)
    assert page.texts("h1") == ["PASS"] and "Leaks" not in page.texts("h2")


def test_a_sampled_run_says_that_its_figures_are_estimates(show, leaky):
    page = show(leaky, options=["--sample", "4K"])
    assert "Note: one stack was taken per 4.0 KiB: figures by stack are estimates" in page.texts(".notices li")


def test_an_unchecked_run_shows_no_zeros(show, build):
    page = show(build(harness.SUBJECTS / "leaky.c", "-static"))
    assert page.texts("h1") == ["UNCHECKED"] and "Definitely lost" not in page.texts("dt")
    assert "had no leak check" in page.texts(".reason")[0] and "statically linked" in page.texts("#processes td")[3]


def test_the_theme_follows_the_system_and_can_be_changed(show, leaky):
    def brightness():
        return sum(map(int, re.findall(r"\d+", page.evaluate("getComputedStyle(document.body).backgroundColor"))))

    page = show(leaky, theme="dark")
    assert brightness() < 100
    page.act("click", "#theme")
    assert brightness() > 700


def test_it_fits_a_phone(show, leaky):
    page = show(leaky, width=380)
    assert page.overflowing() == [] and page.box(".timeline text")["height"] >= 12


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
    assert page.texts("#leaks .fact") == [f"born in scope {MARKUP}"]
    assert page.texts("#scopes td")[0::6] == [f"{MARKUP} <i>", "5 B"] and page.texts("#scopes td")[-1] == "<u> 2"
    assert page.texts("#kinds td") == [MARKUP, "1", "0", "1", "1", "8 B", "8 B"]
    assert page.texts("#objects .message") == [f'1 object of kind "{MARKUP}" never destroyed']
    assert MARKUP in page.texts("#processes td")[0]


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
