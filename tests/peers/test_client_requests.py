"""Valgrind's client requests."""

import pytest

from harness import SUBJECTS, functions

ON = ["--client-requests"]


@pytest.fixture(params=["-O0", "-O2"])
def client(request, build, leaktrace):
    if leaktrace.command.read_bytes()[18] != 62:  # EM_X86_64
        pytest.skip("client requests are answered only on x86-64")
    build(SUBJECTS / "client_requests.c", "-DLIB", "-shared", "-fPIC", name="library.so")
    return build(SUBJECTS / "client_requests.c", request.param)


def lost(result):
    return sorted((leak["bytes"], leak["allocator"]) for leak in result.report["leaks"])


@pytest.mark.parametrize(("options", "answer"), [([], 0), (ON, 1), (["--leak-check=full"], 1),
                                                 (["--leak-check=full", "--no-client-requests"], 0)])
def test_every_module_and_thread_is_answered_on_request(options, answer, leaktrace, client):
    result = leaktrace.run(client, "asks", options=options)
    assert result.status == 0
    assert result.stdout == f"main {answer} 18 {5 * answer}\nthread {answer}\nlibrary {answer}\nlibrary {answer}\n"


def test_counts_are_those_of_the_last_check(leaktrace, client):
    result = leaktrace.run(client, "counts", options=ON)
    assert result.stdout == "330 in 2, 50 7 0, 2 errors\n" and "asked for a leak check" in result.stderr


def test_counts_follow_suppressions(leaktrace, client, tmp_path):
    (tmp_path / "known").write_text("leak:lose\n")
    suppressed = leaktrace.run(client, "counts", options=[*ON, "--suppressions", "known"])
    assert suppressed.stdout.startswith("0 in 0, 50 7 330")


def test_custom_blocks_are_checked_and_their_container_is_not(leaktrace, client):
    result = leaktrace.run(client, "custom", options=[*ON, "--verify-stacks"])
    assert lost(result) == [(12, "VALGRIND_MALLOCLIKE_BLOCK")]
    assert functions(result.report["leaks"][0]["stack"]) == ["custom", "main"]
    assert [error["kind"] for error in result.report["errors"]] == ["double-free"]


def test_a_suppression_of_valgrinds_starts_at_the_caller(leaktrace, client, tmp_path):
    (tmp_path / "known").write_text("{\nmine\nMemcheck:Leak\nfun:custom\nfun:main\n}\n")
    assert lost(leaktrace.run(client, "custom", options=[*ON, "--suppressions", "known"])) == []


def test_pools_are_moved_trimmed_and_changed(leaktrace, client):
    result = leaktrace.run(client, "pools", options=ON)
    assert (result.stdout, [size for size, _ in lost(result)], result.report["errors"]) == ("0 1\n", [7, 40], [])


@pytest.mark.parametrize(("option", "status", "note"), [
    ("--leak-check=no", 0, "turned its leak check off"), ("--suppressions=known", 0, "1 block suppressed"),
    ("--leak-check=full", 23, "30 bytes"), ("--time-stamp=yes", 23, "VALGRIND_CLO_CHANGE can only")])
def test_changed_options(option, status, note, leaktrace, client, tmp_path):
    (tmp_path / "known").write_text("leak:lose\n")
    result = leaktrace.run(client, "changes", option, options=ON)
    assert result.status == status and note in result.stderr
