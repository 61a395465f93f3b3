#include "tool/live/container.h"

#include <fcntl.h>
#include <glib.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

/* The line has its id in each namespace, the innermost last. */
int container_own_pid(int pid)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/status", pid), *status = NULL;
	char *line = g_file_get_contents(path, &status, NULL, NULL) ? strstr(status, "\nNStgid:\t") : NULL;

	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return (int)strtol(strrchr(line, '\t'), NULL, 10);
}

static bool differs(int pid, const char *name)
{
	g_autofree char *own_path = g_strdup_printf("/proc/self/%s", name);
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	struct stat own, theirs;

	return stat(own_path, &own) == 0 && stat(path, &theirs) == 0 &&
	       (own.st_dev != theirs.st_dev || own.st_ino != theirs.st_ino);
}

char *container_root(int pid)
{
	return differs(pid, "ns/mnt") || differs(pid, "root") ? g_strdup_printf("/proc/%d/root", pid) : g_strdup("");
}

/* A socket stays in the namespace that it was made in. */
int container_socket(int pid, int domain, int type)
{
	if (!differs(pid, "ns/net"))
		return socket(domain, type, 0);
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/net", pid);
	int own = open("/proc/self/ns/net", O_RDONLY | O_CLOEXEC), theirs = open(path, O_RDONLY | O_CLOEXEC);
	bool has_entered = own >= 0 && theirs >= 0 && setns(theirs, CLONE_NEWNET) == 0;
	int result = socket(domain, type, 0);

	if (has_entered)
		setns(own, CLONE_NEWNET);
	if (own >= 0)
		close(own);
	if (theirs >= 0)
		close(theirs);
	return result;
}
