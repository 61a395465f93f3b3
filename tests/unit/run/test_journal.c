/* The orders of journal entries that real process trees produce only now and then. */
#include "tool/run/journal.h"
#include "unit.h"

#include <glib/gstdio.h>

enum { RUN = 1, SHELL = 2, CHILD = 3, OTHER_PARENT = 9, MOST_STEPS = 6 };

struct step {
	enum journal_event event;
	int parent;
	char path[8];
};

/*
 * The entries for the pid CHILD, and the programs that should then have left a trace. "?" marks one in which the
 * runtime did not start, and "~" one that was superseded.
 */
static const struct {
	struct step steps[MOST_STEPS];
	const char *programs;
} cases[] = {
	/* fork or vfork, then exec */
	{ { { JOURNAL_FORKED, SHELL, "sh" }, { JOURNAL_EXEC, SHELL, "app" }, { JOURNAL_STARTED, SHELL, "app" } },
	  "app" },
	{ { { JOURNAL_FORKED, SHELL, "sh" }, { JOURNAL_EXEC, SHELL, "static" } }, "static?" },
	{ { { JOURNAL_FORKED, SHELL, "sh" }, { JOURNAL_EXEC, SHELL, "x" }, { JOURNAL_EXEC_FAILED, SHELL } }, "sh" },
	{ { { JOURNAL_EXEC, SHELL, "x" }, { JOURNAL_EXEC_FAILED, SHELL } }, "" },
	/* an exec that bypassed libc */
	{ { { JOURNAL_FORKED, SHELL, "sh" }, { JOURNAL_STARTED, SHELL, "app" } }, "app" },
	/* posix_spawn, whichever side writes first */
	{ { { JOURNAL_SPAWNED, SHELL, "app" }, { JOURNAL_STARTED, SHELL, "app" } }, "app" },
	{ { { JOURNAL_STARTED, SHELL, "app" }, { JOURNAL_SPAWNED, SHELL, "app" } }, "app" },
	{ { { JOURNAL_STARTED, SHELL, "env" },
	    { JOURNAL_EXEC, SHELL, "app" },
	    { JOURNAL_STARTED, SHELL, "app" },
	    { JOURNAL_SPAWNED, SHELL, "env" } },
	  "app" },
	{ { { JOURNAL_STARTED, SHELL, "env" }, { JOURNAL_EXEC, SHELL, "static" }, { JOURNAL_SPAWNED, SHELL, "env" } },
	  "static?" },
	/* the pid is used again */
	{ { { JOURNAL_EXEC, SHELL, "static" }, { JOURNAL_FORKED, SHELL, "sh" } }, "static?~ sh" },
	{ { { JOURNAL_EXEC, SHELL, "static" }, { JOURNAL_STARTED, OTHER_PARENT, "sh" } }, "static?~ sh" },
	{ { { JOURNAL_FORKED, SHELL, "killed" }, { JOURNAL_SPAWNED, SHELL, "static" } }, "killed~ static?" },
	/* another run takes over */
	{ { { JOURNAL_FORKED, SHELL, "run" }, { JOURNAL_HANDED_OVER, SHELL, "app" } }, "" },
	{ { { JOURNAL_FORKED, SHELL, "run" }, { JOURNAL_HANDED_OVER, SHELL, "x" }, { JOURNAL_EXEC_FAILED, SHELL } },
	  "run" },
};

static GString *write_journal(const struct step *steps)
{
	static const char header[JOURNAL_HEADER_SIZE];
	GString *content = g_string_new_len(header, sizeof header);

	for (const struct step *step = steps; step->event; step++) {
		struct journal_entry entry = { sizeof entry + sizeof step->path, step->event, 0, CHILD, step->parent };

		g_string_append_len(content, (const char *)&entry, sizeof entry);
		g_string_append_len(content, step->path, sizeof step->path);
	}
	return content;
}

static char *replay(const char *content, size_t size)
{
	g_autofree char *directory = g_dir_make_tmp(NULL, NULL), *path = g_build_filename(directory, RUN_JOURNAL, NULL);
	g_autofree char *results = g_build_filename(directory, RUN_RESULTS, NULL);
	GString *programs = g_string_new("");

	ck_assert(g_file_set_contents_full(path, content, (gssize)size, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	ck_assert(g_file_set_contents_full(results, "", 0, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	struct journal *journal = journal_read(directory, &(struct journal_program){ SHELL, RUN, "sh" }, NULL);

	g_remove(path);
	g_remove(results);
	g_remove(directory);
	for (unsigned i = 1; i < journal->programs->len; i++) {
		const struct journal_program *program = journal->programs->pdata[i];

		g_string_append_printf(programs, "%s%s%s%s", i > 1 ? " " : "", program->path,
				       program->runtime_started ? "" : "?", program->superseded ? "~" : "");
	}
	journal_free(journal);
	return g_string_free(programs, false);
}

START_TEST(finds_the_programs_to_check)
{
	g_autoptr(GString) content = write_journal(cases[_i].steps);
	g_autofree char *programs = replay(content->str, content->len);

	ck_assert_str_eq(programs, cases[_i].programs);
}

START_TEST(ends_at_a_torn_entry)
{
	g_autoptr(GString) content = write_journal(cases[0].steps);
	g_autofree char *programs = replay(content->str, content->len - (size_t)_i);

	ck_assert_str_eq(programs, "app?");
}

Suite *unit_suite(void)
{
	Suite *suite = suite_create("journal");
	TCase *tests = tcase_create("journal");

	tcase_add_loop_test(tests, finds_the_programs_to_check, 0, COUNT_OF(cases));
	tcase_add_loop_test(tests, ends_at_a_torn_entry, 1, sizeof(struct journal_entry) + 8);
	suite_add_tcase(suite, tests);
	return suite;
}
