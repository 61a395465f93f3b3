#include "tool/run/results.h"

#include "common/newer_system_calls.h"
#include "tool/base/message.h"
#include "tool/live/proc.h"
#include "tool/run/executable.h"
#include "tool/run/journal.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * A script often signals its server and ends without waiting. A signal that killed the command has probably reached
 * its whole group, whose members are now writing their traces.
 */
enum { GRACE_MILLISECONDS = 200, GRACE_AFTER_SIGNAL_MILLISECONDS = 2000 };
/* A daemon may go on starting processes for ever. */
enum { MAX_REREADS = 4 };

enum { POLL_INTERVAL = 2 * G_TIME_SPAN_MILLISECOND };

/* A zombie has ended, though kill() finds it. A main thread that has ended before the others looks like one. */
static bool runs_now(int pid)
{
	g_autofree char *status = proc_read(pid, "status");

	if (status)
		return !strstr(status, "\nState:\tZ") || proc_number(status, "Threads:", 1) > 1;
	return kill(pid, 0) == 0 || errno == EPERM;
}

/* Linux has pidfd_open only since 5.3, and a container may forbid it. */
static bool still_runs_by_polling(int pid, int64_t deadline)
{
	while (runs_now(pid)) {
		if (g_get_monotonic_time() >= deadline)
			return true;
		g_usleep(POLL_INTERVAL);
	}
	return false;
}

/* Waits for a process that is not our child, until `deadline` at most. */
static bool still_runs(int pid, int64_t deadline)
{
	struct pollfd process = { .fd = (int)syscall(SYS_pidfd_open, pid, 0), .events = POLLIN };

	if (process.fd < 0)
		return errno != ESRCH && still_runs_by_polling(pid, deadline);
	int64_t left = (deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
	bool runs = poll(&process, 1, (int)MAX(left, 0)) == 0;

	close(process.fd);
	return runs;
}

static char *trace_path(const char *directory, const struct journal_program *program)
{
	return g_strdup_printf("%s/%d.%" G_GUINT64_FORMAT ".trace", directory, program->pid, program->image);
}

static bool has_trace(const char *directory, const struct journal_program *program)
{
	g_autofree char *path = trace_path(directory, program);

	return program->runtime_started && access(path, F_OK) == 0;
}

static bool is_in_journal(const struct journal_program *program)
{
	return program->finished && program->trace;
}

/*
 * Adds to `ended` the pids of the programs that have left no result so far and have ended, waiting until `deadline` at
 * most. Returns whether it added any: they may have left one since the journal was read.
 */
static bool note_ended(const struct journal *journal, const char *directory, int64_t deadline, GHashTable *ended)
{
	bool any = false;

	for (unsigned i = 0; i < journal->programs->len; i++) {
		const struct journal_program *program = journal->programs->pdata[i];

		if (program->has_pid && !program->superseded && !program->finished && !has_trace(directory, program) &&
		    !still_runs(program->pid, deadline))
			any |= g_hash_table_add(ended, GINT_TO_POINTER(program->pid));
	}
	return any;
}

static bool awaits_any(const struct journal *journal)
{
	for (unsigned i = 0; i < journal->programs->len; i++) {
		const struct journal_program *program = journal->programs->pdata[i];

		if (program->has_pid && !program->superseded && !program->finished)
			return true;
	}
	return false;
}

/* The processes in `ended` had ended before the journal was last read, so it has all that they had to say. */
static struct journal *read_when_settled(const char *directory, const struct journal_program *command, int grace,
					 GHashTable *ended, GError **error)
{
	struct journal *journal = journal_read(directory, command, error);
	int64_t deadline = g_get_monotonic_time() + grace * G_TIME_SPAN_MILLISECOND;

	for (int round = 0; journal && round < MAX_REREADS && (journal->is_damaged || awaits_any(journal)); round++) {
		/* An entry that seems cut short may have been half written. */
		if (!note_ended(journal, directory, round ? 0 : deadline, ended) && round && !journal->is_damaged)
			break;
		journal_free(journal);
		journal = journal_read(directory, command, error);
	}
	return journal;
}

static void free_trace(void *data)
{
	struct run_trace *trace = data;

	g_free(trace->path);
	g_clear_pointer(&trace->content, g_byte_array_unref);
	g_free(trace);
}

static void free_untraced(void *data)
{
	struct untraced_process *untraced = data;

	g_free(untraced->executable);
	g_free(untraced->reason);
	g_free(untraced);
}

/* `problem` is worded to follow the executable's name. */
static struct untraced_process *add_untraced(struct run_results *results, int pid, int parent, const char *executable,
					     enum process_state state, const char *problem)
{
	struct untraced_process untraced = { pid, parent, g_strdup(executable), state,
					     problem ? g_strdup_printf("%s %s", executable, problem) : NULL };

	g_ptr_array_add(results->untraced, g_memdup2(&untraced, sizeof untraced));
	return results->untraced->pdata[results->untraced->len - 1];
}

static void add_placeholder(struct run_results *results, const char *problem)
{
	add_untraced(results, 0, 0, "further processes", PROCESS_UNCHECKED, problem)->is_placeholder = true;
}

static unsigned named_failures(const struct journal_header *header)
{
	return MIN(header->failure_count, (unsigned)JOURNAL_FAILURES);
}

static bool has_failed(const struct journal_header *header, int pid, unsigned among)
{
	for (unsigned i = 0; i < among; i++)
		if (header->failures[i].pid == pid)
			return true;
	return false;
}

static void add_failures(struct run_results *results, const struct journal_header *header)
{
	for (unsigned i = 0; i < named_failures(header); i++) {
		const struct journal_failure *failure = &header->failures[i];
		g_autofree char *executable = g_strndup(failure->executable, sizeof failure->executable);
		g_autofree char *problem =
			g_strdup_printf("could not save its result: %s",
					failure->error == EPERM ? "a seccomp filter or another policy forbids that"
								: g_strerror(failure->error));

		if (!has_failed(header, failure->pid, i))
			add_untraced(results, failure->pid, 0, executable, PROCESS_UNCHECKED, problem);
	}
	if (header->failure_count > JOURNAL_FAILURES)
		add_placeholder(results, "could not save their results");
}

static void add_without_runtime(struct run_results *results, const struct journal_program *program, bool is_command)
{
	g_autofree char *executable = executable_resolve(program->path);

	/* ldd runs the loader to list libraries. Had that gone on to run a program, the runtime would have started. */
	if (!is_command && executable_is_loader(executable) && !executable_rejects_library(executable))
		return;
	const char *problem = executable_obstacle(executable);

	if (!problem && program->obstacles & JOURNAL_SECURE)
		problem = "was started with an effective user or group other than the real one, as after seteuid, so "
			  "the loader ignored LD_PRELOAD; change the real one too";
	if (!problem && program->obstacles & JOURNAL_NO_ACCESS)
		problem = "ran as a user, or under a root directory, that cannot read the leaktrace library or write "
			  "its result";
	/* An orphan has a new parent between its launch and its start, and so looks like two programs. */
	if (!problem && (program->superseded || !program->has_pid))
		return;
	if (!problem && is_command)
		problem = "ended before leaktrace could start in it; a library that it needs may be missing";
	add_untraced(results, program->pid, program->parent, executable, problem ? PROCESS_UNCHECKED : PROCESS_KILLED,
		     problem ? problem : "failed to load, or was killed as it started");
}

static void add_ended_without_trace(struct run_results *results, const struct journal_program *program)
{
	if (executable_is_sanitized(program->path))
		add_untraced(results, program->pid, program->parent, program->path, PROCESS_UNCHECKED,
			     "is built with a sanitizer, which replaces malloc and exit; build it without -fsanitize");
	else
		add_untraced(results, program->pid, program->parent, program->path, PROCESS_KILLED, NULL);
}

static void account_for(struct run_results *results, const struct journal_program *program, const char *directory,
			bool is_command, bool has_ended)
{
	if (is_in_journal(program) || has_trace(directory, program))
		return;
	if (program->finished)
		add_untraced(
			results, program->pid, program->parent, program->path, PROCESS_UNCHECKED,
			"left a result that was then deleted; set TMPDIR to a directory that the command leaves alone")
			->trace_was_deleted = true;
	else if (!is_command && program->has_pid && !program->superseded && !has_ended)
		add_untraced(results, program->pid, program->parent, program->path, PROCESS_RUNNING, NULL);
	else if (!program->runtime_started)
		add_without_runtime(results, program, is_command);
	else
		add_ended_without_trace(results, program);
}

static uint64_t image_in_name(const struct run_trace *trace)
{
	return strtoull(strchr(strrchr(trace->path, '/'), '.') + 1, NULL, 10);
}

static int compare_starts(const void *left, const void *right)
{
	uint64_t first = image_in_name(*(void *const *)left), second = image_in_name(*(void *const *)right);

	return (first > second) - (first < second);
}

static void add_trace(struct run_results *results, char *path, GByteArray *content)
{
	struct run_trace trace = { path, content ? g_byte_array_ref(content) : NULL };

	g_ptr_array_add(results->traces, g_memdup2(&trace, sizeof trace));
}

/* Takes every trace, also of a process that could not write to the journal. */
static void list_traces(struct run_results *results, const struct journal *journal, const char *directory)
{
	g_autoptr(GDir) listing = g_dir_open(directory, 0, NULL);

	for (const char *name; listing && (name = g_dir_read_name(listing));)
		if (g_str_has_suffix(name, ".trace"))
			add_trace(results, g_build_filename(directory, name, NULL), NULL);
	for (unsigned i = 0; i < journal->programs->len; i++) {
		const struct journal_program *program = journal->programs->pdata[i];

		if (is_in_journal(program))
			add_trace(results, trace_path(directory, program), program->trace);
	}
	g_ptr_array_sort(results->traces, compare_starts);
}

struct run_results *run_results_collect(const char *directory, const struct child *child, int wait_status,
					GError **error)
{
	const struct journal_program command = { .pid = child->pid, .parent = child->parent, .path = child->path };
	int grace = WIFSIGNALED(wait_status) ? GRACE_AFTER_SIGNAL_MILLISECONDS : GRACE_MILLISECONDS;
	g_autoptr(GHashTable) ended = g_hash_table_new(NULL, NULL);
	struct journal *journal = read_when_settled(directory, &command, grace, ended, error);

	if (!journal)
		return NULL;
	struct run_results *results = g_new(struct run_results, 1);

	*results = (struct run_results){ g_ptr_array_new_with_free_func(free_trace),
					 g_ptr_array_new_with_free_func(free_untraced) };
	add_failures(results, journal->header);
	if (journal->is_damaged)
		add_placeholder(results, "may be missing, because the list of them is damaged; is TMPDIR full?");
	for (unsigned i = 0; i < journal->programs->len; i++) {
		const struct journal_program *program = journal->programs->pdata[i];

		if (!program->has_pid || !has_failed(journal->header, program->pid, named_failures(journal->header)))
			account_for(results, program, directory, program->pid == child->pid,
				    g_hash_table_contains(ended, GINT_TO_POINTER(program->pid)));
	}
	list_traces(results, journal, directory);
	journal_free(journal);
	return results;
}

void run_results_free(struct run_results *results)
{
	g_ptr_array_unref(results->traces);
	g_ptr_array_unref(results->untraced);
	g_free(results);
}

static bool read_trace(const struct run_trace *trace, const struct trace_input *input, GError **error)
{
	if (!trace->content)
		return trace_input_path(input, trace->path, error);
	FILE *memory = fmemopen(trace->content->data, trace->content->len, "rb");

	if (!memory)
		return message_fail(error, "cannot read %s: %s", trace->path, g_strerror(errno));
	bool is_read = trace_input_stream(input, memory, trace->path, error);

	fclose(memory);
	return is_read;
}

bool run_results_read(const struct run_results *results, const struct trace_input *input, GError **error)
{
	for (unsigned i = 0; i < results->traces->len; i++)
		if (!read_trace(results->traces->pdata[i], input, error))
			return false;
	return true;
}
