"""ARGUMENTS: secrets on a command line reach no trace and no report."""

import random
import struct

import pytest

import traces
from reporting import report
from service import SOURCE, live_files, serving

SECRET = "s3cr3t-Zq81xw"
LIMIT = 16 << 10

MASKED = [
    (["--password=a b;c", "next"], ["--password=***", "next"]),
    (["--token", "a b", "next"], ["--token", "***", "next"]),
    (["--apiKey", "x", "-Ddb.password=x", "--client-secret=x"], ["--apiKey", "***", "-Ddb.password=***",
                                                                 "--client-secret=***"]),
    (["API_KEY=x", "PGPASSWORD=x y", "STRIPE_KEY=x", "CC=gcc"], ["API_KEY=***", "PGPASSWORD=***", "STRIPE_KEY=***",
                                                                 "CC=gcc"]),
    (["--env=DB_PASS=a&b"], ["--env=DB_PASS=***"]),
    (["-H", "Authorization: Bearer x", "-H", "token:x"], ["-H", "Authorization: ***", "-H", "token:***"]),
    (["--header=X-Api-Key: x", "-HCookie: a=b; c=d"], ["--header=X-Api-Key: ***", "-HCookie: ***"]),
    (["-u", "me:x", "-ume:x", "--user=me:x", "--user", "x:"], ["-u", "***", "-u***", "--user=***", "--user", "***"]),
    (["curl", "-fsu", "me:x"], ["curl", "-fsu", "***"]),
    (["mysql", "-px", "-p", "db"], ["mysql", "-p***", "-p", "db"]),
    (["sshpass", "-p", "x", "ssh"], ["sshpass", "-p", "***", "ssh"]),
    (["https://me:x@host/a@b", "https://x@host"], ["https://***@host/a@b", "https://***@host"]),
    (["--db=postgres://me:x@y@host", "redis://:x/y@host"], ["--db=postgres://***@host", "redis://***@host"]),
    (["https://host/?a=1&access_token=x&key=y&b=2"], ["https://host/?a=1&access_token=***&key=***&b=2"]),
    (['{"user": "me", "password": "a\\"b", "n": 1}'], ['{"user": "me", "password": "***", "n": 1}']),
    (["-c", "API_KEY=x ./a --token 'a b' --fast; b --password=\"a b\" | c"],
     ["-c", "API_KEY=*** ./a --token *** --fast; b --password=*** | c"]),
    (["-ec", "curl -u me:x -H 'Authorization: Basic x' 'http://h/?sig=x' -o out"],
     ["-ec", "curl -u *** -H 'Authorization: ***' 'http://h/?sig=***' -o out"]),
    (["-c", "env 'TOKEN=a b' x --token \\\n y z"], ["-c", "env 'TOKEN=***' x --token \\\n *** z"]),
    (["-c", "ssh h 'a --token x' && b"], ["-c", "ssh h 'a --token ***' && b"]),
    (["-c", 'ssh h "a --token \\"x y\\" z"'], ["-c", 'ssh h "a --token *** z"']),
    (["-c", 'curl -d "{\\"token\\":\\"x y\\"}" h'], ["-c", 'curl -d "{\\"token\\":\\"***\\"}" h']),
    (["send Bearer x now"], ["send Bearer *** now"]),
]

ORDINARY = [
    "--tokenizer", "fast", "--max-tokens", "5", "--password-file", "p.txt", "--no-password", "host", "--key=2",
    "--gtest_filter=Auth.Token*:Password.*", "tests/test_auth.py::test_password", "test_token", "Token: parses numbers",
    "Password::check", "-u", "script.py", "--user", "1000:1000", "-p", "8080", "--bypass", "cache", "--author=me",
    "http://host:80/a@b?page=2", "--token", "--verbose", "PWD=/src", "", "größe",
]


@pytest.fixture
def idle(build):
    return build("int main(void) {}", name="idle")


def recorded(path):
    """The command line in a trace, read without the command, which would mask it again."""
    data = path.read_bytes()
    count, = struct.unpack_from("<I", data, 76)
    return [word.decode() for word in data[80:].split(b"\0")[3:3 + count]]


@pytest.fixture
def record(leaktrace, idle, tmp_path):
    """The arguments that the runtime puts in a trace, which the report must repeat."""

    def run(*words, **env):
        result = leaktrace.preload("./idle", *words, env={"LEAKTRACE_DIR": "kept"} | env)
        [trace] = (tmp_path / "kept").iterdir()
        command = recorded(trace)
        trace.unlink()
        assert result.report["processes"][0]["command"] == command and command[0] == "./idle"
        return command[1:]

    return run


@pytest.mark.parametrize("given, shown", MASKED, ids=range(len(MASKED)))
def test_announced_secrets_are_hidden(record, given, shown):
    assert record(*given) == shown


def test_ordinary_arguments_stay(record):
    assert record(*ORDINARY, TOKENIZERS_PARALLELISM="fast", TOKEN_FILE="p.txt", PWD="/src", USE_TOKEN="5") == ORDINARY


def test_values_of_secret_variables_are_hidden_wherever_they_are(record):
    assert record(f"a{SECRET}b{SECRET}", "two\nlines", "test", "test_parser", "plain", CI_JOB_TOKEN=SECRET,
                  DEPLOY_KEY="two\nlines", DB_PASSWORD="test", EDITOR="plain") \
        == ["a***b***", "***", "***", "test_parser", "plain"]


def test_a_password_that_is_the_programs_name_does_not_defeat_only(leaktrace, leaky, tmp_path):
    (tmp_path / "postgres").symlink_to(leaky)
    assert leaktrace.run("./postgres", options=["--only", "postgres"], env={"PGPASSWORD": "postgres"}).status == 23


def test_the_other_modes(record):
    assert record("--token", "x", LEAKTRACE_ARGUMENTS="none") == []
    assert record("--token", "x", LEAKTRACE_ARGUMENTS="all") == ["--token", "x"]


def test_no_output_of_a_run_has_the_secret(leaktrace, leaky, tmp_path):
    (tmp_path / "out").mkdir()
    outputs = ",".join(f"out/a.{ending}" for ending in "txt json html sarif junit.xml xml trace".split())
    result = leaktrace.tool("run", "--output", outputs, "--dir", "out", "--log-file=out/log", "sh", "-c",
                            './leaky 0 "X-Custom: $TOKEN"', env={"TOKEN": SECRET})
    assert result.status == 23 and "X-Custom: ***" in (tmp_path / "out/a.json").read_text()
    assert [path.name for path in (tmp_path / "out").iterdir() if SECRET.encode() in path.read_bytes()] == []


def test_the_live_file_and_snapshots_have_no_secret(leaktrace, build, tmp_path):
    server = build(SOURCE)
    with serving(leaktrace, server, "--token", SECRET) as service:
        with live_files(service.pid)[0].open("rb") as file:
            assert b"--token\0***\0" in file.read(1 << 16)
        assert leaktrace.tool("snapshot", "--arguments", "none", service.pid, "a.trace").status == 0
        assert recorded(tmp_path / "a.trace") == [str(server)]


@pytest.mark.parametrize("mode", ["masked", "all"])
@pytest.mark.parametrize("words", [["x" * 20000, "lost"], ["é" * 10000], ["a", "é" * 10000], ["abc"] * 5000,
                                   [""] * 17000], ids=range(5))
def test_a_command_line_that_is_cut_says_so(record, mode, words):
    *kept, mark = record(*words, LEAKTRACE_ARGUMENTS=mode)
    assert mark == "[truncated]" and "\0".join(words).startswith("\0".join(kept))
    assert LIMIT - 32 < len("\0".join(kept).encode()) < LIMIT


@pytest.mark.parametrize("form", ["{}", "https://me:{}@host"])
def test_the_limit_leaves_no_half_of_a_secret(record, form):
    for room in range(12, 48, 3):
        env = {"TOKEN": SECRET} if form == "{}" else {}
        assert SECRET[:2] not in "".join(record("x" * (LIMIT - room), form.format(SECRET), "x" * 100, **env))


def test_any_text_can_be_masked(leaktrace, idle):
    pieces = [*"'\"\\ =:@/?&;-\n", "token", "--token", "-u", "-c", "-p", "curl", "mysql", "://", "Bearer", "Cookie"]
    generator = random.Random(1)
    for _ in range(10):
        words = ["".join(generator.choices(pieces, k=generator.randrange(12))) for _ in range(400)]
        assert len(leaktrace.run(idle, *words).report["processes"][0]["command"]) == 401


def older_trace(path, *words):
    process = struct.pack("<iiQQQQIiII", 100, 1, 100, 100, 0, 0, 0, 0, 0, len(words))
    data = b"".join([b"\x89LEAKTR\n", struct.pack("<II", 1, 0),
                     traces.record(traces.PROCESS, process, "/project/app", "/project", "glibc", *words),
                     traces.record(traces.SUMMARY, bytes(22 * 8))])
    path.write_bytes(data + traces.record(traces.END, struct.pack("<Q", traces.checksum(data))))
    return path


@pytest.mark.parametrize("mode, shown", [("masked", ["app", "--token", "***", "***"]), ("none", ["app"]),
                                         ("all", ["app", "--token", "x", SECRET])])
def test_report_applies_the_option_to_older_traces_and_their_copies(leaktrace, tmp_path, mode, shown):
    older = older_trace(tmp_path / "older.trace", "app", "--token", "x", SECRET)
    result = report(leaktrace, older, "--arguments", mode, "--output", "copy.trace", env={"TOKEN": SECRET})
    assert result.report["processes"][0]["command"] == recorded(tmp_path / "copy.trace") == shown
    assert report(leaktrace, "copy.trace").status == 0


def test_an_older_trace_that_was_cut_loses_its_last_argument(leaktrace, tmp_path):
    last = "https://me:half"
    older = older_trace(tmp_path / "older.trace", "app", "x" * (LIMIT - len(last) - 6), last)
    assert report(leaktrace, older).report["processes"][0]["command"][2:] == ["[truncated]"]
