"""One rule for all outputs: no input is lost, no reader hangs the program, and no older report stays."""

import csv
import io
import os
import pty
import signal

import pytest

import harness
from reporting import assert_refused
from service import SOURCE, live_files, serving
from traces import Trace

BASELINE = "# leaktrace baseline, version 1\n"
HEADER = "time_ns,event,"
REPORTS = [f"out.{ending}" for ending in "txt json html sarif junit.xml xml trace".split()]
WAYS = pytest.mark.parametrize("way", ["run", "preload"])

CHURN = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
void *volatile sink;
int main(int argc, char **argv) {
    dprintf(2, "started\n");
    for (long left = atol(argv[1]); left; left--) free(sink = malloc(77));
    if (argc > 2) dprintf(1, "%s\n", argv[2]);
}"""


@pytest.fixture
def churn(build):
    """churn ROUNDS [TEXT]: allocates and frees, for ever if ROUNDS is -1, and then prints the text."""
    return build(CHURN, name="churn")


def checked(leaktrace, way, **options):
    """What goes before a command to check it with these options, by either way in."""
    variables = [f"LEAKTRACE_{name}={value}" for name, value in options.items()]
    return ["env", *variables, *([leaktrace.command, "run"] if way == "run" else [f"LD_PRELOAD={leaktrace.library}"])]


def in_shell(leaktrace, script, *words):
    return leaktrace.native("bash", "-c", script, "bash", *words)


def contents(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


@WAYS
@pytest.mark.parametrize("options, phrase", [
    ({"EVENTS": "clean"}, "the program"),
    ({"EVENTS": "%e"}, "the program"),
    ({"EVENTS": "notes.txt"}, "not an event log"),
    ({"EVENTS": "empty.txt", "BASELINE": "./empty.txt"}, "the baseline"),
    ({"EVENTS": "empty.txt", "SUPPRESSIONS": "empty.txt"}, "a suppression file"),
    ({"EVENTS": "new.json", "OUTPUT": "./new.json"}, "another output"),
    ({"EVENTS": "/dev/stdin"}, "not open for writing"),
    ({"OUTPUT": "link.txt"}, "the program"),
    ({"OUTPUT": "hard.json", "SUPPRESSIONS": "empty.txt"}, "a suppression file"),
    ({"OUTPUT": "known.txt", "BASELINE": "known.txt"}, "the baseline"),
    ({"OUTPUT": "known.txt"}, "a baseline"),
    ({"OUTPUT": "script.txt"}, "a script"),
    ({"OUTPUT": "dangling.txt,new.json"}, "another output"),
], ids=lambda value: "-".join(value.values()) if isinstance(value, dict) else "")
def test_no_output_replaces_an_input(leaktrace, clean, tmp_path, way, options, phrase):
    for name, text in {"notes.txt": "mine\n", "empty.txt": "", "known.txt": BASELINE, "script.txt": "#!/a"}.items():
        (tmp_path / name).write_text(text)
    (tmp_path / "link.txt").symlink_to("clean")
    (tmp_path / "dangling.txt").symlink_to("new.json")
    os.link(tmp_path / "empty.txt", tmp_path / "hard.json")
    before = contents(tmp_path)
    assert_refused(leaktrace.native(*checked(leaktrace, way, **options), "./clean"), f"which is {phrase}")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("words, phrase", [
    ("run --events ./clean input.txt", "a program"),
    ("run --log-file=clean ./clean", "the program"),
    ("run --xml=yes --xml-file=clean sh -c './clean 0'", "a program"),
    ("run --log-file=a --xml=yes --xml-file=a ./clean", "another output"),
    ("run --output input.txt ./clean input.txt", "an input of the program"),
    ("run --output input.txt ./clean <input.txt", "an input of the program"),
    ("run --baseline empty --update-baseline --suppressions empty ./clean", "a suppression file"),
    ("run --baseline new.txt --update-baseline --output new.txt ./clean", "the baseline"),
    ("report --output a.trace a.trace", "a trace that is being read"),
    ("report --output a.trace .", "a trace that is being read"),
    ("report --output a.trace - <a.trace", "a trace that is being read"),
])
def test_nor_does_one_that_only_the_command_writes(leaktrace, clean, tmp_path, words, phrase):
    (tmp_path / "input.txt").write_text("mine\n")
    (tmp_path / "empty").touch()
    Trace().save(tmp_path / "a.trace")
    before = contents(tmp_path)
    assert_refused(in_shell(leaktrace, f'"$1" {words}', leaktrace.command), f"which is {phrase}")
    assert contents(tmp_path) == before


def test_a_name_that_depends_on_the_process_is_checked_once_it_is_known(leaktrace, tmp_path):
    (tmp_path / "app.100.txt").write_text("leak:mine\n")
    result = leaktrace.tool("report", "--output", "%e.%p.txt", "--suppressions", "app.100.txt",
                            Trace().save(tmp_path / "a.trace"))
    assert_refused(result, "which is a suppression file")
    assert (tmp_path / "app.100.txt").read_text() == "leak:mine\n"


def test_a_childs_log_does_not_replace_the_child(leaktrace, clean):
    before = clean.read_bytes()
    result = leaktrace.tool("run", "--events", "%e", "sh", "-c", "./clean; :")
    assert (result.status, clean.read_bytes()) == (0, before) and "which is the program" in result.stderr


def test_a_snapshot_replaces_neither_the_program_nor_its_profile(leaktrace, build):
    server = build(SOURCE)
    with serving(leaktrace, server) as service:
        assert_refused(leaktrace.tool("snapshot", service.pid, server), "which is a program")
        assert_refused(leaktrace.tool("snapshot", service.pid, live_files(service.pid)[0]), "which is a live profile")
        assert [leaktrace.tool("snapshot", service.pid, "a.trace").status for _ in range(2)] == [0, 0]


@WAYS
def test_older_outputs_are_replaced_even_if_the_program_is_given_their_names(leaktrace, clean, tmp_path, way):
    (tmp_path / "events.csv").touch()
    for _ in range(2):
        command = checked(leaktrace, way, EVENTS="events.csv", OUTPUT=",".join(REPORTS * 2))
        assert leaktrace.native(*command, clean, "0", *REPORTS).status == 0
        assert (tmp_path / "events.csv").read_text().count(HEADER) == 1


def test_a_preloaded_process_does_not_start_the_command_to_check_its_outputs(leaktrace, build):
    program = build("#include <stdio.h>\n#include <sys/resource.h>\nint main(void) { struct rusage used;"
                    'getrusage(RUSAGE_CHILDREN, &used); printf("%ld", used.ru_minflt); }')
    assert leaktrace.preload(program, env={"LEAKTRACE_EVENTS": "events.csv"}).stdout == "0"


@WAYS
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1", "/dev/./fd//1", "/proc/thread-self/fd/1"])
@pytest.mark.parametrize("redirection", [">>", ">"])
def test_the_file_behind_a_descriptor_is_only_added_to(leaktrace, churn, tmp_path, way, name, redirection):
    result = in_shell(leaktrace, f'{{ echo before; "$@"; echo after; }} {redirection} log',
                      *checked(leaktrace, way, EVENTS=name), churn, "3", "output")
    lines = (tmp_path / "log").read_text().splitlines()
    assert (result.status, lines[0], lines[-1]) == (0, "before", "after") and lines[1].startswith(HEADER)
    assert "output" in lines and sum(",77," in line for line in lines) == 6


def test_a_report_is_added_to_another_processs_descriptor(leaktrace, clean, tmp_path):
    in_shell(leaktrace, 'exec 7>log; echo before >&7; "$1" run --log-file=/proc/$$/fd/7 ./clean 7>&-; :',
             leaktrace.command)
    assert (tmp_path / "log").read_text().startswith("before\n==")


def test_under_run_standard_output_means_the_commands(leaktrace, churn, tmp_path):
    result = leaktrace.tool("run", "--events", "/dev/stdout", "sh", "-c", "./churn 1 data >file; :")
    assert (tmp_path / "file").read_text() == "data\n"
    assert result.stdout.count(HEADER) == 1 and result.stdout.count(",77,") >= 2


def test_rows_do_not_go_to_a_file_that_took_the_descriptors_number(leaktrace, build, tmp_path):
    program = build('#include <stdio.h>\nint main(void) { freopen("data", "w", stdout); puts("data"); }')
    result = leaktrace.native(*checked(leaktrace, "preload", EVENTS="/dev/stdout"), program)
    assert (result.status, (tmp_path / "data").read_text()) == (0, "data\n")
    assert "is incomplete: the program closed or redirected it" in result.stderr


@WAYS
def test_a_reader_that_leaves_ends_the_log_and_not_the_program(leaktrace, churn, way):
    result = in_shell(leaktrace, 'set -o pipefail; "$@" | head -1', *checked(leaktrace, way, EVENTS="/dev/stdout"),
                      churn, "50000")
    assert result.status == 0 and result.stdout.startswith(HEADER) and "is incomplete: Broken pipe" in result.stderr


@pytest.fixture(params=["pipe", "fifo", "terminal"])
def stalled(request, tmp_path):
    """The name and the standard output for a log that is open but never read."""
    os.mkfifo(tmp_path / "fifo")
    ends = pty.openpty() if request.param == "terminal" else os.pipe()
    fifo = os.open(tmp_path / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    yield "fifo" if request.param == "fifo" else "/dev/stdout", ends[1]
    for descriptor in (*ends, fifo):
        os.close(descriptor)


@WAYS
def test_a_program_whose_reader_stalls_can_be_terminated(leaktrace, churn, tmp_path, way, stalled):
    name, output = stalled
    with harness.started([*checked(leaktrace, way, EVENTS=name), churn, "-1"], tmp_path, stdout=output) as process:
        assert process.stderr.readline() == "started\n"
        harness.wait_until(lambda: is_waiting(process.pid))
        process.terminate()
        assert process.wait(harness.TIME_LIMIT) == -signal.SIGTERM


def is_waiting(pid):
    """Whether the program, which is this process or its child, has blocked SIGTERM to write, or has given that up."""
    with open(f"/proc/{pid}/task/{pid}/children") as children:
        program = (children.read().split() or [pid])[0]
    with open(f"/proc/{program}/stat") as status:
        fields = status.read().split()
    return fields[2] == "S" or int(fields[13]) > 100


def test_a_reader_that_stalls_ends_the_log(leaktrace, churn, tmp_path):
    with harness.started([*checked(leaktrace, "run", EVENTS="/dev/stdout"), churn, "50000"], tmp_path) as process:
        assert process.wait(harness.TIME_LIMIT) == 0
        rows, messages = process.communicate()
    assert "is incomplete: its reader did not keep up" in messages
    assert {len(row) for row in csv.reader(io.StringIO(rows))} == {19}


def test_rows_wait_in_a_named_pipe_for_their_reader(leaktrace, churn, tmp_path):
    os.mkfifo(tmp_path / "fifo")
    result = leaktrace.tool("run", "--events", "fifo", "sh", "-c", "./churn 1; dd if=fifo bs=64K count=1")
    assert result.stdout.startswith(HEADER) and result.stdout.count(",77,") >= 2


def test_the_rows_of_processes_that_share_a_pipe_stay_whole(leaktrace, churn):
    result = leaktrace.tool("run", "--events", "/dev/stdout", "sh", "-c", "./churn 20000 & ./churn 20000; wait")
    rows = list(csv.reader(io.StringIO(result.stdout)))
    assert {len(row) for row in rows} == {19} and sum(row[4:7:2] == ["churn", "77"] for row in rows) == 80000


@pytest.fixture
def older(leaktrace, clean, tmp_path):
    """Leaves the reports of a run that passed, and gives a function that lists those that are still there."""
    assert leaktrace.tool("run", "--output", ",".join(REPORTS), "--log-file=out.log", clean).status == 0
    return lambda: sorted(path.name for path in tmp_path.glob("out.*"))


@pytest.mark.parametrize("words, status", [
    ("run --depth deep OUTPUTS ./clean", 125),
    ("run OUTPUTS --depth deep ./clean", 125),
    ("run --no-such-flag value OUTPUTS ./clean", 125),
    ("run OUTPUTS --output bad.ending ./clean", 125),
    ("run OUTPUTS --baseline missing ./clean", 125),
    ("run OUTPUTS --events missing/events.csv ./clean", 125),
    ("run OUTPUTS", 125),
    ("run OUTPUTS ./missing", 127),
    ("OUTPUTS --tool=helgrind ./clean", 125),
    ("run OUTPUTS sh -c 'rm -r \"$LEAKTRACE_RUN\"'", 125),
    ("run OUTPUTS sh -c 'rm -r \"$LEAKTRACE_RUN\"; kill -9 $$'", -9),
])
def test_a_refused_run_leaves_no_older_report(leaktrace, older, words, status):
    words = words.replace("OUTPUTS", f"--output {','.join(REPORTS)} --log-file=out.log")
    assert (in_shell(leaktrace, f'exec "$1" {words}', leaktrace.command).status, older()) == (status, [])


@WAYS
@pytest.mark.parametrize("option", [{"DEPTH": "deep"}, {"BASELINE": "missing"}, {"EVENTS": "clean"},
                                    {"DIR": "/dev/null/traces"}], ids=lambda option: next(iter(option)))
def test_nor_does_one_that_a_variable_spoils(leaktrace, older, way, option):
    result = leaktrace.native(*checked(leaktrace, way, **option, OUTPUT=",".join(REPORTS)), "./clean")
    assert (result.status, older()) == (125, ["out.log"])


@pytest.mark.parametrize("words", [["report", "missing.trace"], ["check", "2147483647"]])
def test_nor_do_the_other_commands(leaktrace, older, words):
    assert leaktrace.tool(*words, "--output", "out.json").status == 125 and "out.json" not in older()


@WAYS
def test_an_older_report_is_found_by_the_programs_name(leaktrace, clean, tmp_path, way):
    for depth, is_there in (("9", True), ("deep", False)):
        leaktrace.native(*checked(leaktrace, way, OUTPUT="%e.json", DEPTH=depth), clean)
        assert (tmp_path / "clean.json").exists() == is_there


@pytest.mark.parametrize("words", [
    "run --depth deep --output mine.json,mine.txt --log-file=clean ./clean",
    "run --depth deep --output out.txt --suppressions out.txt ./clean",
    "run --supressions known.txt --output known.txt ./clean",
    "run --no-such-flag ./clean --output out.json",
    "run --depth deep --log-file=/dev/stdout ./clean >>out.log",
    "report --depth deep --output out.trace out.trace",
    "report --output out.trace",
    "tree --output out.json out.trace",
    "run --output out.json --help",
])
def test_a_refused_run_removes_nothing_else(leaktrace, older, tmp_path, words):
    for name, text in {"mine.json": '{"verdict": "pass"}', "mine.txt": "mine\n", "known.txt": "leak:mine\n"}.items():
        (tmp_path / name).write_text(text)
    before = contents(tmp_path)
    in_shell(leaktrace, f'"$1" {words}', leaktrace.command)
    assert contents(tmp_path) == before


@pytest.mark.parametrize("argument", ["in.txt", "--input=in.txt"])
def test_an_argument_is_not_replaced_in_either_way_in(leaktrace, clean, tmp_path, argument):
    (tmp_path / "in.txt").write_text("precious")
    preloaded = {"LD_PRELOAD": leaktrace.library, "LEAKTRACE_OUTPUT": "in.txt"}
    assert leaktrace.tool("run", "--output", "in.txt", clean, argument).status == 125
    assert leaktrace.native(clean, argument, env=preloaded).status == 125
    assert (tmp_path / "in.txt").read_text() == "precious"


def test_a_log_that_standard_output_is_appended_to_is_added_to(leaktrace, clean, tmp_path):
    (tmp_path / "log.txt").write_text("earlier\n")
    assert leaktrace.native("sh", "-c", f"{leaktrace.command} run --output log.txt {clean} >>log.txt").status == 0
    assert (tmp_path / "log.txt").read_text().startswith("earlier\nok\nleaktrace: PASS")
