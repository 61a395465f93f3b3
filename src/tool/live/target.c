#include "tool/live/target.h"

#include "common/live_format.h"
#include "tool/base/message.h"
#include "tool/model/live_trace.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

static int parse_pid(const char *given)
{
	g_autofree char *text = g_strstrip(g_strdup(given));
	guint64 pid = 0;

	return g_ascii_string_to_unsigned(text, 10, 1, G_MAXINT, &pid, NULL) ? (int)pid : 0;
}

/* Anyone can make a file in these directories, so a name proves nothing. Links are resolved. */
static GPtrArray *candidates_of(int pid)
{
	static const char *const directories[] = { LIVE_DIRECTORIES };
	GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);

	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
		g_autofree char *pattern = g_strdup_printf("%s/" LIVE_PREFIX "%d.*" LIVE_ENDING, directories[i], pid);
		glob_t found = { 0 };

		glob(pattern, 0, NULL, &found);
		for (size_t at = 0; at < found.gl_pathc; at++) {
			char *linked = g_file_read_link(found.gl_pathv[at], NULL);
			g_autofree char *name = g_strconcat("/", strrchr(found.gl_pathv[at], '/') + 1, NULL);

			if (!linked || g_str_has_suffix(linked, name))
				g_ptr_array_add(paths, g_strdup(linked ? linked : found.gl_pathv[at]));
			g_free(linked);
		}
		globfree(&found);
	}
	return paths;
}

/* Gives a descriptor, or -1 with errno set. */
static int open_profile(const char *path, struct stat *status)
{
	int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);

	if (file < 0 ||
	    (fstat(file, status) == 0 && S_ISREG(status->st_mode) && live_trace_probe(file) == LIVE_PROFILE))
		return file;
	close(file);
	errno = ENOENT;
	return -1;
}

static bool is_in_use(int file)
{
	if (flock(file, LOCK_SH | LOCK_NB) != 0)
		return errno == EWOULDBLOCK;
	flock(file, LOCK_UN);
	return false;
}

char *target_find_profile(const char *pid)
{
	g_autoptr(GPtrArray) paths = candidates_of(parse_pid(pid));
	const char *newest = NULL;
	time_t newest_time = 0;

	for (unsigned i = 0; i < paths->len; i++) {
		struct stat status;
		int file = open_profile(paths->pdata[i], &status);

		if (file < 0)
			continue;
		if (status.st_ctime >= newest_time) {
			newest = paths->pdata[i];
			newest_time = status.st_ctime;
		}
		close(file);
	}
	return g_strdup(newest);
}

static const char *status_field(const char *status, const char *name)
{
	g_autofree char *key = g_strdup_printf("\n%s:\t", name);
	const char *line = strstr(status, key);

	return line ? line + strlen(key) : "";
}

static bool read_status(struct target *target)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", target->pid);
	g_autofree char *status = NULL;

	if (!g_file_get_contents(path, &status, NULL, NULL) || !g_str_has_prefix(status, "Name:\t"))
		return false;
	const char *name = status + strlen("Name:\t");
	char state = *status_field(status, "State");

	target->name = g_strndup(name, strcspn(name, "\n"));
	target->user = (uid_t)strtoul(status_field(status, "Uid"), NULL, 10);
	target->is_stopped = state == 'T' || state == 't';
	target->hears = strtoull(status_field(status, "SigCgt"), NULL, 16) >> (LIVE_SIGNAL - 1) & 1;
	/* A process whose first thread has ended looks like a zombie too. */
	return state != 'Z' || strtoul(status_field(status, "Threads"), NULL, 10) > 1;
}

/* Only a file of the process's own user, or of root, can speak for the process. */
static void find_file(struct target *target)
{
	g_autoptr(GPtrArray) paths = candidates_of(target->pid);

	for (unsigned i = 0; i < paths->len && target->file < 0; i++) {
		struct stat status;
		int file = open_profile(paths->pdata[i], &status);

		if (file >= 0 && (status.st_uid == target->user || status.st_uid == 0) && is_in_use(file)) {
			target->file = file;
			target->path = g_strdup(paths->pdata[i]);
		} else if (file >= 0) {
			close(file);
		}
	}
}

static bool attach(struct target *target, const char *pid, GError **error)
{
	if (!target->pid)
		return message_fail(error, "'%.40s' is not a process id", pid);
	if (!read_status(target)) {
		g_autofree char *profile = target_find_profile(pid);

		return profile ? message_fail(error, "process %d has ended; `leaktrace report %s` shows what it held",
					      target->pid, profile)
			       : message_fail(error, "there is no process %d", target->pid);
	}
	if (geteuid() != 0 && geteuid() != target->user)
		return message_fail(error,
				    "%s (pid %d) belongs to another user; only its owner and root may look at it",
				    target->name, target->pid);
	find_file(target);
	return target->file >= 0 ||
	       message_fail(error,
			    "%s (pid %d) has no live profile; start it with `leaktrace run --live`, or with the "
			    "preload and LEAKTRACE_LIVE=1",
			    target->name, target->pid);
}

struct target *target_open(const char *pid, GError **error)
{
	struct target *target = g_new(struct target, 1);

	*target = (struct target){ .pid = parse_pid(pid), .file = -1 };
	if (!attach(target, pid, error))
		g_clear_pointer(&target, target_free);
	return target;
}

void target_free(struct target *target)
{
	if (target->file >= 0)
		close(target->file);
	g_free(target->path);
	g_free(target->name);
	g_free(target);
}

bool target_is_alive(const struct target *target)
{
	return live_trace_probe(target->file) == LIVE_PROFILE && is_in_use(target->file);
}
