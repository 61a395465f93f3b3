"""Where attach cannot work, it says so."""

import os

import harness


def test_only_x86_64_looks_for_the_process(leaktrace):
    is_supported = os.uname().machine == "x86_64" and not harness.EMULATION
    result = leaktrace.tool("attach", str(2**31 - 1))
    assert result.status == 125
    assert ("there is no process" if is_supported else "works only on x86-64; start it with") in result.stderr
