"""The event log, and `leaktrace events`."""

import csv
import io
import json
import os
import pty

import pytest

from harness import ROOT, started

SAMPLE = ROOT / "tests/data/version-1.csv"
TOTALS = ("allocations", "frees", "bytes_allocated", "bytes_freed", "live_blocks", "live_bytes", "peak_bytes")
ODD_NAMES = ["=1+1", "+a", "-b", "@c", "'d", " =e", 'a,"b";\r\nc', "\033[31m", "größe"]


@pytest.fixture
def logged(leaktrace, api):
    """Runs a case of subjects/api with its events in events.csv."""
    return lambda *case, **env: leaktrace.preload(api, *case, env={"LEAKTRACE_EVENTS": "events.csv"} | env)


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file, strict=True))


def summary(leaktrace, *arguments):
    result = leaktrace.tool("events", "--json", *arguments)
    assert result.status == 0, result.stderr
    return json.loads(result.stdout)


def test_rows_say_what_happened_in_order(logged, tmp_path):
    logged("scopes")
    rows = rows_of(tmp_path / "events.csv")
    columns = ("event", "object_type", "scope", "tag", "bytes", "heap_live", "heap_peak")
    assert [tuple(row[column] for column in columns) for row in rows[2:8]] == [
        ("enter", "scope", "load", "phase", "0", "0", "0"),
        ("allocate", "heap", "load", "", "1000", "1000", "1000"),
        ("enter", "scope", "load/parse", "step", "0", "1000", "1000"),
        ("allocate", "heap", "load/parse", "token", "100", "1100", "1100"),
        ("free", "heap", "load/parse", "token", "100", "1000", "1100"),
        ("exit", "scope", "load/parse", "step", "0", "1000", "1100"),
    ]
    assert (rows[5]["id"], rows[5]["context"]) == (rows[6]["id"], rows[6]["context"])
    assert all(row["thread"] == "api" and 0 < int(row["resident"]) < int(row["mapped"]) for row in rows)


def test_pool_blocks_and_ignored_blocks_are_marked(logged, tmp_path):
    logged("pool")
    last = rows_of(tmp_path / "events.csv")[-2:]
    columns = ("event", "object_type", "pooled", "ignored", "pool_live", "pool_peak")
    assert [tuple(row[column] for column in columns) for row in last] == [
        ("allocate", "nodes", "1", "0", "101", "160"), ("ignore", "nodes", "1", "1", "", "")]
    logged("ignoring")
    assert [row["ignored"] for row in rows_of(tmp_path / "events.csv") if row["bytes"] == "7"] == ["0", "1", "1"]


def test_numbers_of_every_length_are_spelled_right(leaktrace, build, tmp_path):
    sizes = [0, *(10 ** digits + step for digits in range(20) for step in (-1, 0)), 1234567890123456789, 2 ** 64 - 1,
             0xfedcba9876543210, *(16 ** digits for digits in range(16))]
    calls = "".join(f'leaktrace_handle_created("k", {size}U, {size}U); leaktrace_handle_destroyed("k", {size}U);'
                    for size in sizes)
    program = build("#include <leaktrace.h>\nint main(void) {" + calls + "}")
    leaktrace.preload(program, env={"LEAKTRACE_EVENTS": "e.csv"})
    rows = rows_of(tmp_path / "e.csv")[::2]
    assert [(row["bytes"], row["id"]) for row in rows] == [(str(size), hex(size)) for size in sizes]


def test_times_keep_their_digits_as_they_grow(leaktrace, build, tmp_path):
    program = build("#include <leaktrace.h>\n#include <stdio.h>\n#include <time.h>\n#include <unistd.h>\n"
                    "static void stamp(void) { struct timespec t; clock_gettime(CLOCK_MONOTONIC, &t);"
                    ' leaktrace_handle_created("k", t.tv_sec * 1000000000L + t.tv_nsec, 0); }\n'
                    "int main(void) { for (int i = 0; i < 40; i++) { stamp(); usleep(7000); } }")
    leaktrace.preload(program, env={"LEAKTRACE_EVENTS": "e.csv"})
    rows = [(int(row["id"], 16), int(row["time_ns"])) for row in rows_of(tmp_path / "e.csv")]
    # Each row's time lies between two readings of the clock, so one start must suit them all.
    assert max(before - time for before, time in rows) <= min(
        after - time for (_, time), (after, _) in zip(rows, rows[1:]))


def test_no_event_of_any_thread_is_lost_and_totals_equal_the_reports(leaktrace, logged, tmp_path):
    report = logged("threads", "5000").report
    totals = summary(leaktrace, "events.csv")
    assert [totals["heap"][key] for key in TOTALS] == [report["heap"][key] for key in TOTALS]
    assert (totals["objects"]["created"], totals["scope_visits"]) == (20000, 20000)
    rows = rows_of(tmp_path / "events.csv")
    for worker in range(4):
        own = [row for row in rows if row["thread"] == f"worker-{worker}"]
        assert [int(row["id"], 16) for row in own if row["event"] == "create"] == list(range(worker, 20000, 4))
        assert [int(row["time_ns"]) for row in own] == sorted(int(row["time_ns"]) for row in own)


def test_the_processes_of_a_tree_share_a_file_that_starts_afresh(leaktrace, api, tmp_path):
    command = ["sh", "-c", f"{api} forking; exec {api} forking"]
    for _ in range(2):
        leaktrace.run(*command, options=["--events", "all.csv"])
        rows = rows_of(tmp_path / "all.csv")
        assert [row["bytes"] for row in rows if row["scope"] == "serve" and row["event"] == "allocate"].count("30") == 2
        assert len({row["pid"] for row in rows if row["scope"] == "serve"}) == 4


def test_a_child_program_does_not_erase_its_parents_log(leaktrace, api, tmp_path):
    leaktrace.preload("sh", "-c", f"{api} scopes; {api} scopes; true", env={"LEAKTRACE_EVENTS": "all.csv"})
    assert len([row for row in rows_of(tmp_path / "all.csv") if row["event"] == "enter"]) == 10


def test_each_process_can_have_its_own_file(logged, tmp_path):
    logged("forking", LEAKTRACE_EVENTS="%e.%p.csv")
    logs = {path.name: {row["pid"] for row in rows_of(path)} for path in tmp_path.glob("api.*.csv")}
    assert len(logs) == 2 and all(pids == {name.split(".")[1]} for name, pids in logs.items())


def test_events_are_written_before_exec(leaktrace, api, tmp_path):
    leaktrace.run(api, "replacing_itself", options=["--events", "events.csv"])
    assert [row["event"] for row in rows_of(tmp_path / "events.csv") if row["bytes"] == "12345"] == ["allocate", "free"]


def test_the_program_meets_no_descriptor_and_may_use_up_its_own(leaktrace, logged, api):
    assert logged("churning", "20000").stdout == leaktrace.native(api, "churning").stdout
    report = logged("without_descriptors", "20000").report
    assert summary(leaktrace, "events.csv")["heap"]["frees"] == report["heap"]["frees"] == 20000


def test_the_last_rows_are_written_though_no_descriptor_is_left(logged, tmp_path):
    assert logged("ending_without_descriptors").report["notices"] == []
    assert [row["bytes"] for row in rows_of(tmp_path / "events.csv")] == ["1", "1", "2", "2"]


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("way", ["preload", "run"])
@pytest.mark.parametrize("quiet", ["0", "1"])
def test_a_full_disk_is_reported_and_harms_nothing(leaktrace, api, way, quiet):
    result = getattr(leaktrace, way)(api, "churning", "20000",
                                     env={"LEAKTRACE_EVENTS": "/dev/full", "LEAKTRACE_QUIET": quiet})
    assert (result.status, result.stdout) == (0, "3\n")
    assert "the event log /dev/full is incomplete: No space left on device" in result.stderr


def test_a_file_size_limit_leaves_whole_rows(leaktrace, api):
    result = leaktrace.native("sh", "-c", f"ulimit -S -f 2000; LD_PRELOAD={leaktrace.library} {api} churning 50000",
                              env={"LEAKTRACE_EVENTS": "events.csv"})
    assert result.status == 0 and "is incomplete: File too large" in result.stderr
    assert 0 < summary(leaktrace, "events.csv")["events"] < 100000


@pytest.mark.parametrize("way", ["preload", "run"])
def test_a_log_that_cannot_be_created_is_refused_before_the_start(leaktrace, api, way):
    result = getattr(leaktrace, way)(api, "presence", env={"LEAKTRACE_EVENTS": "missing/events.csv"})
    assert (result.status, result.stdout) == (125, "")
    assert "missing/events.csv: No such file or directory" in result.stderr


def test_names_never_become_formulas_and_read_back_unchanged(leaktrace, logged, tmp_path):
    logged("odd_names")
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows_of(tmp_path / "events.csv")
                   for cell in row.values())
    assert sorted(group["name"] for group in summary(leaktrace, "events.csv")["by"]["scope"]) == sorted(ODD_NAMES)
    assert "\033" not in leaktrace.tool("events", "events.csv").stdout
    leaktrace.native("sh", "-c", f"{leaktrace.command} events --rows events.csv > copy.csv")
    assert (tmp_path / "copy.csv").read_bytes() == (tmp_path / "events.csv").read_bytes()


def test_names_are_cut_between_characters(logged, tmp_path):
    assert logged("long_names").report["notices"] == []
    rows = rows_of(tmp_path / "events.csv")
    assert rows[5]["scope"] == "/".join(["x", *["é" * 127] * 4, ""])
    assert (rows[5]["thread"], len(rows)) == ("é" * 7, 12)


@pytest.mark.parametrize("filters, events", [
    ([], 19), (["--scope", "parse"], 13), (["--scope", "load"], 17), (["--scope", "load/p*", "--type", "heap"], 7),
    (["--scope", "loa"], 0), (["--tag", "token", "--event", "Free, ignore"], 3), (["--thread", "nobody"], 0),
])
def test_filters(leaktrace, logged, filters, events):
    logged("scopes")
    assert summary(leaktrace, *filters, "events.csv")["events"] == events


def test_a_trace_names_the_contexts(leaktrace, api):
    leaktrace.run(api, "forking", options=["--events", "events.csv", "--dir", "traces"])
    groups = summary(leaktrace, "--by", "context", "--trace", "traces", "events.csv")["by"]["context"]
    assert [(group["name"].split(" (")[0], group["heap"]["bytes_allocated"], group["objects"]["created"])
            for group in groups] == [("churn", 1000, 0), ("lose", 30, 0), ("", 0, 0), ("forking", 0, 1)]


def resaved(text, change=lambda rows: rows, **dialect):
    out = io.StringIO()
    csv.writer(out, **dialect).writerows(change(list(csv.reader(io.StringIO(text, newline="")))))
    return out.getvalue()


def with_thousands(rows, mark):
    return [[f"{int(cell):,}".replace(",", mark) if column == 6 and cell.isdigit() else cell
             for column, cell in enumerate(row)] for row in rows]


def with_empty_cells(rows):
    return [saved for row in rows for saved in (row + [""], [], [""] * 9)]


SAVES = {
    "semicolons and a mark": lambda text: ("\ufeffsep=;\r\n" + resaved(text, delimiter=";")).encode(),
    "unicode text": lambda text: resaved(text, delimiter="\t").encode("utf-16"),
    "all quoted": lambda text: resaved(text, quoting=csv.QUOTE_ALL, lineterminator="\r").encode(),
    "empty rows": lambda text: resaved(text, with_empty_cells).encode(),
    "a title": lambda text: ("Run of Monday, 9:00\n\n" + text.replace("object_type", "Object Type ")).encode(),
    "other columns": lambda text: resaved(text, lambda rows: [["note"] + row[::-1] for row in rows]).encode(),
    "thousands": lambda text: resaved(text, lambda rows: with_thousands(rows, "."), delimiter=";").encode(),
    "no last line break": lambda text: text.rstrip("\r\n").encode(),
}


@pytest.mark.parametrize("save", SAVES)
def test_logs_that_a_spreadsheet_saved_read_like_the_original(leaktrace, logged, tmp_path, save):
    logged("odd_names")
    (tmp_path / "saved.csv").write_bytes(SAVES[save]((tmp_path / "events.csv").read_bytes().decode()))
    expected = summary(leaktrace, "events.csv")
    assert expected["objects"]["bytes_created"] == 9 * 1234567
    assert summary(leaktrace, "saved.csv") == expected


def test_the_first_version_of_the_format_stays_readable(leaktrace):
    totals = summary(leaktrace, SAMPLE)
    assert (totals["pools"]["live_bytes"], totals["objects"]["live_blocks"], totals["scope_visits"]) == (64, 1, 4)


HEADER = "event,object_type,bytes,pooled\n"


@pytest.mark.parametrize("text, message", [
    ("", "bad.csv is not an event log"),
    ("event,object_type\n", "bad.csv:1: the header lacks the column `bytes`"),
    (HEADER + "\nallocate,heap,1.2E+11,0\n", "bad.csv:3: bytes: '1.2E+11' is not a whole number"),
    (HEADER + "allocate,heap,99999999999999999999,0\n", "is not a whole number"),
    (HEADER + "explode,heap,1,0\n", "bad.csv:2: event: 'explode' is not the name of an event"),
    (HEADER + "free,heap,1", "bad.csv:2: the row has 3 fields and the header has 4; the file is cut off"),
    (HEADER + 'free,"heap,1,0\n', "bad.csv:2: a quotation mark is never closed"),
    (HEADER + "x" * 100000, "bad.csv:2: the row is longer than the limit of 64 KiB"),
], ids=range(8))
def test_bad_logs_are_refused_with_the_cause(leaktrace, tmp_path, text, message):
    (tmp_path / "bad.csv").write_text(text)
    result = leaktrace.tool("events", "bad.csv")
    assert (result.status, result.stdout) == (125, "")
    assert message in result.stderr


def test_rows_cannot_steer_a_terminal(leaktrace, tmp_path):
    (tmp_path / "events.csv").write_text("event,object_type,bytes,pooled\nallocate,a\033[2Jb,1,0\n")
    controller, terminal = pty.openpty()
    with started([leaktrace.command, "events", "--rows", "events.csv"], tmp_path, stdout=terminal) as process:
        assert process.wait() == 0
    os.close(terminal)
    shown = b""
    while b"allocate" not in shown or not shown.endswith(b"\n"):
        shown += os.read(controller, 4096)
    os.close(controller)
    assert b'allocate,"a?[2Jb",' in shown
