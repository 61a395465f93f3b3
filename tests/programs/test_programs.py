"""Every case under programs/, in each way of running it. programs/run.py describes the cases' headers."""

import pytest

from programs import run

CASES = [
    pytest.param(case, tool, id=f"{case.parent.name}/{case.stem}-{tool}")
    for case in run.find_cases([run.FOLDER])
    for tool in ("run", "preload", "jemalloc")
    if run.applies(case, tool)
]


@pytest.mark.parametrize("case, tool", CASES)
def test_case(case, tool, prefix):
    if not run.can_run(case):
        pytest.skip(f"it needs {run.directives(case)['needs'][0]}")
    assert run.check(case, tool, prefix) == []
