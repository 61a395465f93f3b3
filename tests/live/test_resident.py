"""The parts of a running process's resident set, and who holds them."""

import json
import re
from pathlib import Path

import pytest

import harness
from service import answer, serving, snapshot

MIB = 1 << 20
HOARDER = harness.SUBJECTS / "hoarder.c"


@pytest.fixture
def hoarder(leaktrace, build):
    with serving(leaktrace, build(HOARDER)) as running:
        yield running


def checked(leaktrace, pid):
    result = leaktrace.tool("check", "--output", "check.json", pid)
    assert result.status == 0, result.stderr
    return json.loads((leaktrace.directory / "check.json").read_text())


def top(leaktrace, pid):
    return answer(leaktrace, "top", "--interval", "0.01", pid)


def by_function(rows, field="count"):
    return {each["stack"][0]["function"]: each[field] for each in rows if each["stack"]}


def in_mib(memory):
    return {part: round(size / MIB) for part, size in memory["parts"].items()}


@pytest.mark.parametrize("allocator", ["native", "builtin"])
def test_the_parts_add_up_to_the_kernels_figure(leaktrace, build, allocator):
    with serving(leaktrace, build(HOARDER), env={"LEAKTRACE_ALLOCATOR": allocator}) as service:
        # Blocks and mappings alternate, and the kernel joins them into one area.
        for command in ["block 2", "map 1"] * 4:
            service.send(command)
        memory = checked(leaktrace, service.pid)["memory"]
        resident = top(leaktrace, service.pid)["memory"]["resident_bytes"]
        assert f"{resident // 1024} kB" in Path(f"/proc/{service.pid}/smaps_rollup").read_text().splitlines()[1]
    assert sum(memory["parts"].values()) == memory["resident_bytes"]
    assert {"heap": 8, "mappings": 4, "allocator_free": 0, "stacks": 0, "other": 0}.items() <= in_mib(memory).items()
    assert memory["parts"]["files"] > 0 < memory["parts"]["leaktrace"]


def test_a_block_that_was_never_touched_is_not_resident(leaktrace, hoarder):
    hoarder.send("untouched 1")
    hoarder.send("fragment 1")
    report = checked(leaktrace, hoarder.pid)
    assert (in_mib(report["memory"])["heap"], in_mib(report["memory"])["allocator_free"]) == (1, 31)
    assert report["allocator"]["in_use_bytes"] // MIB == 257


def test_resources_have_their_stacks_and_are_no_findings(leaktrace, hoarder):
    for command in ("map 5", "unmap 2", "job 6", "join 2", "open 9", "close 2", "linger 3"):
        hoarder.send(command)
    report = checked(leaktrace, hoarder.pid)
    for memory in (report["memory"], top(leaktrace, hoarder.pid)["memory"]):
        [mappings] = memory["mappings"]
        assert (mappings["count"], mappings["bytes"], mappings["resident_bytes"]) == (3, 6 * MIB, 3 * MIB)
        assert by_function(memory["threads"]) == {"start_job": 4, "start_lingering": 3}
        assert by_function(memory["descriptors"]) == {"open_log": 7}
    assert report["resources"] == [] and set(report["resource_totals"].values()) == {None}
    hoarder.send("close 8")
    hoarder.send("release 3")
    harness.wait_until(lambda: by_function(top(leaktrace, hoarder.pid)["memory"]["threads"]) == {"start_job": 4})


def test_a_second_close_is_no_error_under_live_alone(leaktrace, build):
    program = build('#include <fcntl.h>\n#include <unistd.h>\n'
                    'int main(void) { int file = open("/dev/null", O_RDONLY); close(file); return !close(file); }')
    result = leaktrace.run(program, options=["--live"])
    assert (result.status, result.report["errors"], result.report["memory"]) == (0, [], None)


def test_a_forked_worker_has_what_it_inherited(leaktrace, hoarder):
    for command in ("block 6", "map 2", "open 3", "job 1"):
        hoarder.send(command)
    hoarder.fork()
    for memory in (checked(leaktrace, hoarder.pid)["memory"], top(leaktrace, hoarder.pid)["memory"]):
        assert {"heap": 6, "allocator_free": 0, "mappings": 2, "other": 0}.items() <= in_mib(memory).items()
        assert by_function(memory["mappings"] + memory["descriptors"] + memory["threads"]) == {"map_segment": 2,
                                                                                               "open_log": 3}


def test_the_blocks_that_pin_free_memory_are_named(leaktrace, hoarder):
    hoarder.send("session 100")
    hoarder.send("fragment 1")
    report = checked(leaktrace, hoarder.pid)
    [pin] = report["memory"]["pins"]
    assert harness.functions(pin["stack"])[:2] == ["pin_block", "fragment"] and pin["pinned_bytes"] // MIB == 30
    assert report["allocator"]["fragmentation"] > 0.9 and report["allocator"]["resident_bytes"] // MIB == 31
    assert re.search(r"30\.\d MiB free, pinned by 1\.1 MiB in [\d,]+ blocks from",
                     leaktrace.tool("snapshot", hoarder.pid).stderr)
    assert f"`leaktrace check {hoarder.pid}` names" in leaktrace.tool("top", "--interval", "0.01", hoarder.pid).stdout
    hoarder.send("trim 1")
    memory = checked(leaktrace, hoarder.pid)["memory"]
    assert sum(each["pinned_bytes"] for each in memory["pins"]) <= memory["parts"]["allocator_free"] < 12 * MIB


def test_blocks_pin_the_rest_of_their_pages_in_jemalloc(leaktrace, build):
    with serving(leaktrace, build(HOARDER, "-Wl,--no-as-needed", "-ljemalloc")) as service:
        service.send("thin 1")
        memory = checked(leaktrace, service.pid)["memory"]
    assert "thin_out" in harness.functions(memory["pins"][0]["stack"])
    assert in_mib(memory)["heap"] == 6 and memory["pins"][0]["pinned_bytes"] > 25 * MIB


def test_diff_shows_every_part(leaktrace, hoarder):
    older = snapshot(leaktrace, hoarder.pid)
    for command in ("map 8", "job 2", "open 3"):
        hoarder.send(command)
    newer = snapshot(leaktrace, hoarder.pid, "--no-stop")
    text = leaktrace.tool("diff", older, newer).stdout
    assert re.search(r"\n  mappings +8\.0 MiB +[\d.]+% +\+8\.0 MiB\n", text)
    for line in ("+8.0 MiB resident in +8 mappings from map_segment", "+2 threads from start_job",
                 "+3 descriptors from open_log"):
        assert line in text
    [change] = answer(leaktrace, "diff", older, newer)["memory"]["descriptors"]
    assert (change["blocks_before"], change["blocks_after"]) == (0, 3)
    assert leaktrace.tool("diff", "--max-growth", "1M", older, newer).status == 0
    assert leaktrace.tool("diff", "--max-growth", "1M", "--measure", "resident", older, newer).status == 23


def test_the_pages_show_the_parts(leaktrace, hoarder, tab, tmp_path):
    older = snapshot(leaktrace, hoarder.pid)
    for command in ("fragment 1", "map 2"):
        hoarder.send(command)
    leaktrace.tool("check", "--output", "check.html", hoarder.pid)
    leaktrace.tool("diff", "--output", "diff.html", older, snapshot(leaktrace, hoarder.pid))
    tab.open(tmp_path / "check.html")
    assert tab.texts("#memory tbody tr:nth-child(3) td")[:2] == ["mappings", "2.0 MiB"]
    assert "pin_block" in tab.texts("#memory .function") and "map_segment" in tab.texts("#in-use .origin")[0]
    assert tab.problems() == []
    tab.open(tmp_path / "diff.html")
    assert tab.texts("h1") == ["GROWTH"] and tab.texts("#grown .badge") == ["heap", "mapping"]
    assert tab.texts("#memory tbody tr:nth-child(3) td")[3] == "+2.0 MiB" and tab.problems() == []


def test_why_names_members_and_follows_inherited_blocks(leaktrace, hoarder):
    hoarder.fork()
    hoarder.send("session 50")
    trace = snapshot(leaktrace, hoarder.pid)
    why = answer(leaktrace, "why", trace)
    assert [root["name"].split(" (")[0] for root in why["roots"]] == ["global server"]
    assert [site["members"] for site in why["sites"]] == [["server->sessions.buckets[]->name"],
                                                          ["server->sessions.buckets[]"]]
    assert why["sites"][1]["paths"][0][1:3] == ["1 inherited block from server_new"] * 2
    assert why["blocks"] == 100 and "held in server->sessions.buckets[]\n" in leaktrace.tool("why", trace).stdout
    leaktrace.tool("report", "--show", "all,reachable", "--output", "report.json", trace)
    leaks = json.loads((leaktrace.directory / "report.json").read_text())["leaks"]
    assert [leak["blocks"] for leak in leaks] == [50, 50]


def test_top_follows_run_and_lists_the_processes(leaktrace, build):
    command = [leaktrace.command, "run", "--live", "sh", "-c", f"{build(HOARDER)}; true"]
    with serving(leaktrace, *command, env={"LD_PRELOAD": "", "LEAKTRACE_LIVE": ""}) as service:
        assert top(leaktrace, str(service.process.pid))["pid"] == int(service.pid)
        assert re.search(rf"^ *{service.pid} +\d+ +[\d.]+ MiB  hoarder$", leaktrace.tool("top").stdout, re.MULTILINE)
        listed = [process["pid"] for process in answer(leaktrace, "top")["processes"]]
        assert int(service.pid) in listed and service.process.pid not in listed
        service.finish()


def test_rows_that_read_the_same_are_one(leaktrace, build):
    program = build("""
        #include <stdio.h>
        #include <stdlib.h>
        #include <unistd.h>
        void *kept[2];
        __attribute__((noipa)) void add_entry(int at) { kept[at] = malloc(30000); }
        int main(void) {
            add_entry(0);
            add_entry(1);
            getchar();
            dprintf(1, "%d\\n", getpid());
            pause();
        }""")
    with serving(leaktrace, program) as service:
        text = leaktrace.tool("top", "--interval", "0.01", service.pid).stdout
        assert re.findall(r"([\d.]+ KiB) +(\d+) +- +add_entry", text) == [("58.6 KiB", "2")]
        assert by_function(top(leaktrace, service.pid)["contexts"])["add_entry"] == 2


SHUFFLES_MAPPINGS = """
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
enum { PAGES = 3000 };
char owners[PAGES], *base;
long page;
#define MAP(at, count) (mmap(base + at * page, count * page, PROT_NONE, flags, -1, 0) != MAP_FAILED)
const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
__attribute__((noipa)) int first(int at, int count) { return MAP(at, count) ? 1 : 0; }
__attribute__((noipa)) int second(int at, int count) { return MAP(at, count) ? 2 : 0; }
int main(void) {
    long sizes[3] = { 0 };
    page = getpagesize();
    base = (char *)0x2000000000;
    for (int step = 0; step < 60000; step++) {
        int count = 1 + rand() % (step % 10000 ? 6 : PAGES * 9 / 10), at = rand() % (PAGES - count);
        int owner = step % 3 == 1 ? first(at, count) : step % 3 == 2 ? second(at, count) : 0;
        if (step % 3 == 0)
            munmap(base + at * page, count * page);
        for (int i = 0; (owner || step % 3 == 0) && i < count; i++)
            owners[at + i] = owner;
    }
    for (int i = 0; i < PAGES; i++)
        sizes[owners[i]] += page;
    getchar();
    dprintf(1, "%d\\n%ld %ld\\n", getpid(), sizes[1], sizes[2]);
    pause();
}
"""


def test_mappings_stay_exact_while_they_are_split_and_replaced(leaktrace, build):
    with serving(leaktrace, build(SHUFFLES_MAPPINGS)) as service:
        sizes = dict(zip(["first", "second"], map(int, service.process.stdout.readline().split())))
        assert by_function(top(leaktrace, service.pid)["memory"]["mappings"], "bytes") == sizes
