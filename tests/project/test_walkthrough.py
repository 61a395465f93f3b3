"""Runs the commands of docs/growth.md, and compares what they print with what it shows."""

import re
import shutil
import subprocess

import pytest

import harness

GUIDE = (harness.ROOT / "docs/growth.md").read_text()
# The programs that each walk needs, the version that the page shows, and the blocks that it adds.
WALKS = {
    "redis": (["redis-server", "redis-cli"], "v=7.0.", "20,000"),
    "nginx": (["nginx", "curl", "pgrep"], "nginx/1.22.", "5,000"),
}


def blocks(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def figure_pattern(figure):
    """Thousands of blocks are the walk's own doing, give or take a client's; other figures may vary freely."""
    if thousands := re.fullmatch(r"(\d+),00\d", figure):
        return rf"({thousands[1]},0\d\d|{int(thousands[1]) - 1},9\d\d)"
    return " +" if figure.isspace() else r"\w[\w,.]*( \w*B)?"


def as_pattern(line):
    parts = re.split(r"(0x[0-9a-f]+|\d[\d,.]*(?: [KM]iB| B\b)?| +)", line.strip())
    return "".join(figure_pattern(part) if index % 2 else re.escape(part) for index, part in enumerate(parts))


@pytest.mark.parametrize("server", WALKS)
def test_the_walk_finds_the_growth(server, leaktrace, tmp_path):
    programs, version, added = WALKS[server]
    paths = [shutil.which(program, path=harness.SEARCH_PATH) for program in programs]
    if not all(paths):
        pytest.skip(f"needs {programs}")
    [section] = [part for part in GUIDE.split("\n## ") if re.match(f"A walk .*{server}", part)]
    lines = blocks(section, "console").splitlines()
    (tmp_path / "nginx.conf").write_text(blocks(section, "nginx"))

    script = "\n".join(["set -e", *(line[2:] for line in lines if line.startswith("$ ")), "wait"])
    result = leaktrace.native("bash", "-c", script, env={"PATH": f"{leaktrace.command.parent}:{harness.SEARCH_PATH}"})
    assert result.status == 0, result.stderr
    assert re.search(rf"^\+.* in \+{added} blocks .* from ", result.stdout, re.MULTILINE)
    assert "kept alive by" in result.stdout

    if version in subprocess.getoutput(f"{paths[0]} -v"):
        printed = iter(result.stdout.splitlines())
        for line in lines:
            if line not in ("", "...") and not line.startswith("$ "):
                assert any(re.fullmatch(as_pattern(line), each.strip()) for each in printed), (line, result.stdout)
