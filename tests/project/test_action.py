"""The GitHub action: the steps of action.yml run for real, with the runner's variables and its server mocked."""

import functools
import hashlib
import http.server
import json
import platform
import re
import tarfile
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml

import harness
from harness import ROOT

ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
FILE_NAME = f"leaktrace-1.2.3-linux-{platform.machine()}.tar.gz"


def evaluate(text, context):
    """Expands ${{ a }} and ${{ a || b }}."""
    return re.sub(r"\$\{\{ (.*?) \}\}",
                  lambda match: next(filter(None, map(context.get, match[1].split(" || "))), ""), text)


@pytest.fixture(scope="module")
def tarball(prefix, tmp_path_factory):
    """Laid out as the portable one, where a release of the repository someone/fork would have it."""
    path = tmp_path_factory.mktemp("server") / "someone/fork/releases/download/v1.2.3" / FILE_NAME
    path.parent.mkdir(parents=True)
    with tarfile.open(path, "w:gz", compresslevel=0) as archive:
        archive.add(prefix, FILE_NAME.removesuffix(".tar.gz"))
    return path


@pytest.fixture
def server(tarball):
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tarball.parents[5])
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as listener:
        threading.Thread(target=listener.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{listener.server_port}"
        listener.shutdown()


@pytest.fixture
def action(tmp_path, server):
    """Runs the action with the given inputs, as the runner would."""
    runner = tmp_path / "runner files"
    runner.mkdir()
    files = {name: runner / name for name in ("GITHUB_OUTPUT", "GITHUB_PATH", "GITHUB_STEP_SUMMARY")}
    variables = files | {"GITHUB_ACTIONS": "true", "GITHUB_ACTION_PATH": ROOT, "GITHUB_WORKSPACE": tmp_path,
                         "GITHUB_SERVER_URL": server, "RUNNER_TEMP": runner}

    def run(**inputs):
        context = {f"inputs.{name}": str(inputs.pop(name.replace("-", "_"), facts["default"]))
                   for name, facts in ACTION["inputs"].items()}
        context |= {"github.action_repository": "someone/fork", "github.repository": "user/project"}
        assert not inputs
        status, log = 0, ""
        files["GITHUB_PATH"].write_text("")
        for step in ACTION["runs"]["steps"]:
            if status or ("if" in step and not context[re.fullmatch(r"(\S+) != ''", step["if"])[1]]):
                continue
            assert "${{" not in step["run"], "an input would become shell code"
            files["GITHUB_OUTPUT"].write_text("")
            result = harness.execute(["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", step["run"]],
                                     tmp_path / evaluate(step.get("working-directory", "."), context),
                                     variables | {name: evaluate(text, context) for name, text in step["env"].items()},
                                     seconds=1200)
            status, log = result.status, log + result.stdout + result.stderr
            for line in files["GITHUB_OUTPUT"].read_text().splitlines():
                name, value = line.split("=", 1)
                context[f"steps.{step['id']}.outputs.{name}"] = value
        outputs = {name: evaluate(facts["value"], context) for name, facts in ACTION["outputs"].items()}
        return SimpleNamespace(status=status, log=log, outputs=outputs, path=files["GITHUB_PATH"].read_text())

    return run


def test_without_commands_it_only_installs(action, tarball, tmp_path):
    result = action(tarball=tarball)
    assert (result.status, result.outputs["verdict"]) == (0, "")
    assert result.path == result.outputs["prefix"] + "/bin\n"
    assert harness.execute(["env", "leaktrace", "--version"], tmp_path, {"PATH": result.path.strip() + ":/usr/bin"}
                           ).stdout.startswith("leaktrace ")


def test_a_leak_fails_the_step_and_leaves_its_reports(action, tarball, leaky):
    result = action(tarball=tarball, run="echo first\n./leaky | cat")
    assert (result.status, result.outputs["verdict"], result.outputs["exit-code"]) == (23, "fail", "23")
    assert "first\nok\n" in result.log and "::error " in result.log
    assert json.loads(Path(result.outputs["json"]).read_text())["totals"]["definite"]["bytes"] == 100
    for name in ("text", "sarif", "junit"):
        report = Path(result.outputs[name])
        assert "leaky.c" in report.read_text() and str(report.parent) == result.outputs["reports"]


@pytest.mark.parametrize("commands, options, status, verdict", [
    ("./clean", "", 0, "pass"),
    ("./clean 3 | cat\n./leaky", "", 3, "pass"),
    ("./leaky", "--exit-code 0", 0, "fail"),
    ("./leaky", "--max-bytes\n100", 0, "pass"),
    ("./clean", "--no-such-option", 125, "unchecked"),
    ("./clean", "--only 'clean", 125, "unchecked"),
    ("./leaky", "--quiet true", 125, "unchecked"),
    ("./leaky", "--help", 125, "unchecked"),
    ("./leaky", "--baseline known --update-baseline", 0, "pass"),
    ("true", "", 0, "pass"),
])
def test_status_and_verdict(action, tarball, leaky, clean, commands, options, status, verdict):
    result = action(tarball=tarball, run=commands, options=options)
    assert (result.status, result.outputs["exit-code"], result.outputs["verdict"]) == (status, str(status), verdict)


def test_options_are_words_and_not_shell_code(action, tarball, clean, tmp_path):
    (tmp_path / "inner").mkdir()
    result = action(tarball=tarball, run="../clean", working_directory="inner", options='--output "$(echo a) *.txt"')
    assert result.status == 0 and [path.name for path in tmp_path.glob("inner/*")] == ["$(echo a) *.txt"]


def test_a_release_comes_from_the_actions_own_repository(action, tarball, leaky):
    result = action(release="v1.2.3", sha256=hashlib.sha256(tarball.read_bytes()).hexdigest(), run="./leaky")
    assert (result.status, result.outputs["verdict"]) == (23, "fail")


@pytest.mark.parametrize("inputs, complaint", [
    ({"release": "v9.9"}, "cannot download http://127.0.0.1"),
    ({"release": "main"}, "'main' is not a release's tag"),
    ({"release": "v1.2.3", "sha256": "00"}, "has the checksum"),
    ({"release": "v1.2.3", "tarball": "file"}, "not both"),
    ({"tarball": "missing.tar.gz"}, "missing.tar.gz does not exist"),
    ({"tarball": ROOT / "LICENSE"}, "is not a portable tarball"),
    ({"sha256": "00"}, "needs 'tarball' or 'release'"),
])
def test_bad_inputs_are_named(action, inputs, complaint):
    result = action(run="true", **inputs)
    assert (result.status, result.path) == (1, "")
    assert re.search(f"^::error title=leaktrace::.*{re.escape(complaint)}", result.log, re.M), result.log


def test_the_recipe_of_the_docs_names_what_the_action_has():
    section = (ROOT / "docs/ci.md").read_text().split("\n## GitHub Actions\n")[1].split("\n## ")[0]
    recipe = re.search(r"```yaml\n(.*?)```", section, re.S)[1]
    step = next(step for step in yaml.safe_load(recipe)["steps"] if step["uses"].startswith("OWNER/leaktrace@"))
    assert set(step["with"]) <= set(ACTION["inputs"])
    assert set(re.findall(r"outputs\.([\w-]+)", recipe)) <= set(ACTION["outputs"])
    assert [name for name in [*ACTION["inputs"], *ACTION["outputs"]] if f"`{name}`" not in section] == []


@pytest.mark.thorough
def test_without_a_tarball_it_builds_its_own_checkout(action, leaky):
    result = action(run="./leaky")
    assert (result.status, result.outputs["verdict"]) == (23, "fail"), result.log
