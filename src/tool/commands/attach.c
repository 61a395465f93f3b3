/* `leaktrace attach` and `detach`: begin and end the live profile of a process that has no preload. */
#include "tool/commands/commands.h"

#include "tool/attach/attach.h"
#include "tool/base/message.h"
#include "tool/commands/measures.h"
#include "tool/live/target.h"
#include "tool/run/preload.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum { DEFAULT_TIMEOUT = 10 };

const struct flag attach_flags[] = {
	{ "timeout", "SECONDS", "How long to look for a thread that can be borrowed safely (default 10)." },
	{ "ignore-seccomp", NULL, "Go ahead although the process has a seccomp filter that cannot be read." },
	{ NULL },
};

static int work(const struct attach_job *job)
{
	static const char *const outcomes[][2] = {
		[ATTACH_BEGIN] = { "attached to process %d; `leaktrace watch %d` shows what grows from now on",
				   "process %d is attached to already; `leaktrace detach %d` ends that" },
		[ATTACH_END] = { "detached from process %d", "process %d is not attached to" },
	};
	g_autoptr(GError) error = NULL;
	enum attach_result result = attach_perform(job, &error);

	if (result == ATTACH_FAILED)
		return message_refuse(error);
	if (!job->options->quiet)
		message_print(outcomes[job->action][result == ATTACH_UNCHANGED], job->pid, job->pid);
	return 0;
}

/*
 * The work is done by a child in a session of its own, which no signal to this command reaches. A thread survives the
 * death of its tracer, but may then see a wait end with EINTR.
 */
static int work_apart(const struct attach_job *job, GError **error)
{
	sigset_t all, former;
	int status = 0;

	signal(SIGCHLD, SIG_DFL);
	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, &former);
	pid_t worker = fork();

	if (worker == 0) {
		setsid();
		return work(job);
	}
	sigprocmask(SIG_SETMASK, &former, NULL);
	if (worker < 0 || TEMP_FAILURE_RETRY(waitpid(worker, &status, 0)) < 0)
		message_fail(error, "cannot start a process to do the work: %s", g_strerror(errno));
	else if (!WIFEXITED(status))
		message_fail(error, "the process that did the work was killed; process %d goes on, so try again",
			     job->pid);
	return WEXITSTATUS(status);
}

static bool parse(const struct invocation *invocation, struct attach_job *job, GError **error)
{
	if (invocation->operand_count > 1)
		return message_fail(error, "too many arguments; give one process");
	job->pid = target_parse_pid(invocation->operands[0], error);
	job->ignores_seccomp = invocation_flag(invocation, "ignore-seccomp");
	return job->pid && measures_parse_count(invocation, "timeout", &job->seconds, error);
}

static int run(const struct invocation *invocation, enum attach_action action)
{
	g_autoptr(GError) error = NULL;
	struct attach_job job = {
		.action = action, .options = &invocation->options, .seconds = DEFAULT_TIMEOUT, .parent = getpid()
	};
	g_autofree char *library = parse(invocation, &job, &error) ? preload_find_library(&error) : NULL;

	job.library = library;
	int status = library ? work_apart(&job, &error) : 0;

	return error ? message_refuse(error) : status;
}

int command_attach(const struct invocation *invocation)
{
	return run(invocation, ATTACH_BEGIN);
}

int command_detach(const struct invocation *invocation)
{
	return run(invocation, ATTACH_END);
}
