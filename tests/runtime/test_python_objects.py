"""Leaks and growth of Python's objects, and the pytest plugin. PYTHONS is as in test_python.py."""

import os
import re
import shutil
import subprocess
import textwrap
from xml.etree import ElementTree

import pytest

import harness
from harness import functions
from service import serving, snapshot

SYSTEM = "/usr/bin/python3"
PYTHONS = os.environ.get("PYTHONS", SYSTEM).split(":")

pytestmark = pytest.mark.skipif(bool(harness.EMULATION), reason="the interpreter is the host's")


def setting(python, expression):
    return subprocess.check_output([python, "-c", f"from sysconfig import *; print({expression})"], text=True).strip()


WITH_GIL = [python for python in PYTHONS if setting(python, "get_config_var('Py_GIL_DISABLED')") != "1"]


class Project:
    """A directory with the extension, built for one interpreter."""

    def __init__(self, python, leaktrace, build):
        self.python, self.leaktrace, self.directory = python, leaktrace, leaktrace.directory
        include = setting(python, "get_path('include')")
        build(harness.SUBJECTS / "reference_leaks.c", "-shared", "-fPIC", f"-isystem{include}", name="extension.so")

    def write(self, name, source):
        (self.directory / name).write_text(textwrap.dedent(source).lstrip())

    def script(self, source, *flags, options=(), **variables):
        self.write("script.py", source)
        return self.leaktrace.run(self.python, *flags, "script.py", options=options, env=variables)

    def pytest(self, source, *flags, options=(), **variables):
        """Gives the result, and the message of each test that has failed."""
        self.write("test_it.py", source)
        result = self.leaktrace.run(self.python, "-m", "pytest", "--junitxml=junit.xml", *flags, options=options,
                                    env=variables)
        assert (self.directory / "junit.xml").exists(), result.stdout + result.stderr
        cases = ElementTree.parse(self.directory / "junit.xml").iter("testcase")
        return result, {case.get("name"): fault.text for case in cases for fault in case if fault.tag != "properties"}


@pytest.fixture(params=WITH_GIL)
def project(request, leaktrace, build):
    return Project(request.param, leaktrace, build)


@pytest.fixture
def system(leaktrace, build):
    """For what needs Debian's packages, or does not depend on the version."""
    return Project(SYSTEM, leaktrace, build)


def lost(result):
    """The definite leaks' blocks, by the innermost function of the project's."""
    blocks = {}
    for leak in result.report["leaks"]:
        own = [frame["function"] for frame in leak["stack"]
               if re.search(r"(reference_leaks\.c|script\.py|test_it\.py)$", frame.get("file") or "")]
        if leak["kind"] == "definite":
            name = own[0] if own else str(functions(leak["stack"]))
            blocks[name] = blocks.get(name, 0) + leak["blocks"]
    return blocks


LEAKY = """
    import extension
    def passes():
        cycle = []
        cycle.append(cycle)
        extension.keep_argument(cycle)
    for _ in range(100):
        extension.forget_string(), extension.forget_list(), extension.forget_tuple(), extension.forget_dict()
        extension.correct(), passes()
    kept = [extension.keep_result() for _ in range(100)]
"""


@pytest.mark.parametrize("variables", [{}, {"PYTHONMALLOC": "malloc"}, {"PYTHONMALLOC": "malloc_debug"}],
                         ids=lambda variables: "".join(variables.values()))
def test_leaked_references_are_found_and_named(project, variables):
    result = project.script(LEAKY, **variables)
    blocks = lost(result)
    assert result.status == 23
    assert set(blocks) == {"forget_string", "forget_list", "forget_tuple", "forget_dict", "keep_result", "passes"}
    assert all(95 <= count <= 100 for count in blocks.values()), blocks  # a stale pointer may hide a few
    assert re.search(r"> forget_list +\S*reference_leaks.c", result.stderr)


def test_references_to_a_global_are_found_at_exit(project):
    result = project.script("""
        import extension
        def make():
            return {"payload": bytearray(1000)}
        shared = [make() for _ in range(50)]
        for each in shared * 10:
            extension.keep_argument(each)
    """)
    assert result.status == 23 and set(lost(result)) == {"make"} and lost(result)["make"] >= 45


CLEAN = """
    import asyncio, dataclasses, decimal, gc, os, threading, extension
    @dataclasses.dataclass
    class Node:
        other: object = None
    def wait(started):
        data = [{"number": str(number)} for number in range(100)]
        started.set()
        threading.Event().wait()
    def make_garbage():
        for number in range(100):
            node = Node({"text": str(number), "numbers": (number + 0.5, decimal.Decimal(number))})
            node.me = node
    started = threading.Event()
    threading.Thread(target=wait, args=[started], daemon=True).start()
    started.wait()
    asyncio.run(asyncio.sleep(0))
    gc.disable()
    if not os.fork():
        make_garbage()
        os._exit(0)
    os.wait()
    make_garbage()
    extension.correct()
"""


@pytest.mark.parametrize("variables", [{}, {"PYTHONMALLOC": "malloc"}], ids=["default", "malloc"])
def test_garbage_daemon_threads_and_module_constants_are_no_leaks(project, variables):
    result = project.script(CLEAN, **variables)
    assert (result.status, len(result.report["processes"]), lost(result)) == (0, 2, {}), result.stderr


def test_the_interpreter_works_as_before(project):
    result = project.script("""
        import sys
        before = [[number, str(number)] for number in range(5000)]
        import extension
        class Sub(list):
            def __del__(self): print("finalised")
        Sub()
        for each in before:
            each += range(100)
        nested = None
        for _ in range(100_000):
            nested = [({"next": nested},)]
        del nested, before
        print(type(()), type([]), sys.getallocatedblocks() > 0)
    """)
    assert (result.status, result.stdout) == (0, "finalised\n<class 'tuple'> <class 'list'> True\n"), result.stderr


def test_an_installed_extension_gets_advice_that_works(project):
    packages = project.directory / "site-packages"
    packages.mkdir()
    shutil.move(project.directory / "extension.so", packages)
    result = project.script(LEAKY, PYTHONPATH=packages)
    assert result.status == 0 and "set PYTHONMALLOC=malloc" in result.stderr
    result = project.script(LEAKY, PYTHONPATH=packages, PYTHONMALLOC="malloc")
    assert result.status == 23 and re.search(r"> forget_list +\S*reference_leaks.c", result.stderr)


def test_an_interpreter_elsewhere_is_not_the_users_code(project):
    elsewhere = project.directory / "versions/bin/python3"
    elsewhere.parent.mkdir(parents=True)
    if project.python == SYSTEM:
        project.python = shutil.copy(SYSTEM, elsewhere)
    result = project.script("""
        import collections, extension
        for number in range(100):
            extension.keep_argument(collections.UserList([number]))
    """)
    assert set(re.findall(r"\n  > (\S+) +\S*?(\w+\.\w+):", result.stderr)) == {("<module>", "script.py")}
    assert result.stderr.count("\n  > ") == result.stderr.count("\n  > <module>")


def test_an_interpreter_elsewhere_is_left_out_of_a_process_tree(project, clean):
    python = shutil.copy(SYSTEM, project.directory) if project.python == SYSTEM else project.python
    result = project.leaktrace.run("sh", "-c", f"{python} -c 'import ctypes; ctypes.CDLL(None).malloc(100)'; {clean}")
    assert result.status == 0, result.stderr
    assert [process["gated"] for process in result.processes(os.path.basename(os.path.realpath(python)))] == [False]


def test_a_program_that_embeds_python(leaktrace, build):
    program = build("""
        #include <Python.h>
        static void forget(void) { for (int i = 0; i < 100; i++) PyList_New(1); }
        int main(int count, char **words) {
            Py_Initialize();
            PyRun_SimpleString("import json; kept = json.loads('[1.5, {}]')");
            if (count > 1) forget();
            Py_Finalize();
        }
    """, *subprocess.check_output(["pkg-config", "--cflags", "--libs", "python3-embed"], text=True).split())
    assert "set PYTHONMALLOC=malloc" in leaktrace.run(program, "leak").stderr
    assert leaktrace.run(program, env={"PYTHONMALLOC": "malloc"}).status == 0
    result = leaktrace.run(program, "leak", env={"PYTHONMALLOC": "malloc"})
    assert result.status == 23 and set(re.findall(r"\n  > (\w+)", result.stderr)) == {"forget"}


CASES = """
    import extension, pytest

    def test_clean_extension():
        for _ in range(1000):
            extension.correct()

    def test_clean_warm_up():
        extension.warm_up()

    def test_leaks_string():
        for _ in range(1000):
            extension.forget_string()

    def test_leaks_list():
        for _ in range(1000):
            extension.forget_list()

    def test_clean_after_leaks():
        cycle = {}
        cycle["me"] = cycle

    def test_leaks_argument():
        for _ in range(10):
            extension.keep_argument({"payload": bytearray(100_000)})

    def test_leaks_block():
        for _ in range(10):
            extension.forget_block()

    @pytest.mark.no_leak_check
    def test_excused():
        for _ in range(10):
            extension.forget_dict()
"""
NAMED = {"test_leaks_string": "forget_string", "test_leaks_list": "forget_list",
         "test_leaks_argument": "test_leaks_argument", "test_leaks_block": "forget_block"}


def marked(failures):
    return {name: re.search(r"\n  > (\w+)", text)[1] for name, text in failures.items()}


def test_plugin_fails_exactly_the_tests_that_leak(project):
    result, failures = project.pytest(CASES, "--leaktrace")
    assert marked(failures) == NAMED
    assert "4 failed, 4 passed" in result.stdout
    assert "lost only at first: test_it.py::test_clean_warm_up" in result.stdout
    assert result.status != 0 and set(NAMED.values()) <= set(lost(result))


def test_plugin_is_not_misled_by_dangling_pointers(system):
    result, failures = system.pytest("""
        import itertools, extension
        hidden_runs, slow_runs = itertools.count(1), itertools.count(1)

        def test_addresses_are_not_used_again_soon():
            assert len({id(bytes(400)) for _ in range(10000)}) == 10000

        def test_leak_is_not_seen_in_run_3():
            for _ in range(100 if next(hidden_runs) != 3 else 0):
                extension.forget_string()

        def test_warms_up_for_two_runs():
            for _ in range(100 if next(slow_runs) < 3 else 0):
                extension.forget_string()
    """, "--leaktrace")
    assert {name: text.split("\n")[0] for name, text in failures.items()} == {
        "test_leak_is_not_seen_in_run_3": "leaktrace: the test still leaks in run 4"}
    assert "lost only at first: test_it.py::test_warms_up_for_two_runs" in result.stdout


def test_plugin_under_xdist_and_from_the_configuration(system):
    system.write("pytest.ini", "[pytest]\naddopts = --leaktrace\n")
    _, failures = system.pytest(CASES, "--numprocesses", "1", "-k", "clean or list")
    assert marked(failures) == {"test_leaks_list": "forget_list"}


def test_plugin_applies_suppressions(system):
    system.write("known.supp", "leak:forget_list\n")
    result, failures = system.pytest(CASES, "--leaktrace", "-k", "clean or list",
                                     options=["--suppressions", "known.supp"])
    assert (result.status, failures) == (0, {})


def test_plugin_names_leaks_when_only_its_owner_can_reach_the_installation(system, tmp_path):
    """Root then runs on a copy of the library."""
    tmp_path.chmod(0o700)
    system.leaktrace = harness.Leaktrace(shutil.copytree(system.leaktrace.prefix, tmp_path / "private"), tmp_path)
    _, failures = system.pytest(CASES, "--leaktrace", "-k", "list")
    assert marked(failures) == {"test_leaks_list": "forget_list"}


def test_plugin_repeats_fixtures_classes_and_doctests(system):
    _, failures = system.pytest("""
        '''
        >>> for _ in range(10): extension.forget_list()
        '''
        import unittest, extension, pytest
        runs = []

        @pytest.fixture
        def handed_over():
            values = [[number] for number in range(10)]
            yield
            for value in values:
                extension.keep_argument(value)

        def test_fixture(handed_over):
            pass

        def test_only_once():
            runs.append(1)
            assert len(runs) == 1
            for _ in range(10):
                extension.forget_dict()

        class Case(unittest.TestCase):
            def test_warms_up(self):
                extension.warm_up()
    """, "--leaktrace", "--doctest-modules")
    assert {name: text.split("\n")[0].removeprefix("leaktrace: the test ") for name, text in failures.items()} == {
        "test_it": "still leaks in run 3", "test_fixture": "still leaks in run 3",
        "test_only_once": "leaks, and does not pass when it is repeated to rule out warm-up"}


def test_plugin_refuses_to_run_without_the_library(leaktrace):
    result = leaktrace.native(SYSTEM, "-m", "pytest", "--leaktrace",
                              env={"PYTHONPATH": leaktrace.library.parent / "leaktrace/python"})
    assert result.status == 4 and "leaktrace run" in result.stderr


@pytest.mark.parametrize("flags, variables", [(["--leaktrace"], {}), ([], {"PYTHONMALLOC": "malloc"})],
                         ids=["plugin", "malloc"])
def test_numpy_and_pandas_are_clean(system, flags, variables):
    result, failures = system.pytest("""
        def test_clean_pandas():
            import io, numpy, pandas
            assert list(pandas.read_csv(io.StringIO("a,b\\n1,2"))) == ["a", "b"]
            frame = pandas.DataFrame({"key": numpy.arange(1000) % 7, "value": numpy.random.rand(1000)})
            assert len(frame.groupby("key").value.mean()) == 7
    """, *flags, **variables)
    assert (result.status, failures) == (0, {}) and "1 passed" in result.stdout, result.stderr


def test_a_profile_without_small_objects_says_how_to_get_them(system):
    source, options = "kept = [str(number) * 20 for number in range(10_000)]", ["--output", "profile.folded"]
    assert "set PYTHONMALLOC=malloc" in system.script(source, options=options).stderr
    assert "PYTHONMALLOC" not in system.script(source, options=options, PYTHONMALLOC="malloc").stderr
    assert "PYTHONMALLOC" not in system.script(source).stderr


def test_why_names_the_variables_that_hold_small_objects(project):
    project.write("store.py", """
        CACHE = {}
        class Registry:
            everyone = []
            def __init__(self):
                self.name, self.sessions = "main", []
        registry = Registry()
    """)
    project.write("script.py", """
        import os, sys, store
        def serve():
            history = []
            for number in range(5000):
                store.CACHE[number] = f"cached {number:90}"
                store.Registry.everyone.append(f"member {number:80}")
                store.registry.sessions.append(f"session {number:70}")
                history.append(f"request {number:60}")
            input()
            print(os.getpid(), flush=True)
            sys.stdin.read()
        serve()
    """)
    with serving(project.leaktrace, project.python, "script.py") as service:
        text = project.leaktrace.tool("why", snapshot(project.leaktrace, service.pid)).stdout
        assert project.leaktrace.tool("check", service.pid).status == 0
    sites = re.findall(r"(?m)^#.*script\.py:(\d+)\)\n(?: .*\n)*? +held in (.*)", text)
    names = {int(line): name for line, name in sites}
    expected = {5: "store.CACHE", 6: "store.Registry.everyone", 7: "store.registry.sessions", 8: "serve().history"}
    if setting(project.python, "get_python_version()") == "3.10":
        expected = {5: "store.CACHE"}  # stale pointers reach the others first
    assert expected.items() <= names.items(), text


@pytest.mark.parametrize("python", [python for python in PYTHONS if python not in WITH_GIL] or [SYSTEM])
def test_objects_that_cannot_be_tracked_get_a_notice(python, leaktrace, build):
    """A free-threaded build cannot leave its allocator, and no build can behind debug hooks."""
    result = Project(python, leaktrace, build).script(LEAKY, "-X", "dev")
    assert result.status == 0 and result.stderr.count("leaks of references are not found") == 1
