"""Every case in this folder, in each way of running it. run.py describes the cases' headers."""

import pytest

import harness
from programs import run

TOOLS = ("run", "preload", "native", "jemalloc")
# runtime/test_guards.py runs verdicts/ and stacks/ with guards.
MORE_TOOLS = {"hosts": ("guard", "redzone", "libunwind", "live"), "verdicts": ("redzone",),
              "stacks": ("verify", "libunwind")}

CASES = [
    pytest.param(case, tool, id=f"{case.parent.name}/{case.stem}-{tool}",
                 marks=[] if run.applies(case, tool) else [pytest.mark.skip_line])
    for case in run.find_cases([run.FOLDER])
    for tool in TOOLS + MORE_TOOLS.get(case.parent.name, ())
]


@pytest.mark.parametrize("case, tool", CASES)
def test_case(case, tool, prefix):
    if unmet := run.unmet_needs(case):
        pytest.skip(f"it needs {unmet[0]}")
    # One of the ways runs the library as it is shipped, whose stack frames differ from those with assertions.
    assert run.check(case, tool, harness.staged_prefix() if tool == "preload" else prefix) == []
