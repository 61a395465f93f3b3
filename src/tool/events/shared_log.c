#include "tool/events/shared_log.h"

#include "common/event_format.h"
#include "common/output_path.h"
#include "tool/base/kernel.h"
#include "tool/base/message.h"
#include "tool/base/pattern.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static bool refuse(const char *path, GError **error)
{
	return message_fail(error, "cannot write the event log %s: %s", path, g_strerror(errno));
}

/* What is opened here stays open: the lock lasts as long as it does. */
static bool start_log(const char *path, const struct output_path *log, GError **error)
{
	int descriptor = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);

	if (descriptor < 0)
		return refuse(path, error);
	/* Otherwise the program's own output would be written over the rows. */
	if (log->descriptor >= 0 && S_ISREG(log->status.st_mode))
		fcntl(log->descriptor, F_SETFL, fcntl(log->descriptor, F_GETFL) | O_APPEND);
	/* A full disk or pipe is left for the runtime to report: the program is to run all the same. */
	if ((flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
	    ((log->kind == OUTPUT_PATH_FILE && ftruncate(descriptor, 0) != 0) ||
	     (write(descriptor, EVENT_LOG_HEADER, strlen(EVENT_LOG_HEADER)) < 0 && errno != ENOSPC && errno != EAGAIN)))
		return refuse(path, error);
	flock(descriptor, LOCK_SH | LOCK_NB);
	return true;
}

bool shared_log_open(const char *pattern, GError **error)
{
	if (!pattern)
		return true;
	g_autofree char *path = pattern_expand(pattern, NULL, 1, "one");
	g_autofree char *other = pattern_expand(pattern, NULL, 2, "other");
	g_autofree char *directory = g_path_get_dirname(path);
	g_autofree char *other_directory = g_path_get_dirname(other);

	if (!g_str_equal(path, other))
		return !g_str_equal(directory, other_directory) || access(directory, W_OK | X_OK) == 0 ||
		       refuse(pattern, error);
	struct output_path log;

	output_path_resolve(&log, path, kernel_call);

	/*
	 * A pipe may have no reader yet. If our read end stayed open, writers would never notice the real reader
	 * leaving.
	 */
	int reader = S_ISFIFO(log.status.st_mode) ? open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC) : -1;
	bool started = start_log(path, &log, error);

	if (reader >= 0)
		close(reader);
	return started;
}

char *shared_log_name_for_children(const char *pattern)
{
	/* Not getpid(): /proc may be that of another PID namespace. */
	g_autofree char *pid = g_file_read_link("/proc/self", NULL);
	struct output_path log;

	output_path_resolve(&log, pattern, kernel_call);
	return pid && log.descriptor >= 0 ? g_strdup_printf("/proc/%s/fd/%d", pid, log.descriptor) : g_strdup(pattern);
}
