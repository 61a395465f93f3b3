"""The suite's own rules: a skip must be on the list, and what is left out is counted."""

import sys

import pytest

import harness


@pytest.fixture
def run_pytest(tmp_path):
    def run(source, *options, name="test_sample.py"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"import pytest\n{source}\n")
        (tmp_path / "pytest.ini").touch()
        return harness.execute([sys.executable, "-B", "-m", "pytest", "-q", "-p", "tally", *options], tmp_path,
                               {"PYTHONPATH": ":".join([str(harness.ROOT / "tests"), *sys.path])})

    return run


@pytest.mark.parametrize("source", [
    "def test(): pytest.skip('why')",
    "@pytest.mark.skipif(True, reason='why')\ndef test(): pass",
    "@pytest.mark.xfail(reason='why')\ndef test(): assert False",
    "pytest.skip('why', allow_module_level=True)",
], ids=["call", "marker", "xfail", "module"])
def test_a_skip_that_is_not_listed_fails(run_pytest, source):
    result = run_pytest(source)
    assert result.status in (1, 2)
    assert "skipped (why), which tests/allowed_skips.py does not allow" in result.stdout


@pytest.mark.parametrize("name, status", [("tests/run/test_scenarios.py", 0), ("tests/run/test_other.py", 1)])
def test_an_entry_holds_only_for_its_own_tests(run_pytest, name, status):
    source = "def test_valgrind_agrees(): pytest.skip('the JVM crashes under Valgrind on this program')"
    assert run_pytest(source, name=name).status == status


@pytest.mark.parametrize("options, lines", [
    ([], "left out: 1 by the `// skip:` lines of cases, 1 that need --thorough\n1 passed"),
    (["--numprocesses", "2"], "left out: 1 by the `// skip:` lines of cases, 1 that need --thorough\n1 passed"),
    (["--thorough"], "left out: 1 by the `// skip:` lines of cases\n2 passed"),
], ids=["serial", "parallel", "thorough"])
def test_what_is_left_out_is_counted(run_pytest, options, lines):
    source = "def test_a(): pass\n@pytest.mark.thorough\ndef test_b(): pass\n@pytest.mark.skip_line\ndef test_c(): pass"
    assert lines in run_pytest(source, *options).stdout
