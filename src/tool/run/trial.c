#include "tool/run/trial.h"

#include "tool/base/message.h"
#include "tool/run/workspace.h"

#include <errno.h>
#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct trial {
	struct workspace *workspace;
	char *path;
	int supervisor, socket;
	bool is_running;
	struct supervisor_result result;
};

int64_t trial_input_offset(void)
{
	struct stat input;

	return fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode) ? lseek(STDIN_FILENO, 0, SEEK_CUR) : -1;
}

struct trial *trial_new(const struct trial_setup *setup, GError **error)
{
	struct trial trial = { workspace_new(error), .supervisor = -1 };
	int ends[2] = { -1, -1 };

	if (!trial.workspace)
		return NULL;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) == 0)
		trial.supervisor = fork();
	if (trial.supervisor == 0) {
		close(ends[0]);
		supervisor_serve(&setup->program, trial.workspace->path, ends[1]);
	}
	if (trial.supervisor < 0)
		message_fail(error, "cannot start a process to run the command again: %s", g_strerror(errno));
	close(ends[1]);
	trial.socket = ends[0];
	trial.path = g_strdup(setup->program.path);

	struct trial *made = g_memdup2(&trial, sizeof trial);

	if (trial.supervisor < 0)
		g_clear_pointer(&made, trial_free);
	return made;
}

/* Later supervisors have copies of the socket. */
void trial_free(struct trial *trial)
{
	shutdown(trial->socket, SHUT_RDWR);
	close(trial->socket);
	if (trial->supervisor > 0)
		waitpid(trial->supervisor, NULL, 0);
	workspace_free(trial->workspace);
	g_free(trial->path);
	g_free(trial);
}

bool trial_start(struct trial *trial, const struct trial_order *order, GError **error)
{
	if (!workspace_prepare(trial->workspace, order->purpose, error) ||
	    (order->plan && !workspace_write_plan(trial->workspace, order->plan, order->plan_size, error)))
		return false;
	trial->is_running = send(trial->socket, &order->run, sizeof order->run, MSG_NOSIGNAL) > 0;
	return trial->is_running || message_fail(error, "cannot run the command again: %s", g_strerror(errno));
}

bool trial_is_running(const struct trial *trial)
{
	return trial->is_running;
}

/* The signal stays pending, and blocked, so every later wait ends too. */
struct trial *trial_wait_for_any(struct trial *const *trials, size_t count)
{
	struct pollfd events[count + 1];
	sigset_t requests;

	sigemptyset(&requests);
	sigaddset(&requests, SIGINT);
	sigaddset(&requests, SIGTERM);
	sigaddset(&requests, SIGHUP);
	events[count] = (struct pollfd){ signalfd(-1, &requests, SFD_CLOEXEC), POLLIN };
	for (size_t i = 0; i < count; i++)
		events[i] = (struct pollfd){ trials[i]->is_running ? trials[i]->socket : -1, POLLIN };
	while (poll(events, count + 1, -1) < 0 && errno == EINTR)
		;
	close(events[count].fd);
	for (size_t i = 0; i < count && !events[count].revents; i++) {
		if (!events[i].revents)
			continue;
		trials[i]->is_running = false;
		if (read(trials[i]->socket, &trials[i]->result, sizeof trials[i]->result) != sizeof trials[i]->result)
			trials[i]->result = (struct supervisor_result){ 0 };
		return trials[i];
	}
	return NULL;
}

const struct supervisor_result *trial_result(const struct trial *trial)
{
	return &trial->result;
}

static struct run_results *collect(const struct trial *trial, GError **error)
{
	const struct child child = { .pid = trial->result.pid, .parent = trial->supervisor, .path = trial->path };

	if (child.pid)
		return run_results_collect(trial->workspace->path, &child, trial->result.wait_status, error);
	message_fail(error, "%s could not be run again", trial->path);
	return NULL;
}

bool trial_read_traces(const struct trial *trial, const struct trace_input *input, GError **error)
{
	struct run_results *results = collect(trial, error);
	bool is_read = results && run_results_read(results, input, error);

	g_clear_pointer(&results, run_results_free);
	return is_read;
}
