#include "tool/attach/attach.h"

#include "tool/attach/filters.h"
#include "tool/attach/loading.h"
#include "tool/attach/obstacles.h"
#include "tool/attach/safe_point.h"
#include "tool/attach/waits.h"
#include "tool/base/message.h"

#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

/* In microseconds. A thread whose timeout may begin anew is stopped only if no other has served for a while. */
enum { TICK = 100000, PAUSE = 500, ROUND_TIME = 100000, RESTART_DELAY = 20000, REMOTE_CALL_TIME = 20 * G_USEC_PER_SEC };

struct search {
	const struct attach_job *job;
	struct attach_request *request;
	struct image image;
	uint64_t stub;
	gint64 began;
	GHashTable *writers;   /* the threads that have been seen in a transfer, and may be in the next by now */
	const char *objection; /* to the last thread that was looked at */
	bool is_stale;         /* the image must be read again */
	bool was_refused, was_allowed;
	char *failure;
};

static enum attach_result fail(struct search *search, char *failure)
{
	search->failure = failure;
	return ATTACH_FAILED;
}

static void describe_process(struct search *search)
{
	const struct options *options = search->job->options;
	struct attach_request *request = search->request;
	int id = search->image.id;
	g_auto(GStrv) arguments = task_read_strings(id, "cmdline");
	g_auto(GStrv) environment = task_read_strings(id, "environ");
	g_autofree char *link = g_strdup_printf("/proc/%d/exe", id), *executable = g_file_read_link(link, NULL);

	*request = (struct attach_request){ ATTACH_VERSION, search->job->action, .sample = options->sample,
					    .depth = options->depth, .python = options->python };
	if (executable && g_str_has_suffix(executable, " (deleted)"))
		*strrchr(executable, ' ') = '\0';
	g_strlcpy(request->executable, executable ? executable : "?", sizeof request->executable);
	g_strlcpy(request->dir, options->dir ? options->dir : "", sizeof request->dir);
	if (search->image.has_own_files)
		g_snprintf(request->root, sizeof request->root, "/proc/%d/root", id);
	command_line_copy(&request->arguments, arguments, environment, options->arguments);
}

/* Returns what is wrong with them, or NULL. Even going on with a wait may take a call that they forbid. */
static char *read_filters(struct search *search, struct tracee *tracee)
{
	struct attach_filters *filters = &search->request->filters;
	g_autofree char *status = task_read(tracee->id, "status", NULL);

	filters->count = 0;
	if (!task_number(status, "Seccomp"))
		return NULL;
	if (!filters_read(filters, tracee->id)) {
		char *obstacle = obstacles_of_unread_filters(search->job, tracee->id);

		filters->count = 0;
		tracee->forbids_restart = obstacle;
		return obstacle;
	}
	const char *call = filters_find_obstacle(filters);

	tracee->forbids_restart = !filters_allow(filters, SYS_restart_syscall);
	return call ? g_strdup_printf(
			      "its seccomp filter forbids %s, which loading leaktrace takes; allow that call, or "
			      "start it with `leaktrace run --live`",
			      call)
		    : NULL;
}

static enum attach_result borrow(struct search *search, struct tracee *tracee)
{
	struct remote remote;

	tracee->deadline = g_get_monotonic_time() + REMOTE_CALL_TIME;
	enum attach_result result = remote_begin(&remote, tracee, search->stub)
					    ? loading_send_request(&remote, search->job->library, search->request)
					    : ATTACH_BUSY;

	search->is_stale = true;
	search->objection = "busy with a signal, the loader or leaktrace's records, or out of memory";
	if (!remote_end(&remote) && remote.stop == TRACEE_OVERDUE)
		return fail(search, g_strdup("the thread that was borrowed has not finished, as when the process is "
					     "frozen; it will go back to its work by itself"));
	if (remote.stop == TRACEE_GONE)
		return ATTACH_BUSY;
	if (result == ATTACH_OTHER_VERSION)
		return fail(search,
			    g_strdup("an earlier attach loaded another version of leaktrace; use that version"));
	return result == ATTACH_FAILED ? fail(search, g_strdup(search->request->reason)) : result;
}

static enum attach_result try_thread(struct search *search, int thread, long number)
{
	struct tracee tracee = { thread, &search->image, g_get_monotonic_time() + REMOTE_CALL_TIME };
	enum tracee_stop stop = tracee_stop(&tracee, number);

	/* The kernel also refuses a thread that is ending, or that somebody else has just begun to trace. */
	search->was_refused |= stop == TRACEE_FORBIDDEN;
	search->was_allowed |= stop < TRACEE_GONE;
	if (stop == TRACEE_OVERDUE)
		return fail(search, g_strdup_printf("its thread %d does not stop; it is stuck in the kernel", thread));
	if (stop >= TRACEE_GONE)
		return ATTACH_BUSY;
	char *obstacle = read_filters(search, &tracee);

	search->objection = stop == TRACEE_INTERRUPTED ? safe_point_objection(&tracee) : "busy with a signal";
	if (!obstacle && !search->objection)
		return borrow(search, &tracee);
	tracee_release(&tracee);
	return obstacle ? fail(search, obstacle) : ATTACH_BUSY;
}

static enum attach_result try_threads(struct search *search, enum wait_kind wanted)
{
	g_autoptr(GArray) threads = task_siblings(search->image.id);
	enum attach_result result = ATTACH_BUSY;

	for (unsigned i = 0; i < threads->len && result == ATTACH_BUSY && !search->is_stale; i++) {
		int thread = g_array_index(threads, int, i);
		long number = -1;
		enum wait_kind kind = waits_of_thread(thread, &number);

		if (kind == WAIT_TRANSFER)
			g_hash_table_add(search->writers, GINT_TO_POINTER(thread));
		if (kind == wanted &&
		    (kind != WAIT_NONE || !g_hash_table_contains(search->writers, GINT_TO_POINTER(thread))))
			result = try_thread(search, thread, number);
	}
	return result;
}

static enum attach_result try_for_a_while(struct search *search)
{
	gint64 end = g_get_monotonic_time() + ROUND_TIME;
	enum attach_result result = ATTACH_BUSY;

	describe_process(search);
	search->is_stale = false;
	for (gint64 now; result == ATTACH_BUSY && !search->is_stale && (now = g_get_monotonic_time()) < end;) {
		enum wait_kind worst = now - search->began > RESTART_DELAY ? WAIT_RESTARTS : WAIT_RESUMES;

		for (enum wait_kind kind = WAIT_RESUMES; result == ATTACH_BUSY && kind <= worst; kind++)
			result = try_threads(search, kind);
		if (result == ATTACH_BUSY)
			g_usleep(PAUSE);
	}
	if (result == ATTACH_BUSY && search->was_refused && !search->was_allowed)
		return fail(search, obstacles_explain_refusal(search->image.id));
	return result;
}

/* The status of its first thread that has not ended, or NULL. */
static char *find_living_thread(int pid, int *thread)
{
	g_autoptr(GArray) threads = task_siblings(pid);

	for (unsigned i = 0; i < threads->len; i++) {
		g_autofree char *status = task_read(*thread = g_array_index(threads, int, i), "status", NULL);

		if (!strchr("ZX", *task_field(status, "State")))
			return g_steal_pointer(&status);
	}
	return NULL;
}

static enum attach_result try_image(struct search *search, int thread)
{
	const char *reason = NULL;
	enum image_state state = image_open(&search->image, thread, &reason);

	if (state == IMAGE_FORBIDDEN)
		return fail(search, obstacles_explain_refusal(thread));
	if (state == IMAGE_UNSUITABLE)
		return fail(search, g_strdup(reason));
	if (state == IMAGE_CHANGING) {
		search->objection = "in the dynamic loader";
		g_usleep(PAUSE);
		return ATTACH_BUSY;
	}
	if (search->job->action == ATTACH_END && !search->image.runtime)
		return ATTACH_UNCHANGED;
	search->stub = remote_place_stub(&search->image);
	if (!search->stub && image_loader_is_idle(&search->image))
		return fail(search, g_strdup("its code has no spare room, or the kernel forbids writing to it"));
	return search->stub ? try_for_a_while(search) : ATTACH_BUSY;
}

static enum attach_result try_process(struct search *search)
{
	int thread = 0;
	g_autofree char *status = find_living_thread(search->job->pid, &thread);
	char *obstacle = status ? obstacles_find(search->job, thread, status) : g_strdup("it has ended");

	if (obstacle)
		return fail(search, obstacle);
	enum attach_result result = try_image(search, thread);

	image_close(&search->image);
	return result;
}

static void on_tick(int signal)
{
	(void)signal;
}

static void start_ticking(void)
{
	sigset_t alarm;

	sigemptyset(&alarm);
	sigaddset(&alarm, SIGALRM);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = on_tick }, NULL);
	sigprocmask(SIG_UNBLOCK, &alarm, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, TICK }, { 0, TICK } }, NULL);
}

enum attach_result attach_perform(const struct attach_job *job, GError **error)
{
	g_autofree char *name = task_read(job->pid, "comm", NULL);
	static struct attach_request request;
	g_autoptr(GHashTable) writers = g_hash_table_new(NULL, NULL);
	struct search search = { job, &request, .began = g_get_monotonic_time(), .writers = writers };
	enum attach_result result = ATTACH_BUSY;

	if (!name) {
		message_fail(error, "there is no process %d", job->pid);
		return ATTACH_FAILED;
	}
	start_ticking();
	search.objection = "in a system call that a stop would cut short";
	while (result == ATTACH_BUSY && getppid() == job->parent &&
	       g_get_monotonic_time() - search.began < (gint64)job->seconds * G_USEC_PER_SEC)
		result = try_process(&search);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
	if (result == ATTACH_BUSY)
		result = fail(&search,
			      g_strdup_printf("no thread could be borrowed safely within %u s; the last one was "
					      "%s. Try again, or with a longer --timeout",
					      job->seconds, search.objection));
	if (result == ATTACH_FAILED)
		message_fail(error, "cannot %s %s (pid %d): %s",
			     job->action == ATTACH_BEGIN ? "attach to" : "detach from", g_strchomp(name), job->pid,
			     search.failure);
	g_free(search.failure);
	return result;
}
