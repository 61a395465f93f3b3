"""What depends on the release of glibc. scripts/test-glibcs runs these, and the cases, against several."""

import re
import shutil
import subprocess

import pytest

import harness


def readelf(option, path):
    return subprocess.check_output(["readelf", "--wide", option, path], text=True)


@pytest.fixture
def library():
    return harness.Leaktrace(harness.staged_prefix(), harness.BUILD).library


def test_the_programs_run_on_the_release_that_was_asked_for(leaktrace, build):
    program = build("""
        #include <gnu/libc-version.h>
        #include <stdio.h>
        int main(void) { return puts(gnu_get_libc_version()) < 0; }""")
    assert tuple(map(int, leaktrace.run(program).stdout.split(".")[:2])) == harness.GLIBC


def test_the_library_needs_nothing_newer_than_the_oldest_glibc(library):
    versions = re.findall(r"Name: GLIBC_([\d.]+)", readelf("--version-info", library))
    assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 28)
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", readelf("--dynamic", library))
    assert [name for name in needed if not name.startswith("ld-linux")] == ["libc.so.6"]


def test_the_library_is_marked_for_branch_protection(library):
    assert re.findall(r"feature: (.*)", readelf("--notes", library)) in (["IBT"], ["BTI"])


@pytest.mark.parametrize("options", [[], ["--live"]])
def test_each_kind_of_resource_has_its_stack(leaktrace, forgotten, options):
    result = leaktrace.run(forgotten, options=["--fail-on", "resources", *options])
    assert [harness.functions(each["stack"]) for each in result.report["resources"]] == [
        [f"forget_{kind}", "main"] for kind in ("descriptor", "stream", "mapping", "thread", "child")]


def test_a_thread_that_a_plugin_forgets_has_its_stack(leaktrace, build):
    build("""
        #define _GNU_SOURCE
        #include <dirent.h>
        #include <pthread.h>
        #include <stdlib.h>
        #include <unistd.h>
        static void *work(void *unused) { return NULL; }
        static int count_threads(void) { struct dirent **names; int count = scandir("/proc/self/task", &names, 0, 0);
            for (int i = 0; i < count; i++) free(names[i]); free(names); return count - 2; }
        void forget(void) { pthread_t thread; pthread_create(&thread, NULL, work, NULL);
            while (count_threads() > 1) usleep(1000); }""", "-shared", "-fPIC", name="plugin.so")
    program = build("""
        #include <dlfcn.h>
        int main(void) { ((void (*)(void))dlsym(dlopen("./plugin.so", RTLD_NOW), "forget"))(); return 0; }""")
    result = leaktrace.run(program, options=["--fail-on", "threads"])
    assert [harness.functions(each["stack"]) for each in result.report["resources"]] == [["forget", "main"]]


def test_a_library_that_does_not_describe_its_threads_gives_no_verdict(leaktrace, build, tmp_path):
    if harness.GLIBC >= (2, 34):
        pytest.skip("only a glibc before 2.34 keeps its threads in libpthread")
    program = build(harness.SUBJECTS / "leaky.c", "-Wl,--no-as-needed,-l:libpthread.so.0")
    loaded = leaktrace.native(program, env={"LD_TRACE_LOADED_OBJECTS": "1"}).stdout
    stripped = shutil.copy(re.search(r"libpthread\S* => (\S+)", loaded)[1], tmp_path)
    subprocess.run(["strip", stripped], check=True)
    result = leaktrace.preload(program, env={"LD_PRELOAD": f"{leaktrace.library}:{stripped}"})
    assert (result.status, result.stdout) == (125, "ok\n")
    assert "libpthread.so.0 was stripped" in result.stderr
