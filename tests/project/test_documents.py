"""The docs against the code, and the samples of the file formats against today's reader."""

import json
import os
import re
import shutil

import pytest

from harness import BUILD, ROOT
from reporting import report

DATA = ROOT / "tests/data"


def anchors(page):
    headings = re.findall("^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_every_link_leads_somewhere():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), f"{page.name}: {name}#{anchor}"


def test_formats_page_lists_every_record():
    header = (ROOT / "src/common/trace_format.h").read_text()
    declared = re.findall(r"^\tTRACE_(\w+)", re.search(r"enum trace_type {.*?};", header, re.DOTALL)[0], re.MULTILINE)
    listed = re.findall(r"^\| (\d+) \| `(\w+)`", (ROOT / "docs/formats.md").read_text(), re.MULTILINE)
    assert listed == [(str(number), name) for number, name in enumerate(declared, 1)]


def assert_contains(today, then, path="report"):
    """Fields may have been added. What the symbols give is left out, since the sample's binaries are gone."""
    if isinstance(then, dict):
        for key, value in then.items():
            assert key in today, f"{path}.{key} is gone"
            if key not in ("stack", "allocated", "freed", "allocated_in", "fingerprint", "notices", "reason"):
                assert_contains(today[key], value, f"{path}.{key}")
    elif isinstance(then, list):
        assert len(today) == len(then), path
        for index, value in enumerate(then):
            assert_contains(today[index], value, f"{path}[{index}]")
    else:
        assert today == then, path


def test_a_recorded_trace_of_version_1_still_gives_its_json_of_schema_1(leaktrace):
    result = report(leaktrace, DATA / "version-1-recorded.trace")
    assert result.status == 23
    assert_contains(result.report, json.loads((DATA / "schema-1.json").read_text()))


def test_a_live_profile_of_version_1_still_gives_its_counters(leaktrace):
    profile = shutil.copy(DATA / "version-1.live", leaktrace.directory)
    os.truncate(profile, 128 << 20)
    result = leaktrace.tool("report", profile)
    assert result.status == 125
    assert "in use: 20,000 bytes in 20 blocks in all; the peak was 29.3 KiB" in result.stdout + result.stderr


def test_formats_page_names_every_field(leaktrace):
    def keys(value):
        if isinstance(value, dict):
            return set(value).union(*(keys(item) for key, item in value.items() if key != "metrics"))
        return set().union(*map(keys, value)) if isinstance(value, list) else set()

    page = (ROOT / "docs/formats.md").read_text()
    fields = keys(report(leaktrace, DATA / "version-1-recorded.trace").report)
    assert {field for field in fields if f"`{field}`" not in page} == set()


@pytest.mark.parametrize("page, verb, example, flags", [
    ("README.md", "explain", "leaky", ["-O0", "-D_GNU_SOURCE"]),
    ("README.md", "inject", "load_yaml", ["-lyaml"]),
    ("docs/inject.md", "inject", "load_yaml", ["-lyaml"]),
])
def test_the_output_that_a_page_shows_is_real(leaktrace, build, page, verb, example, flags):
    def plain(line):
        return " ".join(re.sub(r"[^\s(]*examples/|\b0x\w+|\b[0-9a-f]{12}\b", "", line).split())

    [shown] = re.findall(rf"\$ leaktrace {verb} -- ./{example}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)
    build(ROOT / f"examples/{example}.c", *flags)
    result = leaktrace.run(f"./{example}", verb=verb)
    printed = iter(map(plain, result.stderr.splitlines()))
    assert all(plain(line) in printed for line in shown.splitlines() if line != "..."), result.stderr
    assert leaktrace.run(f"./{example}").status == (0 if verb == "inject" else 23)


@pytest.mark.parametrize("words, printed", [(["watch", "--help"], "Usage: leaktrace watch"), (["true"], "PASS")])
def test_the_run_script_tells_a_command_from_a_program(leaktrace, words, printed):
    result = leaktrace.native(ROOT / "scripts/run", *words, env={"BUILD_DIR": BUILD})
    assert result.status == 0 and printed in result.stdout + result.stderr
