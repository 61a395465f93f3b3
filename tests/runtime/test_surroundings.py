"""leaktrace beside debuggers and other preloads, and in processes that are short of something."""

import shutil
import sysconfig
from pathlib import Path

import pytest

import harness

LIBRARIES = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "")
ALLOCATORS = ["libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libmimalloc.so"]
PRELOADS = [*ALLOCATORS, "faketime/libfaketime.so.1", "libfakeroot/libfakeroot-sysv.so"]
WAYS = ["run", "preload"]


def assert_leak(result, stdout="ok\n"):
    assert (result.status, result.stdout, result.total("definite")) == (23, stdout, (1, 100)), result.stderr
    assert harness.functions(result.report["leaks"][0]["stack"])[:2] == ["lose_block", "main"]


def assert_not_green(result):
    """The program did its work, and leaktrace either found the leak or said that it could not check."""
    assert result.stdout == "ok\n"
    assert result.status in (23, 125) and "leaktrace" in result.stderr, result.stderr


@pytest.mark.parametrize("other", PRELOADS)
def test_another_preload_after_ours(leaktrace, leaky, other):
    assert_leak(leaktrace.preload(leaky, env={"LD_PRELOAD": f"{leaktrace.library} {LIBRARIES / other}"}))
    assert_leak(leaktrace.run(leaky, env={"LD_PRELOAD": LIBRARIES / other}))


@pytest.mark.parametrize("other", PRELOADS)
def test_another_preload_before_ours(leaktrace, leaky, other):
    result = leaktrace.preload(leaky, env={"LD_PRELOAD": f"{LIBRARIES / other} {leaktrace.library}"})
    if other in ALLOCATORS:
        assert result.status == 125 and "LD_PRELOAD" in result.stderr
    else:
        assert_leak(result)


@pytest.mark.parametrize("other", ALLOCATORS)
def test_a_child_that_preloads_an_allocator(leaktrace, leaky, other):
    assert_leak(leaktrace.run("sh", "-c", f"LD_PRELOAD={other}:$LD_PRELOAD ./leaky"))


@pytest.mark.parametrize("wrapper, probe, answer", [
    (["faketime", "2001-02-03"], "date +%F", "2001-02-03"),
    (["fakeroot"], "touch file; chown 12 file; stat -c %u file", "12"),
])
def test_wrappers_work_inside_and_outside_a_run(leaktrace, leaky, wrapper, probe, answer):
    script = ["sh", "-c", f"{probe}; ./leaky"]
    assert_leak(leaktrace.run(*wrapper, *script), f"{answer}\nok\n")
    outside = leaktrace.native(*wrapper, leaktrace.command, "run", *script)
    assert (outside.status, outside.stdout) == (23, f"{answer}\nok\n"), outside.stderr


@pytest.fixture
def threaded(build):
    """Leaks, and ends while another thread waits, so that the check has to stop it."""
    return build(harness.ROOT / "tests/programs/hosts/thread-blocks-signals.c")


@pytest.mark.parametrize("debugger", [["strace", "-f", "-o", "/dev/null"], ["gdb", "-batch", "-ex", "run", "--args"]],
                         ids=["strace", "gdb"])
def test_under_a_debugger(leaktrace, threaded, debugger):
    if "ok" not in leaktrace.native(*debugger, threaded).stdout.split():
        pytest.skip("ptrace is not allowed here")
    preloaded = leaktrace.native(*debugger, "env", f"LD_PRELOAD={leaktrace.library}", threaded)
    assert "ok" in preloaded.stdout.split() and "lose_block" in preloaded.stderr, preloaded.stdout
    assert leaktrace.run(*debugger, threaded).total("definite") == (1, 100)


def test_without_proc(leaktrace, threaded, unshared):
    hidden = [*unshared, "sh", "-c", 'mount -t tmpfs none /proc && exec "$@"', "sh"]
    for command in ([leaktrace.command, "run"], ["env", f"LD_PRELOAD={leaktrace.library}"]):
        result = leaktrace.native(*hidden, *command, threaded)
        assert (result.status, result.stdout) == (23, "ok\n") and "lose_block" in result.stderr, result.stderr


@pytest.mark.parametrize("way", WAYS)
def test_with_every_descriptor_in_use(leaktrace, mishap, way):
    assert_leak(getattr(leaktrace, way)(mishap, "use-up-descriptors"))


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("shortage", ["forbid-files", "forbid-memory"])
def test_with_no_room_for_the_result(leaktrace, mishap, way, shortage):
    assert_not_green(getattr(leaktrace, way)(mishap, shortage))


def test_a_child_with_no_room_for_the_result_keeps_its_status(leaktrace, mishap):
    result = leaktrace.run("sh", "-c", "./mishap forbid-files; echo $?")
    assert (result.status, result.stdout) == (125, "ok\n0\n")


@pytest.mark.parametrize("processes", [1, 100])
def test_on_a_full_disk(leaktrace, clean, unshared, processes):
    fill = f"cat /dev/zero >/dev/shm/filler 2>&-; for i in $(seq {processes}); do ./clean || echo failed; done; :"
    small = [*unshared, "sh", "-c", 'mount -t tmpfs -o size=4m none /dev/shm && exec "$@"', "sh"]
    result = leaktrace.native(*small, leaktrace.command, "run", "sh", "-c", fill, env={"TMPDIR": "/dev/shm"})
    assert (result.status, result.stdout) == (125, "ok\n" * processes)
    assert "No space left" in result.stderr


def test_the_library_alone_still_fails_the_gate(leaktrace, leaky, tmp_path):
    (tmp_path / "alone").mkdir()
    result = leaktrace.native(leaky, env={"LD_PRELOAD": shutil.copy(leaktrace.library, tmp_path / "alone")})
    assert result.status == 23 and "leaky+0x" in result.stderr


def test_the_report_survives_a_loop_that_closes_every_descriptor(leaktrace, build):
    result = leaktrace.preload(build(harness.SUBJECTS / "closes_every_number.c"))
    assert result.status == 23 and "100 bytes" in result.stderr


def test_an_allocator_in_a_library_of_the_programs_leaves_its_data_a_root(leaktrace, build):
    build("""
        #include <stdlib.h>
        void *volatile kept, *volatile sink;
        void work(void) { kept = malloc(10), sink = malloc(100), sink = NULL; }
        """, "-shared", "-fPIC", "-l:libjemalloc_pic.a", "-lm", name="libown.so")
    result = leaktrace.run(build("void work(void); int main(void) { work(); }", "-L.", "-lown", "-Wl,-rpath,$ORIGIN"))
    assert result.total("definite") == (1, 100)


def test_an_allocator_that_comes_by_dlopen_is_mentioned(leaktrace, build):
    result = leaktrace.run(build("""
        #include <dlfcn.h>
        int main(void) { return !dlopen("libmimalloc.so", RTLD_NOW); }"""))
    assert result.status == 0 and "allocator that was loaded late" in " ".join(result.report["notices"])


def test_guards_do_not_disturb_mimallocs_own_functions(leaktrace, build):
    result = leaktrace.run(build("""
        #include <mimalloc.h>
        #include <stdlib.h>
        void *volatile sink;
        int main(void) {
            char *block = malloc(100);
            block[0] = 7;
            if (mi_usable_size(block) != 100 || mi_expand(block, 50) != block || *(block = mi_realloc(block, 900)) != 7)
                return 1;
            mi_free(block);
            mi_free(malloc(8));
            mi_heap_t *heap = mi_heap_new(), *former = mi_heap_set_default(heap);
            sink = malloc(100), sink = NULL;
            mi_heap_set_default(former);
            mi_heap_destroy(heap);
        }""", "-lmimalloc"), options=["--guard", "on"])
    assert (result.status, result.report["errors"]) == (0, [])
