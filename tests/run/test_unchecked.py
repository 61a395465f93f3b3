"""Processes that cannot be checked run as usual, are named with the true reason, and never pass in silence."""

import shutil
import subprocess

import pytest

import harness

AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]
SHOWS_PRELOAD = """
    #include <stdio.h>
    #include <stdlib.h>
    int main(void) { printf("ok %s\\n", getenv("LD_PRELOAD") ? getenv("LD_PRELOAD") : "-"); }
"""
STARTS = """
    #define _GNU_SOURCE
    #include <dlfcn.h>
    #include <errno.h>
    #include <spawn.h>
    #include <stdio.h>
    #include <stdlib.h>
    #include <string.h>
    #include <sys/wait.h>
    #include <unistd.h>
    int main(int count, char **arguments) {
        __typeof__(&posix_spawn) spawn = dlsym(RTLD_DEFAULT, arguments[1]);
        int child, error = 0;
        if (getenv("EFFECTIVE") && seteuid(65534))
            return 2;
        if (getenv("BARE"))
            clearenv();
        if (strcmp(arguments[1], "system") == 0)
            system(arguments[2]);
        else if (strcmp(arguments[1], "popen") == 0)
            pclose(popen(arguments[2], "w"));
        else if (!(error = spawn(&child, arguments[2], NULL, NULL, arguments + 2, environ)))
            wait(NULL);
        printf("%s\\n", error == ENOSYS ? "unsupported" : environ && *environ ? "full" : "empty");
    }
"""


def assert_unchecked(result, reason):
    assert (result.status, result.report["verdict"]) == (125, "unchecked"), result.stderr
    assert reason in result.report["reason"]


@pytest.fixture
def musl(build):
    if harness.EMULATION or not shutil.which("musl-gcc"):
        pytest.skip("there is no musl-gcc")
    return build(SHOWS_PRELOAD, name="musl", compiler="musl-gcc")


@pytest.fixture
def starts(build):
    return build(STARTS, name="starts")


@pytest.mark.parametrize("command", [["./musl"], ["sh", "-c", "./musl; :"], ["./script"], ["env", "./script"],
                                     ["./starts", "posix_spawn", "./musl"], ["./starts", "system", "./musl"]])
def test_a_musl_program_runs_and_is_unchecked(leaktrace, musl, starts, tmp_path, command):
    (tmp_path / "script").write_text(f"#! {musl}\n")
    (tmp_path / "script").chmod(0o755)
    result = leaktrace.run(*command, options=["--allocator", "jemalloc"])
    assert result.stdout.startswith("ok -\n")
    assert_unchecked(result, "musl does not use glibc's dynamic loader")


def test_a_musl_program_is_found_where_a_spawn_changes_to(leaktrace, musl, build, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    musl.rename(tmp_path / "elsewhere/musl")
    result = leaktrace.run(build("""
        #define _GNU_SOURCE
        #include <spawn.h>
        #include <sys/wait.h>
        #include <unistd.h>
        posix_spawn_file_actions_t actions;
        int main(int count, char **arguments) {
            posix_spawn_file_actions_adddup2(&actions, 1, 5);
            posix_spawn_file_actions_addchdir_np(&actions, "elsewhere");
            posix_spawn(NULL, "./musl", &actions, NULL, arguments, environ);
            wait(NULL);
        }"""))
    assert result.stdout == "ok -\n"
    assert_unchecked(result, "elsewhere/musl does not use glibc's dynamic loader")


def test_under_plain_preload_a_musl_child_keeps_the_other_preloads(leaktrace, musl):
    result = leaktrace.native("env", "./musl", env={"LD_PRELOAD": f"{leaktrace.library} libm.so.6"})
    assert (result.status, result.stdout) == (0, "ok libm.so.6\n")
    assert "musl is not checked: it does not use glibc" in result.stderr


def test_a_copy_of_the_loader_is_as_good_as_the_original(leaktrace, build, tmp_path):
    headers = subprocess.check_output(["readelf", "-l", build(harness.SUBJECTS / "leaky.c")], text=True)
    loader = headers.split("interpreter: ")[1].split("]")[0]
    copy = shutil.copy(harness.EMULATION.get("QEMU_LD_PREFIX", "") + loader, tmp_path / "loader")
    program = build(harness.SUBJECTS / "leaky.c", f"-Wl,--dynamic-linker={copy}")
    assert leaktrace.run("env", program).total("definite") == (1, 100)


@pytest.mark.parametrize("function", ["pidfd_spawn", "pidfd_spawnp"])
def test_children_of_pidfd_spawn_are_followed(leaktrace, starts, leaky, build, function):
    result = leaktrace.run(starts, function, leaky, env={"BARE": "1"})
    if result.stdout == "unsupported\n":
        pytest.skip("glibc has pidfd_spawn from 2.39 on")
    assert (result.status, result.total("definite")) == (23, (1, 100))
    static = build(harness.SUBJECTS / "leaky.c", "-static", name="static")
    assert_unchecked(leaktrace.run(starts, function, static), "statically linked")


@pytest.mark.parametrize("function", ["posix_spawn", "system", "popen"])
def test_a_child_started_after_seteuid_is_named_with_the_reason(leaktrace, starts, leaky, public, function):
    result = leaktrace.run(starts, function, shutil.copy(leaky, public), env={"EFFECTIVE": "1"})
    [child] = [process for process in result.report["processes"] if process["state"] != "checked"]
    assert child["state"] == "unchecked" and "as after seteuid" in child["reason"]


@pytest.mark.parametrize("function", ["system", "popen"])
def test_the_run_directory_reaches_no_command_line(leaktrace, starts, leaky, function):
    trace = leaktrace.directory / "calls"
    result = leaktrace.native("strace", "-f", "-s", "4096", "-e", "trace=execve", "-o", trace, leaktrace.command,
                              "run", starts, function, f"{leaky}; echo $LEAKTRACE_RUN", env={"BARE": "1"})
    _, directory, afterwards = result.stdout.split()
    assert (result.status, afterwards) == (23, "empty")
    assert directory.startswith("/") and directory not in trace.read_text()


def test_the_run_directory_is_private_unless_a_child_could_change_its_user(leaktrace, prefix, public):
    command = shutil.copytree(prefix, public / "prefix", symlinks=True) / "bin/leaktrace"
    modes = ["run", "sh", "-c", 'stat -c %a "$LEAKTRACE_RUN/.." "$LEAKTRACE_RUN" "$LEAKTRACE_RUN/journal"']
    assert harness.execute([*AS_NOBODY, command, *modes], public).stdout.split() == ["700", "700", "600"]
    assert harness.execute([command, *modes], public).stdout.split() == ["711", "1733", "666"]


@pytest.mark.parametrize("victim", ["./leaky", "/bin/true"])
def test_a_deleted_trace_is_noticed(leaktrace, leaky, clean, tmp_path, victim):
    result = leaktrace.run("sh", "-c", f'{victim}; rm "$LEAKTRACE_RUN"/*.trace; ./clean', env={"TMPDIR": tmp_path},
                           options=["--profile"])
    assert_unchecked(result, f"{victim.split('/')[-1]} left a result that was then deleted")


def test_a_small_trace_needs_no_file(leaktrace, leaky, clean):
    result = leaktrace.run("sh", "-c", './clean; ./leaky; ls "$LEAKTRACE_RUN"')
    assert (result.status, result.stdout, result.total("definite")) == (23, "ok\nok\njournal\nresults\n", (1, 100))


@pytest.mark.parametrize("damage, complaint", [("rm results", "removed or damaged"),
                                               ("printf x >>results", "the list of them is damaged")])
def test_lost_results_are_noticed(leaktrace, clean, damage, complaint):
    result = leaktrace.tool("run", "--only", "clean", "sh", "-c", f'./clean; cd "$LEAKTRACE_RUN"; {damage}')
    assert result.status == 125 and complaint in result.stderr


def test_a_damaged_trace_among_the_results_is_noticed(leaktrace, leaky):
    script = '''./leaky 0 marker; cd "$LEAKTRACE_RUN"; at=$(grep -abo marker results | head -n 1)
                printf x | dd of=results bs=1 seek="${at%:*}" conv=notrunc'''
    result = leaktrace.tool("run", "sh", "-c", script)
    assert result.status == 125 and "its checksum does not match" in result.stderr


def test_a_damaged_journal_is_noticed(leaktrace, clean):
    result = leaktrace.run("sh", "-c", './clean; printf x >>"$LEAKTRACE_RUN/journal"', options=["--only", "clean"])
    assert_unchecked(result, "the list of them is damaged")


KILLED = "./clean; ./mishap raise 9; :"


def test_the_last_line_counts_a_gated_process_that_was_killed(leaktrace, clean, mishap):
    result = leaktrace.run("sh", "-c", KILLED, options=["--fail-on", "all", "--show", "none"])
    assert result.status == 0
    assert "1 gated process killed or still running, and not checked" in result.stderr.splitlines()[-1]


def test_fail_on_killed_makes_that_unchecked_now_and_later(leaktrace, clean, mishap):
    result = leaktrace.run("sh", "-c", KILLED, options=["--fail-on", "definite,killed", "--dir", "traces"])
    assert_unchecked(result, "was killed, so it was not checked")
    assert leaktrace.tool("report", "traces").status == 125


def test_fail_on_killed_spares_what_is_not_gated(leaktrace, clean, mishap):
    assert leaktrace.run("sh", "-c", KILLED, options=["--fail-on", "killed", "--skip", "mishap"]).status == 0


def test_killed_is_nothing_to_show(leaktrace, clean):
    assert leaktrace.tool("run", "--show", "killed", clean).status == 125
