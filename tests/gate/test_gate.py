"""Without the command, the runtime judges by itself. It must agree with the command, or else say "unchecked"."""

import shutil

import pytest

PROGRAM = """
    #include <leaktrace.h>
    #include <stdlib.h>
    #include <string.h>
    char *volatile sink, *volatile kept;
    #ifdef SUPPRESSES
    const char *__lsan_default_suppressions(void) { return "leak:main\\n"; }
    #endif
    int main(int count, char **arguments) {
        if (strchr(arguments[1], 'l'))
            sink = malloc(100), sink = malloc(100), sink = NULL;
        if (strchr(arguments[1], 'r'))
            kept = malloc(50);
        if (strchr(arguments[1], 'p'))
            kept = (char *)malloc(50) + 1;
        if (strchr(arguments[1], 'e'))
            sink = malloc(8), free(sink), free(sink);
        if (strchr(arguments[1], 'o'))
            leaktrace_handle_created("socket", 5, 0);
        if (strchr(arguments[1], 'f'))
            sink = malloc(16), sink[16] = 1;
        return strchr(arguments[1], 'c') ? (int)leaktrace_check() : 0;
    }
"""

# What the program does, the options, the command's status, and the runtime's own.
CASES = [
    ("-", {}, 0, 0),
    ("l", {}, 23, 23),
    ("l", {"EXIT_CODE": "9"}, 9, 9),
    ("l", {"FAIL_ON": "none"}, 0, 0),
    ("l", {"MAX_BYTES": "200"}, 0, 0),
    ("l", {"MAX_BYTES": "199"}, 23, 23),
    ("l", {"MAX_BYTES": "200", "MAX_BLOCKS": "1"}, 23, 23),
    ("p", {}, 0, 0),
    ("p", {"FAIL_ON": "possible"}, 23, 23),
    ("r", {"MAX_PEAK": "49"}, 23, 23),
    ("r", {"MAX_PEAK": "50"}, 0, 0),
    ("e", {}, 23, 23),
    ("e", {"FAIL_ON": "definite"}, 0, 0),
    ("o", {}, 0, 0),
    ("o", {"FAIL_ON": "objects"}, 23, 23),
    ("f", {"GUARD": "on"}, 23, 23),
    ("f", {"GUARD": "on", "FAIL_ON": "definite"}, 125, 125),
    ("lc", {"FAIL_ON": "none"}, 2, 2),
    ("r", {"FAIL_ON": "all"}, 23, 125),
    ("lr", {"FAIL_ON": "all"}, 23, 23),
    ("l", {"SKIP": "program"}, 0, 125),
    ("l", {"ONLY": "program"}, 23, 125),
    ("-", {"ONLY": "other"}, 0, 0),
]


@pytest.fixture
def statuses(leaktrace, tmp_path):
    """Runs a command under the installed library, and under a copy that has no command beside it."""
    (tmp_path / "alone").mkdir()
    libraries = leaktrace.library, shutil.copy(leaktrace.library, tmp_path / "alone")

    def run_both(*command, options=None):
        env = {f"LEAKTRACE_{name}": value for name, value in (options or {}).items()}
        return tuple(leaktrace.native(*command, env=env | {"LD_PRELOAD": library}).status for library in libraries)

    return run_both


@pytest.mark.parametrize("actions, options, with_command, alone", CASES)
def test_both_judge_alike(build, statuses, actions, options, with_command, alone):
    assert statuses(build(PROGRAM, "-O0"), actions, options=options) == (with_command, alone)


def test_the_runtime_does_not_fail_what_the_program_may_have_suppressed(build, statuses):
    program = build(PROGRAM, "-O0", "-DSUPPRESSES")
    assert statuses(program, "l") == (0, 125)
    assert statuses(program, "l", options={"MAX_PEAK": "1"}) == (23, 23)
