"""Who serves the blocks, and what redzones find. programs/heap has what the built-in heap promises."""

import pytest

import harness
from harness import functions

TUNES = """
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
int main(void) {
    char *early = strdup("kept");
    mallopt(M_PERTURB, 0x5a);
    volatile unsigned char *late = malloc(5000);
    int is_filled = late[4000] == (0x5a ^ 0xff);
    early = realloc(early, 100000);
    int is_kept = strcmp(early, "kept") == 0;
    free(early);
    free((void *)late);
    return is_kept ? is_filled : 9;
}
"""
WRITES_TO_FREED = """
#include <stdlib.h>
__attribute__((noipa)) char *make(size_t size) { char *volatile block = malloc(size); return block; }
__attribute__((noipa)) void drop(char *volatile block) { free(block); block = 0; }
int main(int argc, char **argv) {
    size_t size = atol(argv[1]);
    char *block = make(size);
    drop(block);
    block[9] = 0;
    for (long left = atol(argv[2]); left; left--)
        free(malloc(size));
}
"""
DELETES = """
#include <new>
int main(int argc, char **argv) {
    switch (*argv[1]) {
    case 's': operator delete(operator new(64), 8); break;
    case 'v': operator delete[](operator new[](50000), 50001); break;
    case 'n': operator delete(operator new(64, std::align_val_t(64))); break;
    case 'a': operator delete(operator new(64), 64, std::align_val_t(32)); break;
    }
}
"""


def allocator_of(result):
    return result.report["allocator"]["name"]


@pytest.mark.parametrize("options, env, name", [
    ([], {}, "builtin"),
    (["--allocator=auto"], {"MALLOC_PERTURB_": "0"}, "builtin"),
    (["--allocator=native"], {}, "glibc"),
    (["--live"], {}, "glibc"),
    ([], {"MALLOC_PERTURB_": "7"}, "glibc"),
    ([], {"MALLOC_ARENA_MAX": "2"}, "glibc"),
    ([], {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0"}, "glibc"),
    (["--allocator=builtin", "--live"], {"MALLOC_ARENA_MAX": "2"}, "builtin"),
])
def test_auto_is_builtin_where_stock_glibc_would_serve(leaktrace, leaky, options, env, name):
    result = leaktrace.run(leaky, options=options, env=env)
    assert (result.status, allocator_of(result)) == (23, name)


@pytest.mark.parametrize("choice, name", [("auto", "jemalloc"), ("builtin", "builtin")])
def test_a_program_that_brings_an_allocator(leaktrace, build, choice, name):
    source = "#include <jemalloc/jemalloc.h>\nint main(void) { dallocx(rallocx(malloc(9), 99, MALLOCX_ALIGN(64)), 0); }"
    result = leaktrace.run(build(source, "-fno-builtin", "-ljemalloc"), options=["--allocator", choice])
    assert (result.status, allocator_of(result)) == (0, name)


@pytest.mark.parametrize("choice, is_filled, name", [("auto", 1, "glibc"), ("builtin", 0, "builtin")])
def test_mallopt_hands_over_to_glibc(leaktrace, build, choice, is_filled, name):
    result = leaktrace.run(build(TUNES, "-fno-builtin"), options=["--allocator", choice])
    assert (result.status, result.report["verdict"], allocator_of(result)) == (is_filled, "pass", name)


@pytest.mark.parametrize("quarantine, least, most", [("0", 0, 1), ("8M", 8, 17)])
def test_quarantine_says_how_much_freed_memory_waits(leaktrace, build, quarantine, least, most):
    source = """#include <malloc.h>
        int main(void) {
            for (int i = 0; i < 100000; i++)
                free(malloc(1000));
            return mallinfo2().arena >> 20;
        }"""
    assert least <= leaktrace.run(build(source, "-fno-builtin"), options=["--quarantine", quarantine]).status < most


@pytest.mark.parametrize("allocator", ["auto", "native", "jemalloc"])
@pytest.mark.parametrize("action, amount, kind, offset, where", [
    ("past_end", 0, "overflow", 0, ["drop"]),
    ("past_end", 13, "overflow", 13, ["drop"]),
    ("past_end", 4096, "overflow", 4096, ["drop"]),
    ("past_end", 1 << 20, "overflow", 1 << 20, ["drop"]),
    ("past_end_and_resized", 13, "overflow", 14, ["past_end_and_resized"]),
    ("past_end_and_kept", 13, "overflow", 14, []),
    ("before_start", 32, "underflow", -3, ["drop"]),
    ("before_start", 1 << 20, "underflow", -3, ["drop"]),
])
def test_canaries_name_block_distance_and_place(leaktrace, build, allocator, action, amount, kind, offset, where):
    program = build(harness.SUBJECTS / "misuse.c", "-fno-builtin", "-Wl,-z,now")
    result = leaktrace.run(program, action, str(amount), options=["--guard=redzone", "--allocator", allocator])
    (error,) = result.report["errors"]
    assert (result.status, error["kind"]) == (23, kind)
    assert (error["block"]["size"], error["block"]["offset"]) == (amount, offset)
    assert functions(error["stack"])[:1] == where
    assert functions(error["block"]["allocated"])[0] == "make"


@pytest.mark.parametrize("size, later_frees", [(32, 0), (32, 200000), (5000, 2000), (1 << 20, 0), (1 << 20, 100)])
def test_a_write_to_a_freed_block_has_both_stacks(leaktrace, build, size, later_frees):
    program = build(WRITES_TO_FREED, "-fno-builtin")
    result = leaktrace.run(program, str(size), str(later_frees), options=["--guard=redzone"])
    (error,) = result.report["errors"]
    assert (result.status, error["kind"], error["count"]) == (23, "use-after-free", 1)
    assert error["message"] == f"a write at offset 9 of a freed block of {size:,} bytes, noticed later"
    assert [functions(error["block"][when])[0] for when in ("allocated", "freed")] == ["make", "drop"]


@pytest.mark.parametrize("way, message", [
    ("size", "operator delete with a size of 8 bytes, of a block of 64 bytes"),
    ("vector", "operator delete[] with a size of 50,001 bytes, of a block of 50,000 bytes"),
    ("none", "operator delete with no alignment, of a block of 64 bytes that was allocated with an alignment of 64"),
    ("align", "operator delete with an alignment of 32, of a block of 64 bytes that was allocated with no alignment"),
])
def test_a_delete_that_misdescribes_its_block(leaktrace, build, way, message):
    program = build(DELETES, "-O0", "-std=c++17", "-fsized-deallocation", suffix=".cpp")
    (error,) = leaktrace.run(program, way, options=["--guard=redzone"]).report["errors"]
    assert (error["kind"], error["message"]) == ("mismatched-free", message)
    assert leaktrace.run(program, way).status == 0


@pytest.mark.parametrize("options", [[], ["--allocator=native"], ["--guard=redzone"], ["--verify-stacks"]])
def test_stacks_stay_whole_however_many_there_are(leaktrace, build, options):
    def turns(stack):
        return int("".join({"left": "0", "right": "1"}.get(name, "") for name in functions(stack)[::-1]), 2)

    threads = 1 if "--verify-stacks" in options else 2
    program = build(harness.SUBJECTS / "many_stacks.c", "-fno-builtin")
    result = leaktrace.run(program, str(threads), options=options)
    early, late, twice = map(int, result.stdout.split())
    assert result.report["stacks"]["shortened"] == 0
    assert {turns(leak["stack"]): leak["bytes"] for leak in result.report["leaks"]} == {early: 111 * threads,
                                                                                        late: 222 * threads}
    (error,) = result.report["errors"]
    assert (error["kind"], turns(error["block"]["allocated"])) == ("double-free", twice)
