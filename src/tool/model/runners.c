#include "tool/model/runners.h"

#include "tool/model/test_lists.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { ANCESTOR_LIMIT = 64, INTERPRETER_WORDS = 2 };

/* From worst to best. */
enum match {
	NO_MATCH,
	SHIMMED,  /* the test's program is a script that gave way to a program of its name, as pyenv's do */
	LAUNCHED, /* the test's command ends in the process's, as with a script that ends in exec "$@" */
	SCRIPT,   /* the process's command is the test's after an interpreter */
	SAME,
};

struct runners {
	const struct model *model;
	GHashTable *by_pid;  /* lists of processes; filled on first use */
	GHashTable *names;   /* by process */
	GHashTable *visited; /* the directories that were searched for a list, and those whose list was read */
	GPtrArray *tests;
	GHashTable *by_last_word; /* lists of tests */
};

struct runners *runners_new(const struct model *model)
{
	struct runners *runners = g_new(struct runners, 1);

	*runners = (struct runners){
		.model = model,
		.by_pid = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref),
		.names = g_hash_table_new(NULL, NULL),
		.visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
		.tests = g_ptr_array_new_with_free_func(test_lists_free_test),
		.by_last_word = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref),
	};
	return runners;
}

void runners_free(struct runners *runners)
{
	g_hash_table_unref(runners->by_pid);
	g_hash_table_unref(runners->names);
	g_hash_table_unref(runners->visited);
	g_hash_table_unref(runners->by_last_word);
	g_ptr_array_unref(runners->tests);
	g_free(runners);
}

static void add_to_list(GHashTable *lists, const void *key, const void *item)
{
	GPtrArray *list = g_hash_table_lookup(lists, key);

	if (!list)
		g_hash_table_insert(lists, (void *)key, list = g_ptr_array_new());
	g_ptr_array_add(list, (void *)item);
}

static const char *base_name(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static const char *last_word(char **command)
{
	return base_name(command[g_strv_length(command) - 1]);
}

static void read_list(struct runners *runners, const char *directory, void (*read)(const char *, GPtrArray *))
{
	unsigned first = runners->tests->len;

	if (!g_hash_table_add(runners->visited,
			      g_strconcat(read == test_lists_read_meson ? "meson " : "ctest ", directory, NULL)))
		return;
	read(directory, runners->tests);
	for (unsigned i = first; i < runners->tests->len; i++) {
		const struct listed_test *test = runners->tests->pdata[i];

		add_to_list(runners->by_last_word, last_word(test->command), test);
	}
}

/* Tests run in their build directory, or run a program that lies in it. */
static void read_lists_above(struct runners *runners, const char *path, unsigned kinds)
{
	if (!path || *path != '/' || !g_hash_table_add(runners->visited, g_strdup_printf("%u %s", kinds, path)))
		return;
	g_autofree char *directory = g_strdup(path);

	for (char *end = directory + strlen(directory); end && end > directory; end = strrchr(directory, '/')) {
		*end = '\0';
		if (kinds & RUNNER_CTEST && test_lists_has_ctest(directory))
			read_list(runners, directory, test_lists_read_ctest);
		if (kinds & RUNNER_MESON && test_lists_has_meson(directory))
			read_list(runners, directory, test_lists_read_meson);
	}
}

/* A runner completes the path of a program before it starts it. */
static bool is_same_program(const char *listed, const char *directory, const char *started)
{
	if (!strchr(listed, '/') || *directory != '/')
		return strcmp(listed, base_name(started)) == 0 || strcmp(listed, started) == 0;
	g_autofree char *listed_path = g_canonicalize_filename(listed, directory);
	g_autofree char *started_path = g_canonicalize_filename(started, directory);

	return strcmp(listed_path, started_path) == 0;
}

static bool is_replaced_by_its_command(const char *program)
{
	static const char *const names[] = { "chrt",    "env",     "ionice", "nice",    "nohup",
					     "prlimit", "setarch", "stdbuf", "taskset", NULL };

	return g_strv_contains(names, base_name(program));
}

static bool is_script(const char *path)
{
	int file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	char start[2];

	if (file < 0)
		return false;
	bool has_interpreter = read(file, start, sizeof start) == sizeof start && memcmp(start, "#!", 2) == 0;

	close(file);
	return has_interpreter;
}

static bool is_shim_of(const char *listed, const char *started)
{
	return *listed == '/' && strcmp(base_name(listed), base_name(started)) == 0 && is_script(listed);
}

static enum match compare(const struct listed_test *test, const struct process *process)
{
	unsigned listed = g_strv_length(test->command), started = g_strv_length(process->command);
	char **left = test->command + listed - MIN(listed, started),
	     **right = process->command + started - MIN(listed, started);

	if (started > listed + INTERPRETER_WORDS ||
	    !g_strv_equal((const char *const *)left + 1, (const char *const *)right + 1))
		return NO_MATCH;
	if (!is_same_program(*left, test->directory, *right))
		return listed >= started && is_shim_of(*left, *right) ? SHIMMED : NO_MATCH;
	if (listed > started)
		return is_replaced_by_its_command(*test->command) ? SAME : LAUNCHED;
	if (listed == started)
		return SAME;
	/* A script's first line may give its interpreter an option. */
	return started == listed + 1 || *process->command[1] == '-' ? SCRIPT : NO_MATCH;
}

/* Sets `is_listed` even if the process could be any of several tests. */
static const char *look_up(const struct runners *runners, const struct process *process, bool *is_listed)
{
	const GPtrArray *tests = g_hash_table_lookup(runners->by_last_word, last_word(process->command));
	const char *name = NULL;
	unsigned best = 0;

	for (unsigned i = 0; tests && i < tests->len; i++) {
		const struct listed_test *test = tests->pdata[i];
		enum match match = compare(test, process);
		unsigned score = match ? 2 * match + (g_strcmp0(test->directory, process->directory) == 0) : 0;

		if (score > best)
			name = test->name;
		else if (score == best && g_strcmp0(name, test->name) != 0)
			name = NULL;
		best = MAX(best, score);
	}
	*is_listed = best;
	return name;
}

/* Process ids are reused: the parent is the last process with its id that had started by then. */
static const struct process *parent_of(struct runners *runners, const struct process *process)
{
	const GPtrArray *all = runners->model->processes;
	const struct process *parent = NULL;

	for (unsigned i = 0, count = g_hash_table_size(runners->by_pid) ? 0 : all->len; i < count; i++)
		add_to_list(runners->by_pid, GINT_TO_POINTER(((struct process *)all->pdata[i])->pid), all->pdata[i]);
	const GPtrArray *candidates = g_hash_table_lookup(runners->by_pid, GINT_TO_POINTER(process->parent));

	for (unsigned i = 0; candidates && i < candidates->len; i++) {
		const struct process *candidate = candidates->pdata[i];

		if (candidate->runners && candidate->record.image <= process->record.image &&
		    (!parent || candidate->record.image > parent->record.image))
			parent = candidate;
	}
	return parent;
}

/* The outermost process decides: a script may run a program that is a test of its own as well. */
static const char *find_test(struct runners *runners, const struct process *process)
{
	g_autoptr(GPtrArray) line = g_ptr_array_new();
	const char *name = NULL;
	bool is_listed = false;

	for (; process && line->len < ANCESTOR_LIMIT; process = parent_of(runners, process)) {
		g_ptr_array_add(line, (void *)process);
		read_lists_above(runners, process->directory, process->runners);
		read_lists_above(runners, process->executable, process->runners);
	}
	for (unsigned i = line->len; i-- && !is_listed;)
		name = look_up(runners, line->pdata[i], &is_listed);
	return symbols_intern(runners->model->symbols, name);
}

const char *runners_test_of(struct runners *runners, const struct process *process)
{
	if (process->runners && !g_hash_table_contains(runners->names, process))
		g_hash_table_insert(runners->names, (void *)process, (void *)find_test(runners, process));
	return g_hash_table_lookup(runners->names, process);
}
