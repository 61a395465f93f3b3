"""leaktrace, run on its own command and unit tests: nothing is lost, and nothing is freed wrongly."""

import pytest

import harness

ENV = {"G_SLICE": "always-malloc", "CK_TIMEOUT_MULTIPLIER": "10"}
OUTPUTS = "o.txt,o.json,o.html,o.sarif,o.junit.xml,o.xml,o.pb.gz,o.folded,o.trace"
SUPPRESSIONS = "leak:absent\n{\n name\n Memcheck:Leak\n fun:calloc\n ...\n}\n"

# Each with the status that it ends with.
COMMANDS = [
    ("--help", 0),
    (f"run --output {OUTPUTS} --dir traces ./leaky", 23),
    ("run --baseline new.baseline --update-baseline ./leaky", 0),
    ("--leak-check=full --error-exitcode=7 --log-file=log ./leaky", 7),
    ("report --detail all --show all --gen-suppressions --unused-suppressions --suppressions s saved.trace", 23),
    (f"report --baseline data/version-1.baseline --output {OUTPUTS} data/version-1.trace", 23),
    (f"report --fail-on resources --gen-suppressions --baseline data/version-2.baseline --output {OUTPUTS} "
     "data/version-2.trace", 23),
    ("why data/version-2.trace", 0),
    ("--track-fds=all ./leaky", 0),
    ("baseline saved.trace", 0),
    ("tree --inverted --per-thread saved.trace", 0),
    ("why saved.trace", 0),
    ("diff saved.trace saved.trace", 0),
    ("events saved.csv", 0),
    ("run --depth 0 ./leaky", 125),
    ("run ./absent", 127),
    ("report s", 125),
    ("report --baseline s saved.trace", 125),
    ("report --suppressions data/version-1.baseline saved.trace", 125),
    ("events s", 125),
]


def assert_clean(result, name, status):
    assert (result.status, result.report["verdict"], result.report["errors"]) == (status, "pass", []), result.stderr
    assert result.total("definite") == result.total("indirect") == (0, 0)
    assert any(process["gated"] and process["state"] == "checked" for process in result.processes(name))


@pytest.mark.parametrize("arguments, status", COMMANDS)
def test_the_command(leaktrace, leaky, arguments, status):
    (leaktrace.directory / "s").write_text(SUPPRESSIONS)
    (leaktrace.directory / "data").symlink_to(harness.ROOT / "tests/data")
    leaktrace.tool("run", "--output", "saved.trace", "--events", "saved.csv", leaky)
    result = leaktrace.run(leaktrace.command, *arguments.split(), env=ENV)
    assert_clean(result, "leaktrace", status)


# The runtime's tests hold a second copy of its parts.
@pytest.mark.parametrize("unit", [unit for unit in harness.unit_tests() if not unit["name"].startswith("runtime")],
                         ids=lambda unit: unit["name"])
def test_the_unit_tests(leaktrace, unit):
    assert_clean(leaktrace.run(*unit["cmd"], env=ENV | unit["env"]), unit["cmd"][0].rsplit("/", 1)[1], 0)
