/* The entries of a run's journal and results. The header, which the reader only passes on, stays zero. */
#include "fuzz.h"

#include <stdlib.h>
#include <unistd.h>

enum { RUN = 1, SHELL, CHILD };

static char *directory, *link_path, *results_path;

static void remove_directory(void)
{
	unlink(link_path);
	unlink(results_path);
	rmdir(directory);
}

static void make_directory(const char *journal)
{
	directory = g_dir_make_tmp("leaktrace-fuzz-XXXXXX", NULL);
	g_assert_nonnull(directory);
	link_path = g_build_filename(directory, RUN_JOURNAL, NULL);
	results_path = g_build_filename(directory, RUN_RESULTS, NULL);
	g_assert_true(symlink(journal, link_path) == 0 && atexit(remove_directory) == 0);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
	return fuzz_mutate_records(data, size, limit, seed);
}

bool fuzz_one(const uint8_t *data, size_t size)
{
	static const uint8_t header[JOURNAL_HEADER_SIZE];
	g_autoptr(GByteArray) content = g_byte_array_append(g_byte_array_new(), header, sizeof header);

	g_byte_array_append(content, data, size);

	const char *path = fuzz_file(content->data, content->len);

	if (!directory)
		make_directory(path);
	/* An input that starts with a result serves as both files. */
	bool is_results =
		size >= sizeof(struct journal_entry) && data[offsetof(struct journal_entry, event)] == JOURNAL_RESULT;

	g_assert_true(g_file_set_contents_full(results_path, (const char *)data, is_results ? (gssize)size : 0,
					       G_FILE_SET_CONTENTS_NONE, 0600, NULL));
	struct journal *journal = journal_read(directory, &(struct journal_program){ SHELL, RUN, "sh" }, NULL);
	bool is_whole = !journal->is_damaged;

	for (unsigned i = 0; i < journal->programs->len; i++) {
		const struct journal_program *program = journal->programs->pdata[i];

		g_assert_true(strlen(program->path) <= MAX(size, strlen("sh")));
		g_assert_true(!program->trace || program->trace->len <= size);
	}
	journal_free(journal);
	return is_whole && size;
}

/* One entry of each kind. */
GByteArray *fuzz_make_seed(void)
{
	static const char path[8] = "/bin/sh";
	GByteArray *seed = g_byte_array_new();

	for (int event = JOURNAL_STARTED; event <= JOURNAL_RESULT; event++) {
		struct journal_entry entry = { sizeof entry + sizeof path, event, 0, CHILD, SHELL, 1 };

		g_byte_array_append(seed, (const uint8_t *)&entry, sizeof entry);
		g_byte_array_append(seed, (const uint8_t *)path, sizeof path);
	}
	return seed;
}
