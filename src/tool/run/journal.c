#include "tool/run/journal.h"

#include "tool/base/message.h"
#include "tool/base/table.h"

#include <string.h>

/* What is known of the process that has a pid now. */
struct pid_state {
	struct journal_program *running;
	struct journal_program *launched; /* about to replace `running`; its runtime has not started yet */
	bool awaits_spawn_entry;          /* it started before its launch was logged, so a SPAWNED entry may follow */
	int spawn_parent;                 /* the process that would write that entry */
};

struct replay {
	GHashTable *pid_states;
	GPtrArray *programs;
	GHashTable *withdrawn;
	GHashTable *by_image; /* by pid and image: in different PID namespaces, pids alone repeat */
};

static struct pid_state *state_of(struct replay *replay, int pid)
{
	struct pid_state *state = g_hash_table_lookup(replay->pid_states, GINT_TO_POINTER(pid));

	if (!state) {
		state = g_new0(struct pid_state, 1);
		g_hash_table_insert(replay->pid_states, GINT_TO_POINTER(pid), state);
	}
	return state;
}

static struct journal_program *add_program(struct replay *replay, const struct journal_program *program)
{
	struct journal_program *copy = g_memdup2(program, sizeof *program);

	copy->has_pid = copy->pid != 0; /* the journal has 0 for an unknown pid */
	g_ptr_array_add(replay->programs, copy);
	if (copy->runtime_started)
		table_put(replay->by_image, KEY(copy->pid, copy->image), copy);
	return copy;
}

static void free_program(void *data)
{
	struct journal_program *program = data;

	g_clear_pointer(&program->trace, g_byte_array_unref);
	g_free(program);
}

/* The process may have failed to log its start. */
static void note_result(struct replay *replay, const struct journal_entry *entry)
{
	struct journal_program *program = table_find(replay->by_image, KEY(entry->pid, entry->image));

	if (!program)
		program = add_program(replay,
				      &(struct journal_program){ entry->pid, entry->parent, "?", true, entry->image });
	program->finished = entry->event != JOURNAL_TRACE;
	if (entry->event != JOURNAL_FINISHED)
		program->trace = g_byte_array_append(program->trace ? program->trace : g_byte_array_new(),
						     (const uint8_t *)entry->path, entry->size - sizeof *entry);
}

static void withdraw(struct replay *replay, struct journal_program **program)
{
	if (*program)
		g_hash_table_add(replay->withdrawn, *program);
	*program = NULL;
}

/* The pid now belongs to a new process. A program that had called exec was replaced, so no trace is expected of it. */
static void release_pid(struct replay *replay, struct pid_state *state)
{
	if (state->launched) {
		withdraw(replay, &state->running);
		state->launched->superseded = true;
	} else if (state->running) {
		state->running->superseded = true;
	}
	*state = (struct pid_state){ 0 };
}

static void note_start(struct replay *replay, struct pid_state *state, const struct journal_program *program)
{
	const struct journal_program *before = state->launched ? state->launched : state->running;
	bool awaits_spawn_entry = !state->launched || state->awaits_spawn_entry;
	int spawn_parent = state->launched ? state->spawn_parent : program->parent;

	/* With the same parent it is the same process, even if it made the exec system call without libc. */
	if (before && before->parent == program->parent) {
		withdraw(replay, &state->running);
		withdraw(replay, &state->launched);
	}
	release_pid(replay, state);
	*state = (struct pid_state){ .running = add_program(replay, program),
				     .awaits_spawn_entry = awaits_spawn_entry,
				     .spawn_parent = spawn_parent };
}

static void replay_entry(struct replay *replay, const struct journal_entry *entry)
{
	struct pid_state *state = state_of(replay, entry->pid);
	struct journal_program program = {
		.pid = entry->pid,
		.parent = entry->parent,
		.path = entry->path,
		.runtime_started = entry->event == JOURNAL_STARTED || entry->event == JOURNAL_FORKED,
		.image = entry->image,
		.obstacles = entry->flags,
	};

	switch (entry->event) {
	case JOURNAL_STARTED:
		note_start(replay, state, &program);
		break;
	case JOURNAL_FORKED:
		release_pid(replay, state);
		state->running = add_program(replay, &program);
		break;
	case JOURNAL_SPAWNED:
		if (state->awaits_spawn_entry && state->spawn_parent == entry->parent) {
			state->awaits_spawn_entry = false;
			break;
		}
		release_pid(replay, state);
		state->launched = add_program(replay, &program);
		break;
	case JOURNAL_EXEC:
	case JOURNAL_HANDED_OVER:
		if (state->launched)
			release_pid(replay, state);
		state->launched = add_program(replay, &program);
		if (entry->event == JOURNAL_HANDED_OVER)
			g_hash_table_add(replay->withdrawn, state->launched);
		break;
	case JOURNAL_EXEC_FAILED:
		withdraw(replay, &state->launched);
		break;
	case JOURNAL_TRACE:
	case JOURNAL_FINISHED:
		note_result(replay, entry);
		break;
	default:
		break;
	}
}

static const struct journal_entry *entry_at(const char *content, size_t size, size_t offset)
{
	const struct journal_entry *entry = (const void *)(content + offset);

	if (size - offset <= sizeof *entry || entry->size <= sizeof *entry || entry->size > size - offset ||
	    entry->size % 8 ||
	    (entry->event != JOURNAL_TRACE && entry->event != JOURNAL_RESULT &&
	     !memchr(entry->path, '\0', entry->size - sizeof *entry)))
		return NULL;
	return entry;
}

static GPtrArray *finish_replay(struct replay *replay)
{
	GPtrArray *programs = g_ptr_array_new_with_free_func(free_program);
	GHashTableIter pid_states;

	g_hash_table_iter_init(&pid_states, replay->pid_states);
	for (struct pid_state *state; g_hash_table_iter_next(&pid_states, NULL, (void **)&state);)
		if (state->launched)
			withdraw(replay, &state->running);
	for (unsigned i = 0; i < replay->programs->len; i++) {
		struct journal_program *program = replay->programs->pdata[i];

		if (g_hash_table_contains(replay->withdrawn, program) && !program->finished)
			free_program(program);
		else
			g_ptr_array_add(programs, program);
	}
	g_hash_table_unref(replay->pid_states);
	g_hash_table_unref(replay->withdrawn);
	g_hash_table_unref(replay->by_image);
	g_ptr_array_unref(replay->programs);
	return programs;
}

static char *read_file(const char *directory, const char *name, size_t least, size_t *size, GError **error)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	g_autofree char *content = NULL;

	if (g_file_get_contents(path, &content, size, NULL) && *size >= least)
		return g_steal_pointer(&content);
	message_fail(error,
		     "the command removed or damaged %s, so nothing was checked; set TMPDIR to a "
		     "directory that it leaves alone",
		     path);
	return NULL;
}

/* Returns whether it came to the end. */
static bool replay_results(struct replay *replay, const char *content, size_t size)
{
	size_t offset = 0;

	for (const struct journal_entry *entry;
	     (entry = entry_at(content, size, offset)) && entry->event == JOURNAL_RESULT; offset += entry->size)
		note_result(replay, entry);
	return offset == size;
}

struct journal *journal_read(const char *directory, const struct journal_program *command, GError **error)
{
	size_t size = 0, results_size = 0, offset = JOURNAL_HEADER_SIZE;
	g_autofree char *content = read_file(directory, RUN_JOURNAL, JOURNAL_HEADER_SIZE, &size, error);
	g_autofree char *results = content ? read_file(directory, RUN_RESULTS, 0, &results_size, error) : NULL;

	if (!results)
		return NULL;
	struct replay replay = { g_hash_table_new_full(NULL, NULL, NULL, g_free), g_ptr_array_new(),
				 g_hash_table_new(NULL, NULL), table_new(NULL) };
	struct journal *journal = g_new(struct journal, 1);

	state_of(&replay, command->pid)->launched = add_program(&replay, command);
	for (const struct journal_entry *entry; (entry = entry_at(content, size, offset)); offset += entry->size)
		replay_entry(&replay, entry);
	journal->is_damaged = !replay_results(&replay, results, results_size) || offset < size;
	journal->programs = finish_replay(&replay);
	journal->content = g_steal_pointer(&content);
	journal->header = (const void *)journal->content;
	return journal;
}

void journal_free(struct journal *journal)
{
	g_ptr_array_unref(journal->programs);
	g_free(journal->content);
	g_free(journal);
}
