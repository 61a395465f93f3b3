#include "tool/events/claim.h"

#include "common/event_format.h"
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

bool claim_event_log(const char *pattern, GError **error)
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
	/* It stays open: the lock lasts as long as it does. */
	int descriptor = open(path, O_RDWR | O_CREAT | O_APPEND | O_NOCTTY | O_CLOEXEC, 0666);

	if (descriptor < 0)
		return refuse(path, error);
	/* A full disk is left for the runtime to report: the program is to run all the same. */
	if ((flock(descriptor, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) &&
	    ((ftruncate(descriptor, 0) != 0 && errno != EINVAL) ||
	     (write(descriptor, EVENT_LOG_HEADER, strlen(EVENT_LOG_HEADER)) < 0 && errno != ENOSPC)))
		return refuse(path, error);
	flock(descriptor, LOCK_SH | LOCK_NB);
	return true;
}
