"""Guard pages and heap errors."""

import mmap
import shutil
import signal

import pytest

import harness
from harness import functions
from programs import run

METHODS = ["auto", "mprotect"]


@pytest.fixture
def misuse(leaktrace, build):
    program = build(harness.SUBJECTS / "misuse.c", "-fno-builtin", "-Wl,-z,now")

    def run_action(action, amount=32, **options):
        flags = [f"--{name.replace('_', '-')}={value}" for name, value in ({"guard": "overflow"} | options).items()]
        return leaktrace.run(program, action, str(amount), options=flags)

    return run_action


def only_error(result):
    assert result.status == 23, result.stderr
    (error,) = result.report["errors"]
    return error


def has_guard_regions():
    with mmap.mmap(-1, mmap.PAGESIZE, mmap.MAP_PRIVATE) as page:
        try:
            page.madvise(102)
        except OSError:
            return False
    return not harness.EMULATION


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("action, amount, options, kind, offset, where", [
    ("past_end", 32, {}, "overflow", 32, "poke"),
    ("past_end", 0, {}, "overflow", 0, "drop"),
    ("past_end", 13, {}, "overflow", 13, "drop"),
    ("past_end", 13, {"guard_align": 1}, "overflow", 13, "poke"),
    ("past_end", 1 << 20, {}, "overflow", 1 << 20, "poke"),
    ("past_end", 13, {"guard": "underflow"}, "overflow", 13, "drop"),
    ("past_end_and_resized", 13, {}, "overflow", 14, "past_end_and_resized"),
    ("before_start", 32, {}, "underflow", -3, "drop"),
    ("before_start", 32, {"guard": "underflow"}, "underflow", -3, "poke"),
    ("far_past_end", 32, {"guard_pages": 8}, "overflow", 32 + 2 * mmap.PAGESIZE, "poke"),
    ("stale_after_realloc", 32, {}, "use-after-free", 0, "poke"),
    ("stale_after_realloc", 1 << 20, {}, "use-after-free", 0, "poke"),
    ("in_child", 32, {}, "overflow", 32, "poke"),
    ("on_full_stack", 512, {}, "overflow", 512, "poke"),
])
def test_names_block_distance_and_place(misuse, method, action, amount, options, kind, offset, where):
    error = only_error(misuse(action, amount, guard_method=method, **options))
    assert (error["kind"], error["block"]["size"], error["block"]["offset"]) == (kind, amount, offset)
    assert functions(error["stack"])[0] == where
    assert functions(error["block"]["allocated"])[0] == "make"


def test_padding_is_checked_at_exit(misuse):
    error = only_error(misuse("past_end_and_kept", 13))
    assert (error["kind"], error["block"]["offset"], error["stack"]) == ("overflow", 14, [])


@pytest.mark.parametrize("method", METHODS)
def test_use_after_free_has_all_three_stacks(misuse, method):
    result = misuse("read_after_free_in_thread", guard_method=method)
    error = only_error(result)
    stacks = error["stack"], error["block"]["allocated"], error["block"]["freed"]
    assert [functions(stack)[0] for stack in stacks] == ["read_after_free_in_thread", "make", "drop"]
    assert "a read at offset 5 of a freed block" in result.stderr and "thread" in result.stderr


@pytest.mark.parametrize("options", [{}, {"guard": "off"}, {"guard": "off", "allocator": "jemalloc"}], ids=str)
@pytest.mark.parametrize("action, amount, kind", [
    ("free_twice", 32, "double-free"), ("free_twice", 8, "double-free"), ("free_twice", 1 << 20, "double-free"),
    ("realloc_freed", 32, "double-free"), ("free_middle", 64, "invalid-free"), ("free_middle", 1 << 22, "invalid-free"),
    ("free_global", 0, "invalid-free"),
])
def test_bad_free_is_reported_and_skipped(misuse, options, action, amount, kind):
    result = misuse(action, amount, **options)
    error = only_error(result)
    assert (error["kind"], result.stdout) == (kind, "went on\n")
    if kind == "double-free":
        assert (error["block"]["size"], functions(error["block"]["freed"])[0]) == (amount, "drop")


def test_other_faults_reach_the_programs_handler(misuse):
    result = misuse("own_fault_then_past_end")
    assert (only_error(result)["kind"], result.stdout) == ("overflow", "recovered\n")


def test_other_faults_kill_as_they_would(misuse):
    result = misuse("wild")
    assert (result.status, result.report["errors"]) == (-signal.SIGSEGV, [])


@pytest.mark.parametrize("code, status", [(7, 7), (0, -signal.SIGSEGV)])
def test_fault_ends_with_exit_code(misuse, code, status):
    assert misuse("past_end", exit_code=code).status == status


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("options", [{}, {"guard": "underflow", "quarantine": 0}, {"guard_sample": 2}], ids=str)
def test_every_function_size_and_alignment(misuse, method, options):
    result = misuse("every_function", guard_method=method, **options)
    assert (result.status, result.report["errors"], result.report["heap"]["live_blocks"]) == (0, [], 0)


def guards(result):
    assert result.status == 0, result.stderr
    return result.report["guards"]["guarded"], result.report["guards"]["unguarded"]


def test_sizes_and_sampling_choose_blocks(misuse):
    assert guards(misuse("many", 1000, guard_sizes="16-16")) == (1000, 0)
    assert misuse("past_end", 16, guard_sizes="17-").status == 0
    assert 800 < guards(misuse("many", 100_000, guard_sample=100))[0] < 1200


def test_budget_leaves_further_blocks_unguarded(misuse):
    result = misuse("many", 1000, guard_budget=100 * mmap.PAGESIZE)
    assert guards(result) == (100, 900)
    assert "900" in result.stderr


def test_mprotect_leaves_the_program_mappings(misuse):
    guarded, unguarded = guards(misuse("many", 50_000, guard_method="mprotect"))
    assert guarded + unguarded == 50_000 and guarded > 20_000


@pytest.mark.parametrize("count", [100_000, pytest.param(1_000_000, marks=pytest.mark.thorough)])
def test_guard_regions_hold_many_blocks(misuse, count):
    if not has_guard_regions():
        pytest.skip("the kernel has no guard regions")
    assert guards(misuse("many", count, guard_budget="8G")) == (count, 0)


def test_unaligned_blocks_are_scanned(misuse):
    result = misuse("odd_holder", 11, guard_align=1)
    assert (result.status, result.total("reachable")) == (0, (2, 111))


def test_debugger_stops_at_the_faulting_instruction(leaktrace, build):
    if not shutil.which("gdb") or harness.EMULATION:
        pytest.skip("needs gdb")
    program = build(harness.SUBJECTS / "misuse.c", "-fno-builtin", "-Wl,-z,now")
    result = leaktrace.native("gdb", "-q", "-nx", "-batch", "-ex", "set startup-with-shell off",
                              "-ex", f"set environment LD_PRELOAD={leaktrace.library}",
                              "-ex", "set environment LEAKTRACE_GUARD=on", "-ex", "run", "-ex", "backtrace 1",
                              "-ex", "continue", "--args", program, "past_end")
    assert "SIGSEGV" in result.stdout and "poke" in result.stdout.split("#0")[1]
    assert "overflow" in result.stderr


# With a page for each of its million blocks, the long list takes 4 GiB.
@pytest.mark.parametrize("case", [
    pytest.param(case, id=case.stem, marks=[pytest.mark.thorough] if case.stem == "lost-long-list" else [])
    for case in run.find_cases([run.FOLDER / "verdicts", run.FOLDER / "stacks"])])
def test_verdicts_are_the_same_with_guards(case, prefix):
    assert run.check(case, "guard", prefix) == []


@pytest.mark.parametrize("command, output", [
    (["/usr/bin/python3", "-c", "import json, threading; print(len(json.dumps(list(range(1000)))))"], "4890"),
    (["sqlite3", ":memory:", "select hex(group_concat(value, '')) from generate_series(1, 3)"], "313233"),
    (["sh", "-c", "git init -q . && git hash-object -w /dev/null"], "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"),
    pytest.param(["node", "-e", "console.log([...Array(1e5).keys()].map(String).join('').length)"], "488890",
                 marks=pytest.mark.thorough),
    pytest.param(["java", harness.SUBJECTS / "Faults.java"], "200000", marks=pytest.mark.thorough),
], ids=["python3", "sqlite3", "git", "node", "java"])
def test_real_programs_run_with_guards(leaktrace, command, output):
    if not shutil.which(command[0], path=harness.SEARCH_PATH) or harness.EMULATION:
        pytest.skip(f"needs {command[0]}")
    result = leaktrace.run(*command, options=["--guard", "overflow", "--fail-on", "errors"])
    assert (result.status, result.stdout.strip()) == (0, output), result.stderr
    assert guards(result)[0] > 100


@pytest.mark.parametrize("options, guarded", [
    (["--skip", "tool*"], {"app"}),
    (["--skip", "alias"], {"app"}),
    (["--skip", "./bin/t[a-z]ol"], {"app"}),
    (["--only", "app"], {"app"}),
    (["--only", "app,tool", "--skip", "app"], {"tool"}),
    (["--skip", "too"], {"app", "tool"}),
], ids=lambda value: " ".join(sorted(value)))
def test_a_process_that_is_left_out_gets_no_guards(leaktrace, build, tmp_path, options, guarded):
    (tmp_path / "bin").mkdir()
    for name in ("app", "bin/tool"):
        build(harness.SUBJECTS / "misuse.c", "-fno-builtin", name=name)
    (tmp_path / "alias").symlink_to("bin/tool")
    result = leaktrace.run("sh", "-c", "./alias past_end 13; ./app past_end 13; :",
                           options=["--guard", "on", "--guard-align", "1", *options])
    for name in ("app", "tool"):
        (process,) = result.processes(name)
        assert (process["state"], process["gated"]) == (("faulted", True) if name in guarded else ("checked", False))


def test_valgrinds_flag_for_skipping_children_leaves_the_command_its_guards(leaktrace, build):
    program = build(harness.SUBJECTS / "misuse.c", "-fno-builtin")
    result = leaktrace.run(program, "past_end", "32", options=["--guard", "on", "--trace-children-skip=*"])
    assert [error["kind"] for error in result.report["errors"]] == ["overflow"]


def test_python_survives_unaligned_guards_if_it_is_skipped(leaktrace, clean):
    script = f"import subprocess; subprocess.run(['{clean}'], check=True)"
    result = leaktrace.run("/usr/bin/python3", "-c", script,
                           options=["--guard", "on", "--guard-align", "1", "--skip", "python*"])
    assert (result.status, result.stdout) == (0, "ok\n"), result.stderr
