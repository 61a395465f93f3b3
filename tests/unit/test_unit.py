"""The unit tests that Meson knows, so that one run counts them with the rest."""

import os

import pytest

import harness


@pytest.mark.parametrize("unit", harness.unit_tests(), ids=lambda unit: unit["name"].replace(" ", "-"))
def test_unit(unit):
    env = {**os.environ, "CK_TIMEOUT_MULTIPLIER": "10", **unit["env"]}
    result = harness.execute(unit["cmd"], unit["workdir"] or harness.BUILD, env)
    if result.status == 77:
        pytest.skip(result.stdout + result.stderr)
    assert result.status == 0, result.stdout + result.stderr
