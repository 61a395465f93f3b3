"""LSAN_OPTIONS and __lsan_default_options, POINTERS and THROUGH."""

import pytest

HIDDEN = """
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
static _Alignas(8) volatile char packed[16];
static volatile uintptr_t high, low;
static __thread void *volatile own;
__attribute__((noinline)) static void fill(void) {
    *(void *volatile *)(packed + 3) = malloc(10);
    high = (uintptr_t)malloc(20) | (uintptr_t)0x7ffc << 48;
    low = (uintptr_t)malloc(40) | 3;
    own = malloc(80);
}
int main(void) { fill(); }
"""


@pytest.fixture(params=["run", "preload"])
def check(request, leaktrace):
    return getattr(leaktrace, request.param)


@pytest.mark.parametrize(("env", "definite", "possible"), [
    ({}, 30, 40), ({"LEAKTRACE_POINTERS": "unaligned"}, 20, 40), ({"LEAKTRACE_POINTERS": "tagged"}, 10, 0),
    ({"LEAKTRACE_POINTERS": "Tagged, unaligned"}, 0, 0), ({"LSAN_OPTIONS": "use_unaligned=1"}, 20, 40),
    ({"LSAN_OPTIONS": "use_unaligned=1", "LEAKTRACE_POINTERS": "aligned"}, 30, 40),
    ({"LSAN_OPTIONS": "use_stacks=0:use_registers=0 use_tls=false"}, 110, 40)])
def test_what_keeps_a_block_alive(env, definite, possible, check, build):
    result = check(build(HIDDEN), env=env)
    assert (result.total("definite")[1], result.total("possible")[1]) == (definite, possible)


def test_a_mapping_goes_with_the_root_regions(leaktrace, build):
    program = build("#include <stdlib.h>\n#include <sys/mman.h>\n"
                    "__attribute__((weak)) void __lsan_register_root_region(const void *, size_t);\n"
                    "int main(void) {\n"
                    "    void *volatile *page = mmap(0, 4096, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);\n"
                    "    __lsan_register_root_region((void *)page, 4096);\n"
                    "    *page = malloc(70);\n}\n")
    options = "use_stacks=0:use_registers=0:use_root_regions="
    assert leaktrace.run(program, env={"LSAN_OPTIONS": options + "1"}).status == 0
    assert leaktrace.run(program, env={"LSAN_OPTIONS": options + "0"}).total("definite") == (1, 70)


def test_the_exit_code_is_taken_unless_leaktrace_has_one(check, leaky):
    assert check(leaky, env={"LSAN_OPTIONS": "verbosity=0,exitcode=7"}).status == 7
    assert check(leaky, env={"LSAN_OPTIONS": "exitcode=7", "LEAKTRACE_EXIT_CODE": "8"}).status == 8


def test_each_process_has_its_own_suppressions(leaktrace, leaky, tmp_path):
    (tmp_path / "a:b").write_bytes(b"\xef\xbb\xbf# known\r\nleak:main \r\n")
    result = leaktrace.run("sh", "-c", """LSAN_OPTIONS='suppressions="a:b"' ./leaky; ./leaky; true""")
    assert (result.total("suppressed"), result.total("definite")) == ((1, 100), (1, 100))
    assert result.report["suppressions"]["used"][0]["file"] == "a:b"


def test_a_check_that_is_turned_off_says_so(check, leaky):
    result = check(leaky, env={"LSAN_OPTIONS": "detect_leaks=0"})
    assert result.status == 0 and "options turned the leak check off" in result.stderr
    assert check(leaky, env={"LSAN_OPTIONS": "detect_leaks=0", "LEAKTRACE_FAIL_ON": "definite"}).status == 23


def test_what_cannot_be_honoured_gets_a_notice(check, clean):
    options = "report_objects=1:fast_unwind_on_malloc=0:exitcode=x:suppressions=missing:\033[2J"
    result = check(clean, env={"LSAN_OPTIONS": options})
    assert result.status == 0 and "\033" not in result.stderr
    assert "have no effect: report_objects exitcode " in result.stderr and "missing could not be read" in result.stderr


@pytest.mark.parametrize("under_run", [True, False])
def test_the_log_and_the_depth(under_run, leaktrace, build, tmp_path):
    program = build("#include <stdlib.h>\nvoid *volatile block;\n"
                    "__attribute__((noipa)) void inner(void) { block = malloc(1); block = 0; }\n"
                    "int main(void) { inner(); return 0; }\n")
    env = {"LSAN_OPTIONS": "log_path=log:malloc_context_size=1"}
    if under_run:
        leaktrace.tool("run", program, env=env)
    else:
        leaktrace.native(program, env=env | {"LD_PRELOAD": leaktrace.library})
    [log] = tmp_path.glob("log.*.txt")
    assert "inner" in log.read_text() and " main " not in log.read_text()


def test_through_gates_only_a_librarys_leaks(leaktrace, build):
    library = build("#include <stdlib.h>\nvoid *volatile block;\n"
                    "void work(int size) { if (size) block = malloc(size); block = 0; }\n",
                    "-shared", "-fPIC", name="libmine.so")
    host = build("#include <stdlib.h>\nvoid work(int);\nvoid *volatile own;\n"
                 "int main(int count, char **words) { own = malloc(500); own = 0; work(atoi(words[1])); return 0; }\n",
                 library, name="host")
    through = ["--through", "libmine*"]
    assert leaktrace.run(host, "0", options=through).status == 0
    result = leaktrace.run(host, "9", options=through)
    assert (result.status, result.total("definite"), result.total("suppressed")) == (23, (1, 9), (1, 500))
    assert leaktrace.preload(host, "0", env={"LEAKTRACE_THROUGH": "*/libmine.so"}).status == 0
    result = leaktrace.run(host, "9", options=["--through", "libother*"])
    assert result.status == 125 and "matches nothing that a gated process has loaded" in result.stderr
