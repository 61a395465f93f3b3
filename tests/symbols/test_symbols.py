"""From addresses to names: inlined frames, debug files, stripped and changed binaries."""

import ctypes.util
import os
import shutil
import subprocess

import pytest

from harness import functions
from reporting import report

PROGRAM = """#include <stdlib.h>
#include <string.h>
void *volatile sink;
static inline __attribute__((always_inline)) void copy(const char *text) { sink = strdup(text); }
__attribute__((noinline)) void exported(void) { sink = 0; }
static __attribute__((noinline)) void hidden(const char *text) { copy(text); exported(); sink = 0; }
int main(int count, char **words) { hidden(words[0]); return 0; }
"""
NAMES = ["strdup", "copy", "hidden", "main"]


def only_stack(result):
    (leak,) = result.report["leaks"]
    return leak["stack"]


def binutil(*command):
    subprocess.run([str(word) for word in command], check=True)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", []), ("gcc", ["-gdwarf-4"]), ("gcc", ["-no-pie"]), ("gcc", ["-gz"]), ("gcc", ["-flto"]),
    ("gcc", ["-Wl,--build-id=none"]), ("clang", []),
])
def test_inlined_frames_lines_and_public_names(leaktrace, build, compiler, flags):
    result = leaktrace.run(build(PROGRAM, *flags, compiler=compiler))
    stack = only_stack(result)
    assert functions(stack) == NAMES
    assert [(frame["line"], frame["language"]) for frame in stack[1:]] == [(4, "c"), (6, "c"), (7, "c")]
    assert all(os.path.isfile(frame["file"]) for frame in stack[1:])
    assert "  > copy " in result.stderr and "4 | static inline" in result.stderr


def test_split_dwarf(leaktrace, tmp_path):
    (tmp_path / "split.c").write_text(PROGRAM)
    assert leaktrace.native("cc", "-O2", "-g", "-gsplit-dwarf", "split.c", "-o", "split").status == 0
    stack = only_stack(leaktrace.run("./split"))
    assert (functions(stack), [frame["line"] for frame in stack[1:]]) == (NAMES, [4, 6, 7])


def test_stripped_function_never_gets_a_neighbours_name(leaktrace, build):
    result = leaktrace.run(build(PROGRAM, "-s", "-rdynamic"))
    stack = only_stack(result)
    assert functions(stack) == ["strdup", "", "main"]
    assert f"program+{stack[1]['offset']:#x}" in result.stderr


def test_debug_link(leaktrace, build, tmp_path):
    program = build(PROGRAM)
    binutil("objcopy", "--only-keep-debug", program, tmp_path / "program.debug")
    binutil("objcopy", "--strip-all", f"--add-gnu-debuglink={tmp_path}/program.debug", program)
    assert functions(only_stack(leaktrace.run(program))) == NAMES


def test_debug_file_by_build_id_serves_a_stripped_or_missing_binary(leaktrace, build, tmp_path):
    program = build(PROGRAM, "-Wl,--build-id=0xabcdef0123456789")
    (tmp_path / "debug/.build-id/ab").mkdir(parents=True)
    binutil("objcopy", "--only-keep-debug", program, tmp_path / "debug/.build-id/ab/cdef0123456789.debug")
    binutil("strip", program)
    assert functions(only_stack(leaktrace.run(program, options=["--debug-dirs", "debug", "-o", "a.trace"]))) == NAMES
    program.unlink()
    assert functions(only_stack(report(leaktrace, "a.trace", "--debug-dirs", "debug"))) == NAMES
    assert "program cannot be read" in report(leaktrace, "a.trace").stderr


@pytest.mark.parametrize("flags", [["-Wl,--build-id"], ["-Wl,--build-id=none"]])
def test_changed_binary_is_named_and_not_misread(leaktrace, build, flags):
    leaktrace.run(build(PROGRAM, *flags), options=["--output", "a.trace"])
    program = build(PROGRAM.replace("hidden", "renamed"), *flags)
    result = report(leaktrace, "a.trace")
    assert (result.status, functions(only_stack(result))) == (23, ["strdup", "", ""])
    assert f"{program} has changed since the run" in result.stderr


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_tail_calls_through_a_shared_library_are_recovered(leaktrace, build, compiler):
    library = build("#include <stdlib.h>\nvoid *make(int size) { return malloc(size); }", "-shared", "-fPIC",
                    name="libmake.so", compiler=compiler)
    program = build("""void *make(int), *volatile sink;
        __attribute__((noinline)) void *wrap(int size) { return make(size + 1); }
        int main(int count, char **words) { sink = wrap(count); sink = 0; }""", library, compiler=compiler)
    stack = only_stack(leaktrace.run(program))
    assert [(frame["function"], frame.get("tail_call")) for frame in stack] == [
        ("make", True), ("wrap", True), ("main", None)]


def test_thread_stack_ends_at_its_start_routine(leaktrace, build):
    program = build("""#include <pthread.h>
        #include <stdlib.h>
        void *volatile sink;
        void *serve(void *unused) { sink = malloc(9); return sink = 0; }
        int main(void) { pthread_t threads[3];
            for (int i = 0; i < 3; i++) pthread_create(&threads[i], 0, serve, 0);
            for (int i = 0; i < 3; i++) pthread_join(threads[i], 0); }""")
    result = leaktrace.run(program, options=["--show", "definite"])
    assert (functions(only_stack(result)), result.report["leaks"][0]["blocks"]) == (["serve"], 3)


def test_function_without_unwind_information_is_not_taken_for_start_up_code(leaktrace, build):
    program = build("""#include <stdio.h>
        char *text;
        int main(void) { asprintf(&text, "%d", 7); text = 0; }""", "-fno-asynchronous-unwind-tables")
    assert "main" in functions(only_stack(leaktrace.run(program)))


@pytest.mark.skipif(not shutil.which("rustc"), reason="needs rustc")
def test_rust_names(leaktrace, tmp_path):
    (tmp_path / "leaky.rs").write_text("fn lose() { std::mem::forget(vec![1u8; 77]); }\nfn main() { lose(); }\n")
    binutil("rustc", "-g", tmp_path / "leaky.rs", "-o", tmp_path / "leaky")
    stack = only_stack(leaktrace.run("./leaky", options=["--show", "definite"]))
    assert ("leaky::lose", 1, "rust") in [(frame["function"], frame["line"], frame["language"]) for frame in stack]


def test_two_errors_on_one_line_keep_their_details(leaktrace, build):
    program = build("""#include <stdlib.h>
        int main(void) { int local; char *block = malloc(9); free(&local); free(block + 2); free(block); }""", "-O0")
    errors = leaktrace.run(program).report["errors"]
    assert sorted(error["block"]["offset"] if error["block"] else -1 for error in errors) == [-1, 2]


def test_reserves_of_the_c_library_do_not_fail_the_gate(leaktrace, build):
    hello = '#include <cstdio>\n#include <iostream>\nint main() { std::cout << "hello"; %s }'
    assert leaktrace.run(build(hello % "", suffix=".cpp"), options=["--fail-on", "all"]).status == 0
    unclosed = build(hello % 'fopen("/dev/null", "r");', suffix=".cpp")
    assert leaktrace.run(unclosed, options=["--fail-on", "all"]).status == 23


def test_the_command_itself_does_not_leak(leaktrace, build):
    leaktrace.run(build(PROGRAM), options=["--output", "a.trace"])
    inner = [leaktrace.command, "report", "a.trace", "--exit-code=0", "--output=a.json,a.sarif,a.junit.xml,a.xml"]
    result = leaktrace.run(*inner, env={"G_SLICE": "always-malloc"})
    assert (result.status, result.total("definite")) == (0, (0, 0))


@pytest.mark.skipif(not ctypes.util.find_library("debuginfod"), reason="needs libdebuginfod")
def test_debuginfod_is_asked_only_when_it_is_set_up(leaktrace, build, tmp_path):
    program = build(PROGRAM, "-Wl,--build-id=0x0123456789abcdef")
    leaktrace.run(program, options=["--output", "a.trace"])
    served = tmp_path / "server/buildid/0123456789abcdef"
    served.mkdir(parents=True)
    program.rename(served / "executable")
    env = {"DEBUGINFOD_URLS": f"file://{tmp_path}/server", "DEBUGINFOD_CACHE_PATH": tmp_path / "cache"}
    assert functions(only_stack(report(leaktrace, "a.trace"))) == ["strdup", "", ""]
    assert functions(only_stack(report(leaktrace, "a.trace", env=env))) == NAMES


def test_names_outside_ascii_keep_the_columns_straight(leaktrace, build):
    program = build("""
        #include <stdlib.h>
        void *größe(void) { return malloc(1); }
        void *確保(void) { return größe(); }
        int main(void) { return !確保(); }
    """, "-O0")
    rows = [line.split("/")[0] for line in leaktrace.run(program).stderr.splitlines() if "program.c:" in line]
    assert [row[:row.rindex(" ")] for row in rows] == ["  > größe ", "    確保  ", "    main  "]
