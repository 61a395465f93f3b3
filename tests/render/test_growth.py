"""why and diff, the outputs for other viewers, and merging the traces of a fleet."""

import contextlib
import gzip
import json
import os
import pty
import re
import shutil
import subprocess

import pytest

import harness
from service import SOURCE, line_of, plain


@pytest.fixture
def record(leaktrace, build):
    """Runs the server through some commands, and keeps its trace: record(NAME, COMMAND...)."""
    server = build(SOURCE)

    def run(name, *commands, program=server, options=()):
        leaktrace.run(program, options=["--output", name, *options], stdin="".join(f"{each}\n" for each in commands))
        return name

    return run


def output(leaktrace, *words):
    result = leaktrace.tool(*words)
    assert result.status == 0, result.stderr
    return plain(result.stdout)


@pytest.mark.parametrize("compiler, flags", [("cc", []), ("cc", ["-no-pie"]), ("clang", ["-fno-inline"])])
def test_why_names_the_path_from_a_global(leaktrace, record, build, compiler, flags):
    program = build(SOURCE, *flags, name="other", compiler=compiler)
    text = output(leaktrace, "why", record("a.trace", "grow 19996", program=program))
    assert (f"  global sessions (server.c:{line_of('static struct table *sessions')}) → 1 block from table_new"
            " → 19,996 blocks, 9.5 MiB, from session_new\n") in text


def test_why_tells_threads_and_mappings_apart(leaktrace, record):
    text = output(leaktrace, "why", record("a.trace", "worker 300", "worker 400", "map 777", "lose 10"))
    stacks = dict(re.findall(r"the stack of thread (\d+) \(server\) → 1 block, (\d+) B, from work\n", text))
    locals_ = dict(re.findall(r"thread-local storage of thread (\d+) \(server\) → 1 block, (\d+) B, from work\n", text))
    assert sorted((size, locals_[tid]) for tid, size in stacks.items()) == [("300", "301"), ("400", "401")]
    assert "a mapping that the program made → 1 block, 777 B, from map_cache\n" in text
    assert "on no path: 10 bytes in 1 block" in text and "from lose" not in text


def test_why_joins_the_words_of_one_variable(leaktrace, record, build):
    program = build("""
        #include <stdlib.h>
        namespace cache { char *volatile slots[100]; }
        int main() { for (auto &slot : cache::slots) slot = (char *)malloc(1000) + 3; }
        """, suffix=".cpp")
    text = output(leaktrace, "why", record("a.trace", program=program))
    assert re.search(r"global cache::slots \(.*cpp:3\) → 100 blocks, 97.7 KiB, from main \(by interior", text)


def test_why_sums_up_what_it_leaves_out(leaktrace, record):
    text = output(leaktrace, "why", "--limit", "1", record("a.trace", "grow 10", "map 100"))
    assert "#2" not in text and "... and 612 B in 2 other sites" in text


def test_why_estimates_when_sampling(leaktrace, record):
    text = output(leaktrace, "why", record("a.trace", "grow 40000", options=["--sample", "4K"]))
    assert 16 < float(re.search(r"#1 ([\d.]+) MiB .* from session_new", text)[1]) < 22


def test_a_trace_holds_none_of_the_programs_data(record, build, tmp_path):
    program = build('#include <string.h>\nchar *volatile kept;\nint main(void) { kept = strdup("open sesame"); }')
    assert b"sesame" not in (tmp_path / record("a.trace", program=program)).read_bytes()


def test_diff_lists_growth_then_shrinkage(leaktrace, record):
    text = output(leaktrace, "diff", record("a.trace", "grow 10", "map 700"), record("b.trace", "grow 12"))
    assert [line.split(" (server.c")[0] for line in text.splitlines() if line[:1].strip()] == [
        "live: +300 B in +1 block (6.1 KiB → 6.4 KiB); 2 contexts changed",
        "+1000 B in +2 blocks (4.9 KiB → 5.9 KiB) from session_new",
        "-700 B in -1 block (700 B → 0 B) from map_cache"]


def test_diff_matches_contexts_across_builds(leaktrace, record, build):
    rebuilt = build("\n" * 7 + SOURCE.read_text(), "-O0", name="rebuilt")
    text = output(leaktrace, "diff", record("a.trace", "grow 10", "map 50"),
                  record("b.trace", "grow 11", "map 50", program=rebuilt))
    assert "; 1 context changed" in text and "+500 B in +1 block (4.9 KiB → 5.4 KiB) from session_new" in text


@pytest.mark.parametrize("options, status", [
    ([], 0), (["--max-growth", "5000"], 0), (["--max-growth", "4999"], 23), (["--max-growth", " 5 kib "], 0),
    (["--max-growth", "0"], 23), (["--max-growth", "91%"], 0), (["--max-growth", "90%"], 23),
    (["--max-bytes", "4K"], 23), (["--max-blocks", "10"], 0), (["--max-blocks", "9"], 23),
    (["--max-growth", "0", "--exit-code", "7"], 7), (["--max-growth", "0", "--measure", "leaked"], 0),
    (["--max-growth", "9", "--measure", "allocations"], 23),
])
def test_diff_gates_on_a_budget(leaktrace, record, options, status):
    result = leaktrace.tool("diff", *options, record("a.trace", "grow 10"), record("b.trace", "grow 20"))
    assert result.status == status
    assert ("FAIL" in result.stderr, "PASS" in result.stderr) == (status != 0, status == 0 and options != [])


def test_diff_and_why_as_json(leaktrace, record):
    traces = record("a.trace", "grow 10"), record("b.trace", "grow 30", "lose 7")
    growth = json.loads(leaktrace.tool("diff", "--json", "--limit", "1", *traces).stdout)
    assert (growth["total"]["after"] - growth["total"]["before"], growth["context_count"]) == (10007, 2)
    [context] = growth["contexts"]
    assert (context["before"], context["after"], context["blocks_after"]) == (5000, 15000, 30)
    assert context["stack"][1]["function"] == "session_new"
    why = json.loads(leaktrace.tool("why", "--json", "b.trace").stdout)
    assert why["lost"] == {"blocks": 1, "bytes": 7} and why["roots"][0]["name"].startswith("global sessions")
    assert (why["sites"][0]["bytes"], why["sites"][0]["paths"][0][1]) == (15000, "1 block from table_new")


def test_diff_sees_a_peak_that_has_passed(leaktrace, record):
    traces = record("a.trace", "grow 1", "expire"), record("b.trace", "grow 3", "expire")
    assert "0 contexts changed" in output(leaktrace, "diff", *traces)
    assert "peak: +1000 B in +2 blocks" in output(leaktrace, "diff", "--measure", "Peak", *traces)


@pytest.mark.parametrize("words, message", [
    (["diff", "a.trace"], "too few arguments"),
    (["diff", "a.trace", "a.trace", "a.trace"], "was given 3"),
    (["diff", "a.trace", "missing.trace"], "cannot read missing.trace"),
    (["diff", "--max-growth", "lots", "a.trace", "a.trace"], "--max-growth: 'lots'"),
    (["diff", "--max-growth", "-5%", "a.trace", "a.trace"], "not a percentage"),
    (["diff", "--max-growth", "0", "--only", "nothing", "a.trace", "a.trace"], "leave out every process"),
    (["diff", "--measure", "allocations", "--max-bytes", "1", "a.trace", "a.trace"], "takes --max-blocks"),
    (["diff", "--output", "diff.sarif", "a.trace", "a.trace"], "as .html, .json or .txt"),
    (["why", "--output", "why.json", "a.trace"], "why writes no --output file"),
    (["why", "--limit", "-1", "a.trace"], "--limit: '-1'"),
    (["why", "server"], "not a leaktrace trace"),
])
def test_bad_arguments(leaktrace, record, words, message):
    record("a.trace")
    result = leaktrace.tool(*words)
    assert (result.status, result.stdout) == (125, "") and message in result.stderr


def test_folded_stacks(leaktrace, record, tmp_path):
    record("a.trace,a.folded", "grow 5", "expire", "grow 2", "lose 7")
    assert (tmp_path / "a.folded").read_text().splitlines() == [
        "main;obey;session_new;xmalloc 1000", "main;obey;lose;xmalloc 7", "main;table_new;xmalloc 512"]
    assert "main;obey;session_new;xmalloc 3500\n" in output(leaktrace, "tree", "--folded", "a.trace")


@pytest.mark.skipif(not shutil.which("go"), reason="needs Go")
def test_go_reads_the_pprof_profile(record, tmp_path):
    record("a.pb.gz", "grow 5", "expire", "grow 2", "lose 7")
    notes = subprocess.check_output(["readelf", "--notes", tmp_path / "server"], text=True)
    (tmp_path / "server").unlink()
    assert gzip.decompress((tmp_path / "a.pb.gz").read_bytes())

    def pprof(*words):
        return subprocess.check_output(["go", "tool", "pprof", *words, "a.pb.gz"], cwd=tmp_path, text=True,
                                       env={"HOME": str(tmp_path), **os.environ})

    def cumulative(*words):
        rows = [line.split() for line in pprof("-top", "-nodefraction=0", *words).split("cum%\n")[1].splitlines()]
        return {plain(" ".join(row[5:])): row[3] for row in rows}

    assert cumulative("-unit=B") == {"xmalloc": "1519B", "main": "1519B", "obey (inline)": "1007B",
                                     "session_new": "1000B", "table_new": "512B", "lose": "7B"}
    assert cumulative("-sample_index=alloc_objects")["session_new"] == "7"
    assert cumulative("-sample_index=peak_space", "-unit=B")["session_new"] == "2500B"
    assert cumulative("-sample_index=leaked_space", "-lines")[f"lose server.c:{line_of('*(volatile char *)')}"] == "7B"
    assert f"{tmp_path}/server {re.search('Build ID: (.*)', notes)[1]}" in pprof("-raw")


@pytest.fixture
def fleet(record, tmp_path):
    """Makes a directory of so many traces."""
    trace = tmp_path / record("one.trace", "grow 100", "worker 10", "map 10", "lose 7")

    def populate(count):
        (tmp_path / f"fleet{count}").mkdir()
        for number in range(count):
            os.link(trace, tmp_path / f"fleet{count}/{number}.trace")
        return f"fleet{count}"

    return populate


def test_a_thousand_traces_take_little_more_memory_than_ten(leaktrace, fleet):
    def peak_kibibytes(count):
        command = [leaktrace.command, "report", "--output", "all.folded", fleet(count)]
        result = leaktrace.preload(*command, env={"LEAKTRACE_OUTPUT": "", "LEAKTRACE_DIR": f"own{count}"})
        assert f"FAIL: {7 * count:,} bytes in {count:,} blocks" in result.stderr and "\r" not in result.stderr
        return int(re.search(r"([\d,]+) bytes live", output(leaktrace, "tree", "--measure", "peak", f"own{count}"))[1]
                   .replace(",", "")) // 1024

    assert peak_kibibytes(10) + 1000 > peak_kibibytes(1000)
    assert "main;obey;session_new;xmalloc 50000000\n" in (leaktrace.directory / "all.folded").read_text()


def test_a_terminal_shows_the_progress(leaktrace, fleet):
    terminal, other_end = pty.openpty()
    screen = b""
    with harness.started([leaktrace.command, "report", fleet(200)], leaktrace.directory, stderr=other_end):
        os.close(other_end)
        with contextlib.suppress(OSError):
            while piece := os.read(terminal, 1 << 16):
                screen += piece
    os.close(terminal)
    assert b"reading traces: 100 of 200 [########        ]" in screen and b"200 of 200 [################]" in screen
