"""leaktrace.h and LeakSanitizer's interface, as programs use them."""

import re
import shutil
import subprocess

import pytest

from harness import BUILD, ROOT, SUBJECTS, functions

PRESENCE = [SUBJECTS / "api/main.c", SUBJECTS / "api/presence.c"]
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
STRICT_CPP = ["-Wold-style-cast", "-Wzero-as-null-pointer-constant"]


@pytest.fixture
def lsan(build):
    return build(SUBJECTS / "lsan.c")


@pytest.fixture(params=["preload", "run"])
def checked(request, leaktrace):
    """Either way of running a program under leaktrace."""
    return getattr(leaktrace, request.param)


def by(key, rows):
    return {row[key]: row for row in rows}


def picked(row, *keys):
    return tuple(row[key] for key in keys)


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("flags", [["-fPIE", "-pie"], ["-fno-pie", "-no-pie"], ["-O0"], ["-flto", "-Wl,--gc-sections"]])
def test_the_header_needs_no_linking(leaktrace, build, compiler, flags):
    program = build(*PRESENCE, *flags, compiler=compiler)
    assert leaktrace.native(program, "presence").stdout == "0 0 0 0 1 1\n"
    assert leaktrace.preload(program, "presence").stdout == "1 1 0 1 1 1\n"


@pytest.mark.parametrize("flag", ["-DLEAKTRACE_NO_CALLS", "-static"])
def test_the_header_is_harmless_where_there_can_be_no_library(leaktrace, build, flag):
    assert leaktrace.preload(build(*PRESENCE, flag), "presence").stdout == "0 0 0 0 1 1\n"


@pytest.mark.parametrize("compiler, language", [
    ("gcc", ["-xc", "-std=c99"]), ("clang", ["-xc", "-std=c99"]),
    ("g++", ["-xc++", "-std=c++11", *STRICT_CPP]), ("clang++", ["-xc++", "-std=c++20", *STRICT_CPP]),
])
def test_the_installed_header_compiles_without_warnings(prefix, compiler, language):
    source = "#include <leaktrace.h>\nint main(void) { char raw[8]; leaktrace_add_root(raw, 8); return 0; }\n"
    for level in ["-O0", "-O2"]:
        result = subprocess.run([compiler, *language, *STRICT, level, f"-I{prefix}/include", "-c", "-o/dev/null", "-"],
                                input=source, text=True, capture_output=True, check=False)
        assert (result.returncode, result.stderr) == (0, "")


def test_the_header_works_in_a_library_that_is_loaded_later(leaktrace, build):
    plugin = build('#include <leaktrace.h>\nvoid work(void) { leaktrace_handle_created("plugin", 1, 0); }',
                   "-shared", "-fPIC", "-fvisibility=default", name="plugin.so")
    host = build("#include <dlfcn.h>\nint main(int c, char **v) { void *p = dlopen(v[1], RTLD_NOW | RTLD_DEEPBIND);"
                 ' ((void (*)(void))dlsym(p, "work"))(); return dlclose(p); }')
    assert leaktrace.native(host, plugin).status == 0
    assert functions(leaktrace.preload(host, plugin).report["objects"][0]["survivors"][0]["stack"]) == ["work", "main"]


@pytest.mark.parametrize("compiler, level", [("g++", "-O0"), ("g++", "-O2"), ("clang++", "-O2")])
def test_cpp_guards_undo_their_calls(leaktrace, build, compiler, level):
    result = leaktrace.preload(build(SUBJECTS / "guards.cpp", level, compiler=compiler))
    assert result.stdout == "1 1\n"
    assert result.total("definite") == (1, 16)
    assert [scope["path"] for scope in result.report["scopes"]] == ["main", "main/throwing"]
    assert picked(result.report["objects"][0], "created", "live") == (2, 1)
    assert not any("leaktrace" in name for name in functions(result.report["objects"][0]["survivors"][0]["stack"]))
    assert result.report["notices"] == []


def test_pausing_makes_no_false_leak_or_error(checked, api):
    result = checked(api, "pausing")
    assert result.stdout == "0 1\n"
    assert (result.total("definite"), result.total("indirect"), result.report["errors"]) == ((2, 140), (0, 0), [])


def test_a_process_can_start_paused(checked, api):
    assert checked(api, "start_paused", env={"LEAKTRACE_ENABLED": "0"}).total("definite") == (2, 120)


def test_a_pause_that_never_ends_is_pointed_out(checked, leaky):
    result = checked(leaky, env={"LEAKTRACE_ENABLED": "0"})
    assert result.status == 0 and "nothing was tracked" in result.stderr


def test_statistics_include_what_other_threads_have_buffered(checked, api):
    result = checked(api, "statistics")
    assert result.stdout == "2 1 5040 5000 40 1\n"
    assert re.search(r"^leaktrace: heap: \d+ allocations .* bytes live in \d+ blocks, peak", result.stderr, re.M)


@pytest.mark.parametrize("env", [{}, {"LEAKTRACE_SAMPLE": "1M"}, {"LEAKTRACE_GUARD": "on"},
                                 {"LEAKTRACE_FAIL_ON": "none", "LEAKTRACE_SKIP": "*"}])
def test_checks_count_what_leaked_since_a_checkpoint(checked, api, env):
    result = checked(api, "checks", env=env)
    assert result.stdout == "0 0 1 2 3\n"
    assert sorted(re.findall(r"^leaktrace: (\d+) bytes in .* lost$", result.stderr, re.M)) == ["150", "40", "50"]


def test_checks_respect_suppressions_and_the_baseline(leaktrace, api, tmp_path):
    (tmp_path / "known.supp").write_text("leak:lose_40\n")
    assert leaktrace.run(api, "checks", options=["--suppressions", "known.supp"]).stdout == "0 0 0 1 2\n"
    recording = leaktrace.run(api, "checks", options=["--baseline", "known", "--update-baseline"])
    assert recording.stdout == "0 0 1 2 3\n"
    assert leaktrace.run(api, "checks", options=["--baseline", "known"]).stdout == "0 0 0 0 0\n"


def test_checks_work_without_the_command(leaktrace, api, tmp_path):
    alone = shutil.copy(leaktrace.library, tmp_path)
    assert leaktrace.native(api, "checks", env={"LD_PRELOAD": alone}).stdout == "0 0 1 2 3\n"
    assert "/api+0x" in leaktrace.native(api, "describing", env={"LD_PRELOAD": alone}).stderr
    assert leaktrace.native(api, "objects", env={"LD_PRELOAD": alone, "LEAKTRACE_FAIL_ON": "objects"}).status == 23


def test_checkpoints_do_not_run_out(leaktrace, api):
    assert leaktrace.preload(api, "many_checkpoints", "3000000").stdout == "1\n"


def test_checkpoints_do_not_run_out_with_pool_blocks(leaktrace, api):
    assert leaktrace.preload(api, "pool_checkpoints", "1200000").stdout == "1\n"


def test_a_file_size_limit_and_a_closed_pipe_do_not_kill_a_program_that_asks(leaktrace, api):
    result = leaktrace.run(api, "unable_to_write")
    assert (result.status, result.stdout) == (23, "1 1\n")


def test_a_check_goes_through_while_a_fork_waits_for_the_allocator(leaktrace, api):
    result = leaktrace.preload(api, "check_beside_fork")
    assert (result.status, result.stdout) == (0, "0\n")


def test_a_check_leaves_the_program_its_children(leaktrace, api):
    assert leaktrace.preload(api, "child_signal").stdout == "1 1\n"


@pytest.mark.parametrize("guard", ["off", "on"])
def test_an_ignored_block_keeps_what_it_points_to(leaktrace, api, guard):
    result = leaktrace.preload(api, "ignoring", env={"LEAKTRACE_GUARD": guard})
    assert (result.total("definite"), result.total("indirect"), result.total("possible")) == ((1, 100), (0, 0), (0, 0))
    assert result.report["heap"]["live_bytes"] == 100 + result.total("reachable")[1]


def test_blocks_are_ignored_by_the_hundred_thousand(leaktrace, api):
    assert leaktrace.preload(api, "ignoring_many", "300000").total("reachable")[0] == 600001


def test_vast_holes_and_negative_sizes_do_not_hold_up_the_check(leaktrace, api):
    result = leaktrace.preload(api, "vast_sizes")
    assert result.total("definite") == (1, 10)
    assert [notice.split(" was left out")[0] for notice in result.report["notices"]] == [
        "a root region", "a pool block"]


def test_a_root_region_counts_until_it_is_removed_as_often_as_added(leaktrace, api):
    assert leaktrace.preload(api, "regions").stdout == "1 2\n"


@pytest.mark.parametrize("guard", ["off", "on"])
def test_addresses_are_described_live_and_freed(checked, api, guard):
    result = checked(api, "describing", env={"LEAKTRACE_GUARD": guard})
    assert result.stdout == "1:300:- 1:32:widget 2:32:widget 2:300:- 0:0:- "
    for text in [r"200 bytes inside a live 300-byte block\n  allocated at\n  > describing .*describing.c:\d+",
                 r'4 bytes inside a destroyed 32-byte object of kind "widget"\n  destroyed at\n  > describing',
                 r"200 bytes inside a freed 300-byte block\n  freed at\n  > describing",
                 r"in no known block or object; it lies in the code or data of"]:
        assert re.search(text, result.stderr), result.stderr


def test_a_new_block_is_not_taken_for_the_object_that_lay_there(leaktrace, api):
    assert leaktrace.preload(api, "reusing", env={"LEAKTRACE_ALLOCATOR": "native"}).stdout == "2:40:widget 1:40:- 1\n"


def test_a_crash_handler_on_a_small_stack_can_describe(leaktrace, api):
    result = leaktrace.preload(api, "crashing")
    assert result.status == 42
    assert "is the start of a live 77-byte block\n  allocated at\n  > crashing" in result.stderr


def test_gdb_can_describe_in_a_program_that_does_not_know_the_header(leaktrace, build):
    program = build("#include <stdlib.h>\nchar *block; int main(void) { block = malloc(99); __builtin_trap(); }", "-O0")
    commands = [f"set exec-wrapper env LD_PRELOAD={leaktrace.library}", "run",
                "call (int)leaktrace_describe(block + 9)"]
    result = leaktrace.native("gdb", "-batch", "-nx", *(f"-ex={command}" for command in commands), program)
    if "ptrace" in result.stderr or "extended state" in result.stderr:
        pytest.skip("this gdb cannot call functions on this machine")
    assert "9 bytes inside a live 99-byte block\n  allocated at\n  > main" in result.stderr


@pytest.mark.parametrize("case, offset", [("guarding", 64), ("protecting", 5)])
def test_guarded_buffers_catch_overflows(leaktrace, api, case, offset):
    result = leaktrace.preload(api, case)
    (error,) = result.report["errors"]
    assert (result.status, error["kind"]) == (23, "overflow")
    assert error["block"]["offset"] % 4096 == offset
    assert functions(error["block"]["allocated"]) == [case, "main"]


def test_objects_are_counted_by_kind_and_survivors_have_stacks(checked, api):
    result = checked(api, "objects")
    kinds = by("kind", result.report["objects"])
    figures = ("created", "destroyed", "live", "peak", "bytes", "live_bytes", "peak_bytes")
    assert picked(kinds["connection"], *figures) == (5, 3, 2, 5, 50, 20, 50)
    assert picked(kinds["file"], "created", "live", "survivors", "unknown") == (1, 0, [], [])
    assert functions(kinds["connection"]["survivors"][0]["stack"]) == ["open_connection", "objects", "main"]
    assert result.status == 0
    assert re.search(r"^  connection +5 +3 +2 +5 ", result.stderr, re.M)


def test_objects_gate_on_request_and_can_be_suppressed(leaktrace, api, tmp_path):
    env = {"LD_PRELOAD": leaktrace.library, "LEAKTRACE_FAIL_ON": "objects", "LEAKTRACE_QUIET": "1"}
    result = leaktrace.native(api, "objects", env=env)
    assert result.status == 23
    assert "FAIL: 2 objects never destroyed by api" in result.stderr
    (tmp_path / "known.supp").write_text("leak:open_connection\n")
    assert leaktrace.native(api, "objects", env=env | {"LEAKTRACE_SUPPRESSIONS": "known.supp"}).status == 0


def test_failing_objects_reach_every_ci_format(leaktrace, api, tmp_path):
    result = leaktrace.run(api, "objects", options=["--fail-on", "objects", "--output", "r.sarif,r.junit.xml"],
                           env={"GITHUB_ACTIONS": "true", "GITHUB_WORKSPACE": ROOT})
    for text in [(tmp_path / "r.sarif").read_text(), (tmp_path / "r.junit.xml").read_text(),
                 re.search("^::error .*", result.stderr, re.M).group()]:
        assert "never destroyed" in text and "open_connection" in text


def test_misused_objects_are_reported(leaktrace, api):
    result = leaktrace.run(api, "misusing_objects", options=["--fail-on", "objects"])
    (kind,) = result.report["objects"]
    assert [picked(group, "count", "example", "replaced") for group in kind["survivors"]] == [(1, 3, True)]
    assert functions(kind["unknown"][0]["stack"]) == ["misusing_objects", "main"]
    assert [picked(group, "count", "example") for group in kind["unknown"]] == [(1, 3)]
    assert result.status == 23


def test_threads_annotate_while_another_checks(leaktrace, api):
    result = leaktrace.preload(api, "threads", "20000")
    (scope,) = result.report["scopes"]
    assert (result.status, result.stdout) == (0, "0000")
    assert picked(scope, "count", "allocations", "bytes_freed", "peak_bytes") == (80000, 80000, 800 * 5050, 100)
    assert scope["metrics"]["jobs"]["sum"] == 80000
    assert picked(result.report["objects"][0], "created", "live", "unknown") == (80000, 0, [])


@pytest.mark.parametrize("memory", ["1", "2"], ids=["on the heap", "in a global"])
def test_pool_blocks_get_verdicts(checked, api, memory):
    result = checked(api, "pool", memory)
    assert (result.total("definite"), result.total("indirect"), result.total("possible")) == ((1, 32), (2, 148), (0, 0))
    leak = by("kind", result.report["leaks"])["definite"]
    assert (leak["allocator"], functions(leak["stack"])) == ("leaktrace_pool_alloc", ["carve", "pool", "main"])
    assert picked(result.report["pools"][0], "name", "allocations", "live", "peak_bytes") == ("nodes", 6, 4, 160)


def test_bad_frees_in_a_pool_are_errors(leaktrace, api):
    result = leaktrace.preload(api, "misusing_pool")
    assert [error["kind"] for error in result.report["errors"]] == ["double-free", "invalid-free"]
    assert result.total("definite") == (0, 0)


def test_scopes_record_their_heap_and_metrics(checked, api):
    result = checked(api, "scopes")
    scopes = by("path", result.report["scopes"])
    figures = ("type", "count", "bytes_allocated", "bytes_freed", "peak_bytes", "leaked_bytes")
    assert list(scopes) == ["(no scope)", "load", "load/parse"]
    assert picked(scopes["load"], *figures) == ("phase", 1, 1607, 1600, 1307, 7)
    assert picked(scopes["load/parse"], *figures) == ("step", 3, 607, 600, 300, 7)
    assert scopes["load/parse"]["metrics"] == {"lines": {"sum": 7.5, "min": 1.5, "max": 3.5, "count": 3}}
    assert scopes["(no scope)"]["metrics"]["version"]["sum"] == 2
    assert scopes["load"]["time_ns"] >= scopes["load/parse"]["time_ns"] > 0
    assert [picked(row, "name", "count") for row in result.report["scope_times"]] == [("load", 1), ("parse", 3)]
    assert result.report["leaks"][0]["scope"] == "load/parse"
    assert "born in scope load/parse" in result.stderr


def test_detail_chooses_totals_or_every_visit(leaktrace, api):
    totals = leaktrace.run(api, "scopes", options=["--detail", "totals"])
    assert re.search(r"^  all +1 .* 7 B$", totals.stderr, re.M) and "parse" not in totals.stderr
    every = leaktrace.run(api, "scopes", options=["--detail", "all"]).report
    visits = [picked(row, "count", "peak_bytes", "leaked_bytes") for row in every["scope_instances"]
              if row["name"] == "parse"]
    assert visits == [(1, 100, 0), (1, 200, 7), (1, 300, 0)]
    assert by("path", every["scopes"])["load/parse"]["count"] == 3


def test_unbalanced_scopes_get_warnings(leaktrace, api):
    result = leaktrace.preload(api, "unbalanced")
    assert result.status == 0
    for warning in ['"ghost" was left without being open', '"forgotten" was entered and never left', "128 deep"]:
        assert warning in result.stderr
    assert picked(by("path", result.report["scopes"])["deep"], "count", "open") == (1, 1)


def test_unbalanced_scopes_leave_room_for_other_names(leaktrace, api):
    assert leaktrace.preload(api, "many_unopened_scopes").report["objects"][0]["kind"] == "file"


def test_a_million_different_scopes_take_bounded_memory(leaktrace, api):
    result = leaktrace.native(api, "many_scopes", "1000000",
                              env={"LD_PRELOAD": leaktrace.library, "LEAKTRACE_DETAIL": "totals"})
    assert int(result.stdout) < 64
    assert re.search(r"^  all +1,000,000 ", result.stderr, re.M)


def test_a_forked_child_reports_only_its_own_part(leaktrace, api):
    report = leaktrace.run(api, "forking").report
    assert picked(report["scopes"][0], "count", "bytes_allocated", "leaked_bytes") == (2, 1030, 30)
    assert picked(report["objects"][0], "created", "destroyed", "unknown") == (1, 1, [])
    assert report["notices"] == []


def test_names_stay_text(leaktrace, api):
    result = leaktrace.preload(api, "odd_names")
    assert "\033" not in result.stderr and "größe" in result.stderr
    assert 'a,"b";\r\nc' in by("name", result.report["scopes"])


def test_saved_traces_keep_the_annotations(leaktrace, api):
    direct = leaktrace.run(api, "scopes", options=["--dir", "traces"])
    table = re.search(r"^scopes .*?\n\n", direct.stderr, re.M | re.S).group()
    assert table in leaktrace.tool("report", "traces").stderr


def test_lsan_exemptions_and_default_suppressions(checked, lsan):
    result = checked(lsan, "exempt")
    assert [result.total(kind) for kind in ("definite", "indirect", "suppressed")] == [(2, 116), (1, 8), (1, 55)]


@pytest.mark.parametrize("action, status, output", [
    ("early", 0, "before after\n"), ("fatal", 23, "before "),
    ("recoverable", 23, "0 1 before after\n"), ("off", 0, "0 before after\n"),
])
def test_lsan_checks(checked, lsan, action, status, output):
    result = checked(lsan, action)
    assert (result.status, result.stdout) == (status, output)


def test_lsan_hooks_are_found_in_a_stripped_program_that_exports_them(leaktrace, build):
    assert leaktrace.preload(build(SUBJECTS / "lsan.c", "-rdynamic", "-s"), "off").status == 0


@pytest.mark.parametrize("name, failed, passed", [
    ("check_fixture", ":forgets_its_greeting:0: blocks lost: 1", ":frees_its_greeting:0: Passed"),
    ("googletest", "[  FAILED  ] LeakFree.ForgetsItsConnection", "[       OK ] LeakFree.ClosesItsConnection"),
])
def test_the_fixtures_fail_just_the_test_that_leaks(leaktrace, name, failed, passed):
    example = BUILD / "examples" / name
    if not example.exists():
        pytest.skip("its test framework was not found at build time")
    assert leaktrace.native(example).status == 0
    for env in [{}, {"CK_FORK": "no"}]:
        result = leaktrace.run(example, env=env)
        assert failed in result.stdout and passed in result.stdout


def test_the_annotated_example(leaktrace):
    result = leaktrace.run(BUILD / "examples/annotated", options=["--fail-on", "definite,objects"])
    assert "64 bytes in 1 block leaked by annotated; 1 object never destroyed" in result.stderr
    assert result.report["leaks"][0]["scope"] == "serve/request"
