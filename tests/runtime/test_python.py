"""Python frames in stacks. PYTHONS, a colon list of interpreters, replaces the system's: see scripts/test-pythons."""

import os
import re
import textwrap

import pytest

import harness
from harness import functions

SCRIPT = harness.SUBJECTS / "leaky_script.py"
LINES = {line.split("# ")[-1]: number for number, line in enumerate(SCRIPT.read_text().splitlines(), 1)}

pytestmark = pytest.mark.skipif(bool(harness.EMULATION), reason="the interpreter is the host's")


@pytest.fixture(params=os.environ.get("PYTHONS", "/usr/bin/python3").split(":"))
def stacks(request, leaktrace, build, tmp_path):
    """Runs the script with options, and gives the leaks by the size of their blocks."""
    is_free_threaded = "t" in leaktrace.native(request.param, "-c", "import sys; print(sys.abiflags)").stdout
    build(harness.SUBJECTS / "leaky_extension.c", "-shared", "-fPIC", *["-DFREE_THREADED"] * is_free_threaded,
          name="leaky_extension.so")

    def run(*options, script=SCRIPT, **variables):
        if is_free_threaded:
            variables.pop("PYTHONMALLOC", None)  # it has no other allocator
        result = leaktrace.run(request.param, script, options=["--depth", "200", *options],
                               env={"PYTHONPATH": tmp_path, **variables})
        assert result.status in (0, 23), result.stderr
        leaks = [leak for leak in result.report["leaks"] if leak["kind"] == "definite" and leak["blocks"] > 4]
        return {leak["bytes"] // leak["blocks"]: leak for leak in leaks if leak["bytes"] > 1000 * leak["blocks"]}

    return run


def own_lines(leak):
    return [(frame["function"].split(".")[-1], frame["line"]) for frame in leak["stack"]
            if frame["language"] == "python" and frame["file"] == str(SCRIPT) and frame["function"] != "<module>"]


@pytest.mark.parametrize("unwinder", ["fast", "libunwind"])
def test_functions_and_lines(stacks, unwinder):
    leaks = stacks("--unwinder", unwinder)
    plain = ("plain", LINES["plain"])
    assert own_lines(leaks[1001]) == [plain, ("main", LINES["first"])]
    assert own_lines(leaks[1005]) == [plain, ("main", LINES["second"])]
    assert own_lines(leaks[1002]) == [plain, ("numbers", LINES["generator"]), ("größe", LINES["callback"]),
                                      ("main", LINES["sorted"])]
    assert own_lines(leaks[1003]) == [("worker", LINES["thread"])]
    assert own_lines(leaks[1004]) == [("main", LINES["ctypes"])]
    assert [name for name, _ in own_lines(leaks[1006])[:20]] == ["plain"] + ["descend"] * 19

    names = functions(leaks[1002]["stack"])
    assert names[:2] == ["lose_block", "lose"] and "_PyEval_EvalFrameDefault" not in names
    assert leaks[1002]["stack"][names.index("größe") + 1]["language"] != "python"  # sorted() is native


@pytest.fixture
def frames_of(stacks, tmp_path):
    """Runs some source text, and gives the names and lines of each leak's Python frames."""
    def run(source, **variables):
        script = tmp_path / "script.py"
        script.write_text(textwrap.dedent(source).lstrip())
        return {size: [(frame["function"], frame["line"]) for frame in leak["stack"] if frame["language"] == "python"]
                for size, leak in stacks(script=script, **variables).items()}

    return run


@pytest.mark.parametrize("first_line", [8, 9])
def test_neighbouring_instructions_on_different_lines(frames_of, first_line):
    source = """
        from functools import partial
        from leaky_extension import lose
        class Operand:
            __neg__ = staticmethod(partial(lose, 2001))
        class Index:
            __getitem__ = staticmethod(partial(max, 4003, key=lose))
        GAP
        def both(index, operand):
            index[
                -operand
            ]
        both(Index(), Operand())
    """
    frames = frames_of(source.replace("GAP", "\n" * (first_line - 8)), PYTHONMALLOC="pymalloc")
    assert (frames[2001][0], frames[2002][0]) == (("both", first_line + 2), ("both", first_line + 1))


def test_exception_that_is_thrown_through_generators(frames_of):
    frames = frames_of("""
        from leaky_extension import lose
        def inner():
            try:
                yield
            except KeyError:
                yield lose(2001)
        def outer():
            yield from inner()
        def main():
            generator = outer()
            next(generator)
            generator.throw(KeyError())
        main()
    """)
    assert frames[2001] == [("inner", 6), ("outer", 8), ("main", 12), ("<module>", 13)]


def test_code_that_another_thread_has_put_in_the_place_of_old_code(frames_of):
    frames = frames_of("""
        import threading
        from leaky_extension import lose
        start, end = threading.Lock(), threading.Lock()
        def work():
            while start.acquire() and job:
                job(size)
                end.release()
        def define(name):
            names = {"lose": lose}
            exec(f"def {name}(size): lose(size)", names)
            return names.pop(name)
        def run_job():
            start.release()
            end.acquire()
        start.acquire(), end.acquire()
        job, size = define("first"), 2001
        address = id(job.__code__)
        threading.Thread(target=work).start()
        run_job()
        for _ in range(5000):
            job, size = define("second"), 2002
            if id(job.__code__) == address:
                break
        run_job()
        job = None
        start.release()
    """, PYTHONMALLOC="malloc")
    assert (frames[2001][0], frames[2002][0]) == (("first", 1), ("second", 1))


def test_can_be_turned_off(stacks):
    leaks = stacks("--python", "off").values()
    assert {frame["language"] == "python" for leak in leaks for frame in leak["stack"]} == {False}


def test_exclude_and_suppressions_see_python_functions(stacks, tmp_path):
    (tmp_path / "known.supp").write_text("leak:numbers\n")
    leaks = stacks("--exclude", "plain", "--suppressions", "known.supp")
    assert 1002 not in leaks and own_lines(leaks[1001]) == [("main", LINES["first"])]


def test_baseline_tells_python_callers_apart(stacks, tmp_path):
    stacks("--baseline", "known.txt", "--update-baseline")
    known = tmp_path / "known.txt"
    entries = [re.sub(r"blocks=\d+ +bytes=\d+", "blocks=any", line) for line in known.read_text().splitlines()]
    known.write_text("".join(f"{entry}\n" for entry in entries if "numbers" not in entry))
    leaks = stacks("--baseline", "known.txt")
    assert [size for size in range(1001, 1007) if size in leaks and leaks[size]["status"] == "new"] == [1002]


def test_unknown_version_gets_native_stacks_and_one_notice(leaktrace, build):
    program = build("""
        #include <stdlib.h>
        const unsigned long Py_Version = 0x036300f0;
        void *PyGILState_GetThisThreadState(void) { abort(); }
        int main(void) { for (int i = 0; i < 3; i++) { void *volatile block = malloc(100); block = 0; } }
    """, "-rdynamic")
    result = leaktrace.run(program)
    assert (result.total("definite"), result.stderr.count("no Python frames")) == ((3, 300), 1)


@pytest.mark.parametrize("options", [[], ["--sample", "512K"], ["--unwinder", "libunwind"]], ids=" ".join)
def test_resources_and_bad_closes_have_them_too(leaktrace, tmp_path, options):
    (tmp_path / "opens.py").write_text("""import contextlib, os
def forget():
    return os.open("/dev/null", os.O_RDONLY)
forget()
forget()
twice = forget()
os.close(twice)
with contextlib.suppress(OSError):
    os.close(twice)
""")
    report = leaktrace.run("/usr/bin/python3", "opens.py", options=["--fail-on", "descriptors", *options]).report
    [error] = report["errors"]

    def lines(stack):
        return [frame["line"] for frame in stack if frame["language"] == "python"]

    assert sorted(lines(each["stack"]) for each in report["resources"]) == [[3, 4], [3, 5]]
    assert [lines(each) for each in (error["block"]["allocated"], error["block"]["freed"], error["stack"])] == [
        [3, 6], [7], [9]]
