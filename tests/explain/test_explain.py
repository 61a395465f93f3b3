"""leaktrace explain: what last held each leak, and when that ended."""

import re
import signal
from pathlib import Path

import pytest

import harness
from harness import SUBJECTS, functions


@pytest.fixture
def probes(leaktrace):
    """For the tests that need returns to be watched, or instructions stepped through."""
    if leaktrace.command.read_bytes()[18] != 62:  # EM_X86_64
        pytest.skip("returns and instructions are watched only on x86-64")


@pytest.fixture
def losses(build):
    return build(SUBJECTS / "losses.c")


def explain(leaktrace, *command, **arguments):
    return leaktrace.run(*command, verb="explain", **arguments)


def only_loss(result):
    [leak] = [leak for leak in result.report["leaks"] if leak["kind"] == "definite"]
    assert result.status == 23
    return leak["lost"]


def sentence(loss):
    return re.sub(r" \([^()]*:\d+\)", "", loss["description"])


def source_line(frame):
    return Path(frame["file"]).read_text().splitlines()[frame["line"] - 1].strip()


PART = "last held by node->name.parts[2], in a block from node_new"
RETURNED = "which returned without freeing it"
RELEASED = {
    "through_wrapper": f"{PART}, which node_free freed",
    "racing": f"{PART}, which node_free freed",
    "in_child": f"{PART}, which node_free freed",
    "shrunk": "last held by items[5], in a block from filled_array, which trim shrank",
    "grown_then_freed": "last held by items[5], in a block from grown_then_freed, which grown_then_freed freed",
    "unmapped": "last held by a word of memory that the program mapped, which unmapped unmapped",
}
WATCHED = {
    "global": ("overwritten", "last held by the global settings.title, until reset_settings overwrote it"),
    "wiped": ("overwritten", f"{PART}, until wipe overwrote it"),
    "in_thread": ("overwritten", f"{PART}, until wipe overwrote it"),
    "local_overwritten": ("overwritten",
                          "last held by own.title, a local of local_overwritten, until clear overwrote it"),
    "brief_member": ("overwritten", f"{PART}, until wipe overwrote it"),
    "brief_global": ("overwritten", "last held by the global settings.title, until reset_settings overwrote it"),
    "thread_result": ("unknown", "where it was lost is not known: it was last seen as the result of a thread"),
    "taken_out": ("returned", f"last held by taken, a local of taken_out, {RETURNED}"),
    "detached": ("returned", f"last held by taken, a local of detached, {RETURNED}"),
    "out_parameter": ("returned", f"last held by own.title, a local of out_parameter, {RETURNED}"),
    "ignored": ("returned", f"last held by a local of ignore_result, {RETURNED}"),
    "floating_result": ("returned", f"last held by a local of measure, {RETURNED}"),
    "behind_header": ("holder-freed", f"{PART}, which node_free freed"),
    "behind_inlined_header": ("returned", f"last known to be held by a local of behind_inlined_header, {RETURNED}"),
    "through_inlined": ("returned", f"last held by a local of through_inlined, {RETURNED}"),
    "recursive": ("returned", f"last held by deep, a local of recursive, {RETURNED}"),
    "rare": ("returned", f"last held by reply, a local of handle, {RETURNED}"),
    "cycle": ("returned", f"last held by family, a local of cycle, {RETURNED}"),
}


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("way", RELEASED)
def test_a_holder_that_was_released(way, level, leaktrace, build):
    loss = only_loss(explain(leaktrace, build(SUBJECTS / "losses.c", level), way))
    assert (loss["how"], sentence(loss)) == ("holder-freed", RELEASED[way])


@pytest.mark.parametrize("level", ["-O0", "-O2"])
@pytest.mark.parametrize("way", WATCHED)
def test_a_pointer_that_was_overwritten_or_went_out_of_scope(way, level, leaktrace, build, probes):
    loss = only_loss(explain(leaktrace, build(SUBJECTS / "losses.c", level), way))
    assert (loss["how"], sentence(loss)) == WATCHED[way]


def test_three_blocks_from_one_helper_get_three_answers(leaktrace, build, probes):
    result = explain(leaktrace, build(SUBJECTS / "where_lost.c"))
    scratch, label, title = (leak["lost"] for leak in result.report["leaks"])
    assert (scratch["how"], functions(scratch["stack"])) == ("returned", ["greet", "main"])
    assert (label["how"], source_line(label["stack"][0])) == ("holder-freed", "free(user);")
    assert (label["holder"]["offset"], label["holder"]["member"]) == (16, "label")
    assert functions(label["holder"]["allocated"]) == ["user_new", "main"]
    assert (title["how"], source_line(title["stack"][0])) == ("overwritten", 'user->title = text_new("member");')
    assert "  last held by user->label, in a block from user_new, which user_free freed (" in result.stderr
    assert result.stdout == "hello there, member\n" and "leaktrace explain" not in result.stderr


def test_the_ways_of_cpp(leaktrace, build, probes):
    result = explain(leaktrace, build(SUBJECTS / "losses.cpp"))
    left = "which was left by an exception, a longjmp or the end of its thread"
    assert {leak["bytes"]: sentence(leak["lost"]) for leak in result.report["leaks"]} == {
        56: f"last held by scratch, a local of parse, {left}",
        40: "last held by session->buffer, in a block from main, which close_session freed",
        33: f"last held by last, a local of leave_thread, {left}",
        18: f"last held by kept, a local of survive, {RETURNED}",
        4: "last held by the word at offset 0 of a block of 256 bytes from drop_vector, which drop_vector freed",
    }


def test_a_function_that_longjmp_left(leaktrace, losses, probes):
    assert "a local of give_up, which was left by" in sentence(only_loss(explain(leaktrace, losses, "jumped")))


def test_blocks_of_one_leak_that_were_lost_in_two_ways(leaktrace, losses, probes):
    loss = only_loss(explain(leaktrace, losses, "two_ways"))
    assert {each["how"] for each in (loss, *loss["others"])} == {"holder-freed", "overwritten"}


def test_the_earlier_holder_is_noted(leaktrace, losses, probes):
    notes = only_loss(explain(leaktrace, losses, "taken_out"))["notes"]
    assert notes[-1].startswith("before that it was held by node->name.parts[2], in a block from node_new")


def test_a_holder_that_a_local_outlived_is_noted(leaktrace, build, probes):
    loss = only_loss(explain(leaktrace, build(SUBJECTS / "losses.c", "-O0"), "brief_beside_local"))
    assert sentence(loss) == f"last held by kept, a local of brief_beside_local, {RETURNED}"
    assert loss["notes"][-1].startswith("for a while it was also held by node->name.parts[2]")


def test_a_pointer_that_moves_on_between_two_calls(leaktrace, losses, probes):
    assert "the global settings.title, until reset_settings" in sentence(
        only_loss(explain(leaktrace, losses, "brief_after_move")))


def test_a_free_behind_one_of_several_jumps_is_not_pinned_on_the_first(leaktrace, build):
    loss = only_loss(explain(leaktrace, build(SUBJECTS / "losses.c", "-O2"), "through_jumps"))
    assert "which dispatch or a function that it called freed" in loss["description"]


def test_an_inlined_function_may_have_returned_its_copy(leaktrace, build, probes):
    loss = only_loss(explain(leaktrace, build(SUBJECTS / "losses.c", "-O2"), "stolen_inline"))
    assert sentence(loss).startswith("last known to be held by the global settings.title")
    assert loss["notes"][0].endswith("may have returned it to stolen_inline")


def test_a_store_too_far_from_a_call_is_placed_between_two(leaktrace, losses):
    loss = only_loss(explain(leaktrace, losses, "late"))
    assert sentence(loss) == "last held by the global settings.title, until it was overwritten between two calls"
    assert "other_work" in functions(loss["before"]) and functions(loss["stack"])[:2] == ["node_new", "late"]


def test_without_debug_information_a_member_is_an_offset(leaktrace, build):
    loss = only_loss(explain(leaktrace, build(SUBJECTS / "losses.c", "-g0"), "through_wrapper"))
    assert (loss["how"], loss["holder"]["offset"], loss["holder"]["member"]) == ("holder-freed", 48, None)


def test_a_leak_that_does_not_recur_is_not_guessed_at(leaktrace, losses):
    loss = only_loss(explain(leaktrace, losses, "once"))
    assert (loss["how"], loss["stack"]) == ("unknown", [])
    assert loss["description"] == "where it was lost is not known: it did not leak when the command ran again"


def test_input_from_a_file_is_read_again(leaktrace, losses, tmp_path):
    (tmp_path / "input").write_text("y")
    result = leaktrace.native("sh", "-c", '"$0" explain -- "$1" from_input <input', leaktrace.command, losses)
    assert "which node_free freed" in result.stderr


def test_a_clean_program_runs_once_and_keeps_its_status(leaktrace, tmp_path):
    result = explain(leaktrace, "sh", "-c", "echo ran >>log; exit 3")
    assert (result.status, (tmp_path / "log").read_text()) == (3, "ran\n")


def test_an_interrupt_ends_every_process_and_still_reports(leaktrace, losses, tmp_path):
    with harness.started([leaktrace.command, "explain", "--", losses, "hangs_again"], tmp_path) as process:
        harness.wait_until((tmp_path / "daemon").exists)
        process.send_signal(signal.SIGINT)
        _, report = process.communicate(timeout=harness.TIME_LIMIT)
    assert process.returncode == 23 and "not known: the search was interrupted" in report
    assert not Path("/proc", (tmp_path / "daemon").read_text()).exists()


def test_sampling_is_refused(leaktrace, losses):
    result = explain(leaktrace, losses, options=["--sample", "1M"])
    assert result.status == 125 and "cannot be used with SAMPLE" in result.stderr


def test_a_failing_report_names_the_command_without_its_secrets(leaktrace, leaky, clean):
    report = leaktrace.run("./leaky", "0", "two words", "--password=hunter2").stderr
    assert "leaktrace explain -- ./leaky 0 'two words' '--password=***'\n" in report
    assert "leaktrace explain -- ./leaky\n" in leaktrace.preload("./leaky").stderr
    assert "explain" not in leaktrace.run(clean, options=["--show", "all"]).stderr.replace(str(clean), "")


def test_more_holders_than_can_be_stepped_after_at_once(leaktrace, build, probes, tmp_path):
    sizes = range(1, 41)
    lines = ["#include <stdlib.h>", "void *volatile slots[41];", "int main(void) {",
             *(f"slots[{size}] = malloc({size});" for size in sizes), "free(malloc(1));",
             *(f"slots[{size}] = 0;" for size in sizes), "free(malloc(1));", "}"]
    (tmp_path / "many.c").write_text("\n".join(lines))
    leaks = explain(leaktrace, build(tmp_path / "many.c", "-O0", "-fno-builtin")).report["leaks"]
    assert {leak["bytes"]: source_line(leak["lost"]["stack"][0]) for leak in leaks} == {
        size: f"slots[{size}] = 0;" for size in sizes}


UNION = """#include <stdlib.h>
struct node {
    int type;
    union { struct { char *url, *title; } link; long level[2]; struct { long size; char *text; }; } as;
};
int main(void) {
    struct node *volatile node = malloc(sizeof *node);
    node->as.link.title = malloc(5);
    free(node);
}
"""


def test_the_members_of_a_union_that_could_have_held_it_are_named(leaktrace, build):
    assert only_loss(explain(leaktrace, build(UNION, "-O0")))["holder"]["expression"] == "node->as.(link.title or text)"


@pytest.mark.parametrize("detail, runs_again", [("summary", False), ("all", True)])
def test_known_leaks_are_followed_only_if_they_are_listed(leaktrace, build, tmp_path, detail, runs_again):
    program = build(UNION, "-O0")
    assert leaktrace.run(program, options=["--baseline", "known", "--update-baseline"]).status == 0
    options = ["--baseline", "known", "--detail", detail]
    result = explain(leaktrace, "sh", "-c", f"echo >>log; {program}", options=options)
    assert result.status == 0
    assert ((tmp_path / "log").read_text() != "\n", "last held by" in result.stderr) == (runs_again, runs_again)
