"""What the library finds: descriptors, streams, mappings, threads, children and bad closes."""

import json
from collections import Counter

import pytest

from harness import SUBJECTS, functions

ALL = ["--fail-on", "errors,resources"]
UNIT = 64 << 10


def tracked(leaktrace, *command):
    return leaktrace.run(*command, options=ALL)


def by_function(result):
    counts = Counter()
    for resource in result.report["resources"]:
        counts[resource["function"]] += resource["count"]
    return counts


def own_functions(stack):
    return [name for name, frame in zip(functions(stack), stack) if "/tests/" in (frame["file"] or "")]


def assert_clean(result):
    assert (result.status, result.report["resources"], result.report["errors"]) == (0, [], []), result.stderr


@pytest.mark.parametrize("way", ["run", "preload"])
def test_one_of_each_kind_is_found_with_its_stack(leaktrace, forgotten, way):
    result = getattr(leaktrace, way)(forgotten, env={"LEAKTRACE_FAIL_ON": "resources"})
    found = [resource for report in result.reports for resource in report["resources"]]
    assert (result.status, result.stdout) == (23, "ok\n")
    assert [(each["kind"], each["count"], each["bytes"], functions(each["stack"])) for each in found] == [
        (kind, 1, 1 << 20 if kind == "mapping" else 0, [f"forget_{kind}", "main"])
        for kind in ("descriptor", "stream", "mapping", "thread", "child")]
    assert [each["description"] for each in found[:3]] == ["/dev/null", "/dev/null", "anonymous memory"]


@pytest.mark.parametrize("options", [[], ["--fail-on", "definite,indirect,errors,objects", "--show", "all"]])
def test_nothing_is_tracked_unless_it_is_named(leaktrace, forgotten, descriptors, options):
    result = leaktrace.run(forgotten, options=options)
    assert_clean(result)
    assert set(result.report["resource_totals"].values()) == {None}
    assert_clean(leaktrace.run(descriptors, "double_close", options=options))


def test_all_leaves_resources_out(leaktrace, descriptors):
    assert_clean(leaktrace.run(descriptors, "some", options=["--fail-on", "all"]))


@pytest.mark.parametrize(("word", "kind"), [("descriptors", "descriptor"), ("streams", "stream"),
                                            ("mappings", "mapping"), ("threads", "thread"), ("children", "child")])
def test_each_kind_is_gated_or_shown_alone(leaktrace, forgotten, word, kind):
    for option, status in (("--fail-on", 23), ("--show", 0)):
        result = leaktrace.run(forgotten, options=[option, word])
        assert (result.status, [each["kind"] for each in result.report["resources"]]) == (status, [kind])


def test_every_way_to_get_a_descriptor(leaktrace, descriptors):
    result = tracked(leaktrace, descriptors, "every_way")
    assert by_function(result) == {
        "open": 3, "openat": 2, "creat": 1, "mkstemp": 1, "mkostemps": 1, "memfd_create": 1, "pipe": 2, "pipe2": 2,
        "socketpair": 2, "dup": 1, "dup2": 1, "dup3": 1, "fcntl": 1, "eventfd": 2, "timerfd_create": 1, "signalfd": 1,
        "epoll_create": 1, "epoll_create1": 1, "inotify_init1": 1, "recvmsg": 1, "recvmmsg": 1}
    assert all("every_way" in functions(each["stack"]) for each in result.report["resources"])
    described = {each["function"]: each["description"] for each in result.report["resources"]}
    assert [described[name] for name in ("pipe", "eventfd", "recvmsg", "socketpair", "creat")] == [
        "pipe", "eventfd", "/dev/null", "AF_UNIX socket <unknown>", str(leaktrace.directory / "made")]


@pytest.mark.parametrize("flags", [["-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64", "-Wl,-z,now"],
                                   ["-no-pie", "-fno-pie"]])
def test_however_the_program_binds_to_libc(leaktrace, build, flags):
    source = """
        #include <fcntl.h>
        #include <stdio.h>
        #include <unistd.h>
        int (*volatile duplicate)(int) = dup;
        int main(int count, char **words) { return duplicate(open("/dev/null", count - 1)) < 0 || !tmpfile(); }"""
    assert by_function(tracked(leaktrace, build(source, *flags))) == {"open": 1, "dup": 1, "tmpfile": 1}


def test_a_deepbind_library_and_an_older_symbol_version(leaktrace, build):
    build("""
        #include <pthread.h>
        #include <sys/eventfd.h>
        #ifdef __x86_64__
        __asm__(".symver pthread_create, pthread_create@GLIBC_2.2.5");
        #endif
        static void *end(void *unused) { return unused; }
        int leak(void) { pthread_t thread; return pthread_create(&thread, 0, end, 0) + eventfd(0, 0) < 0; }""",
          "-shared", "-fPIC", name="libleak.so")
    program = build(f"""
        #include <dlfcn.h>
        #include "{SUBJECTS}/settle.h"
        int main(void) {{
            ((int (*)(void))dlsym(dlopen("./libleak.so", RTLD_LAZY | RTLD_DEEPBIND), "leak"))();
            await_threads();
        }}""")
    assert by_function(tracked(leaktrace, program)) == {"eventfd": 1, "pthread_create": 1}


def test_a_socket_is_described_by_its_peer(leaktrace, descriptors):
    result = tracked(leaktrace, descriptors, "connection")
    assert {each["function"]: each["description"] for each in result.report["resources"]} == {
        "accept4": f"AF_INET socket {result.stdout}",
        "socket": "AF_INET socket " + " <-> ".join(reversed(result.stdout.split(" <-> ")))}


def test_a_stream_is_reported_once(leaktrace, descriptors):
    result = tracked(leaktrace, descriptors, "streams")
    assert {each["kind"] for each in result.report["resources"]} == {"stream"}
    assert {each["function"]: each["description"] for each in result.report["resources"]} == {
        "fopen": "/dev/null", "fdopen": "/dev/null", "tmpfile": "/dev/zero", "opendir": "/", "fdopendir": "/",
        "fmemopen": "no file", "open_memstream": "no file", "fopencookie": "no file"}


@pytest.mark.parametrize("case", [["tidy"], ["library"], ["loops"], ["threads", "5000"]], ids=lambda case: case[0])
def test_no_finding(leaktrace, descriptors, case):
    assert_clean(tracked(leaktrace, descriptors, *case))


def test_inherited_descriptors_never_count(leaktrace, descriptors):
    assert_clean(tracked(leaktrace, "sh", "-c", f"exec 7</dev/null; exec {descriptors} some 0"))


def test_what_no_wrapper_saw_has_no_stack_and_is_not_the_childs(leaktrace, descriptors):
    [found] = tracked(leaktrace, descriptors, "unseen").report["resources"]
    assert (found["description"], found["count"], found["stack"]) == ("/dev/zero", 1, [])


def test_children_answer_for_their_own_descriptors(leaktrace, descriptors):
    result = tracked(leaktrace, descriptors, "children")
    assert [(each["function"], each["count"], len(each["pids"])) for each in result.report["resources"]] == [
        ("eventfd", 2, 2), ("open", 1, 1)]


def test_a_close_that_was_cancelled_closes_nothing(leaktrace, descriptors):
    [found] = tracked(leaktrace, descriptors, "cancelled").report["resources"]
    assert own_functions(found["stack"]) == ["open_null", "close_when_cancelled"]


def test_a_process_that_has_used_up_its_descriptors(leaktrace, descriptors):
    assert by_function(tracked(leaktrace, descriptors, "exhausted")) == {"open": 17}
    assert by_function(leaktrace.preload(descriptors, "exhausted", env={"LEAKTRACE_SHOW": "resources"})) == {"open": 17}


@pytest.mark.parametrize(("case", "count", "opener"), [
    ("double_close", 1, "open"), ("stream_closed_twice", 1, "fopen"), ("array_closed_twice", 6, "open")])
def test_a_double_close_has_three_stacks(leaktrace, descriptors, case, count, opener):
    result = tracked(leaktrace, descriptors, case)
    [error] = result.report["errors"]
    assert (result.status, error["kind"], error["count"], error["descriptor"]) == (23, "double-close", count, 3)
    assert case in functions(error["stack"])
    assert functions(error["block"]["freed"])[:2] == ["first_close", case]
    assert case in functions(error["block"]["allocated"]) and error["block"]["allocator"] == opener


@pytest.mark.parametrize(("options", "status"), [(["--fail-on", "descriptors"], 23), (["--show", "descriptors"], 23),
                                                 (["--show", "descriptors", "--fail-on", "definite"], 0)])
def test_an_invalid_close(leaktrace, descriptors, options, status):
    result = leaktrace.run(descriptors, "invalid_close", options=options)
    assert (result.status, [error["kind"] for error in result.report["errors"]]) == (status, ["invalid-close"])
    assert "invalid-close: close of descriptor 77, which was never open" in result.stderr


def test_opening_and_closing_leaves_memory_flat(leaktrace, descriptors):
    result = tracked(leaktrace, descriptors, "endurance", "120000")
    assert_clean(result)
    assert int(result.stdout) < 450  # KiB; a word for each round would be twice that


def test_lost_mappings_count_what_is_left(leaktrace, lifetimes):
    result = leaktrace.run(lifetimes, "lost_mappings", options=["--fail-on", "definite,mappings"])
    found = {next(name for name in functions(each["stack"]) if name != "map"): each
             for each in result.report["resources"]}
    assert {name: (each["count"], each["bytes"]) for name, each in found.items()} == {
        "lose_self_pointing": (1, UNIT), "lose_middle_unmapped": (1, 3 * UNIT), "lose_grown": (1, 5 * UNIT),
        "lose_file": (1, 2 * UNIT)}
    assert found["lose_file"]["description"] == str(lifetimes)
    assert result.total("definite") == (0, 0)  # for blocks, a lost mapping is still a root


def test_why_says_what_holds_a_mapping(leaktrace, lifetimes):
    assert_clean(leaktrace.run(lifetimes, "held_mappings", options=[*ALL, "--output", "held.trace"]))
    paths = {each["bytes"] // UNIT: each["path"]
             for each in json.loads(leaktrace.tool("why", "--json", "held.trace").stdout)["mappings"]}
    assert paths[1][0].startswith("global inner") and paths[64][0].startswith("global moved")
    assert paths[3][0].startswith("global holder")
    assert paths[3][1:] == ["memory from make_holder", "memory from map", "1 mapping, 192.0 KiB, from map"]
    unwrapped = " ".join(leaktrace.tool("why", "held.trace").stdout.split())
    assert "→ memory from make_holder → 1 mapping, 128.0 KiB, from map" in unwrapped


def test_only_threads_that_ended_joinable_count(leaktrace, lifetimes):
    assert by_function(tracked(leaktrace, lifetimes, "threads")) == {"pthread_create": 3, "thrd_create": 1}


def test_only_children_that_ended_unreaped_count(leaktrace, lifetimes):
    result = leaktrace.run(lifetimes, "children", options=["--fail-on", "children"])
    assert by_function(result) == {"fork": 1, "posix_spawn": 1, "vfork": 1, "_Fork": 1}
    assert sum(each["description"].endswith("exit status 7") for each in result.report["resources"]) == 1
    assert_clean(tracked(leaktrace, lifetimes, "ignored_children"))


def test_checks_scopes_and_pauses(leaktrace, descriptors):
    result = tracked(leaktrace, descriptors, "annotated")
    assert result.stdout == "0 1 0"
    assert "born in scope request" in result.stderr and "leaktrace: 1 resource leaked" in result.stderr
    assert {each["function"]: (each["count"], each["scope"]) for each in result.report["resources"]} == {
        "open": (1, None), "epoll_create1": (1, "last")}
    assert leaktrace.run(descriptors, "annotated", options=["--show", "descriptors"]).stdout == "0 0 0"


def test_a_running_process_is_not_blamed_for_the_checks_own_descriptors(leaktrace):
    check = f"{leaktrace.command} check --fail-on descriptors --output out.json $$"
    script = f"exec 7</dev/null; LD_PRELOAD= {check}; exit 0"
    leaktrace.native("bash", "-c", script,
                     env={"LD_PRELOAD": leaktrace.library, "LEAKTRACE_LIVE": "1", "LEAKTRACE_SHOW": "descriptors"})
    found = json.loads((leaktrace.directory / "out.json").read_text())["resources"]
    assert [each["description"] for each in found] == ["/dev/null"]


@pytest.mark.parametrize("way", ["run", "preload"])
@pytest.mark.parametrize("shell", ["bash", "dash"])
def test_a_shell_answers_only_for_what_its_script_opened(leaktrace, shell, way):
    def outcome(script):
        (leaktrace.directory / "script").write_text(script)
        result = getattr(leaktrace, way)(shell, "script", env={"LEAKTRACE_FAIL_ON": "errors,resources"})
        return result.status, [each["description"] for report in result.reports for each in report["resources"]]

    assert outcome("set -e; word=$(echo a | cat); echo $word | cat; { exit 0; } >/dev/null") == (0, [])
    assert outcome("exec 7</dev/zero; exit 0") == (23, ["/dev/zero"])
