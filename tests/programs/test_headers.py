"""A mistake in a case's header is an error, and never an expectation that goes unchecked."""

import pytest

from programs import run


def read(tmp_path, header):
    (tmp_path / "case.c").write_text(f"// what: A case.\n{header}\nint main(void) {{}}\n")
    return run.directives(tmp_path / "case.c")


def test_a_header_is_read(tmp_path):
    header = "// expect: definite=1/8 reachable>=4 exit=-6\n// needs: root\n// skip: qemu: why\n// skip: guard: why"
    assert read(tmp_path, header) == {"what": ["A case."], "expect": ["definite=1/8 reachable>=4 exit=-6"],
                                      "needs": ["root"], "skip": ["qemu: why", "guard: why"]}


@pytest.mark.parametrize("header, complaint", [
    ("// expect: posible=1/8", "unknown `expect` key 'posible'"),
    ("// expect: definite>=8", "unknown `expect` key 'definite>'"),
    ("// expect: definite=8", "'definite=8' has a malformed value"),
    ("// expect: exit", "'exit' has a malformed value"),
    ("// expect: exit=1\n// expect: exit=2", "'exit' is expected twice"),
    ("// expects: exit=1", "unknown directive 'expects'"),
    ("// expect exit=1", "is not of the form"),
    ("//expect: exit=1", "is not of the form"),
    ("\n// stack: lose < main", "comes after the end of the header"),
    ("// skip: guards: why", "unknown `skip` tool 'guards'"),
    ("// skip: guard", "gives no reason"),
    ("// needs: rot", "unknown `needs` word 'rot'"),
])
def test_a_mistake_is_refused(tmp_path, header, complaint):
    with pytest.raises(run.HeaderError, match=f"case.c: .*{complaint}"):
        read(tmp_path, header)
