#include "tool/live/discovery.h"

#include "common/live_format.h"
#include "tool/base/rights.h"
#include "tool/live/proc.h"
#include "tool/live/target.h"

#include <string.h>
#include <time.h>
#include <unistd.h>

enum { START_TIME_FIELD = 19, MOST_GENERATIONS = 64, RETRY_MICROSECONDS = 20000 };

/* In seconds: how long a process may take to become `leaktrace run`, and that to start its program. */
#define TIME_TO_EXEC 0.3
#define TIME_TO_LAUNCH 3.0

static int ascending(const void *left, const void *right)
{
	return *(const int *)left - *(const int *)right;
}

static GArray *list_ids(void)
{
	WITH_OWN_RIGHTS;
	static const char *const directories[] = { LIVE_DIRECTORIES };
	g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
	GArray *pids = g_array_new(false, false, sizeof(int));

	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++) {
		g_autoptr(GDir) directory = g_dir_open(directories[i], 0, NULL);

		for (const char *name; directory && (name = g_dir_read_name(directory));) {
			bool is_profile = g_str_has_prefix(name, LIVE_PREFIX) && g_str_has_suffix(name, LIVE_ENDING);
			int pid = is_profile ? (int)g_ascii_strtoll(name + strlen(LIVE_PREFIX), NULL, 10) : 0;

			if (pid > 0 && g_hash_table_add(seen, GINT_TO_POINTER(pid)) && target_has_profile(pid))
				g_array_append_val(pids, pid);
		}
	}
	g_array_sort(pids, ascending);
	return pids;
}

static void free_listed(void *process)
{
	g_free(((struct listed_process *)process)->name);
	g_free(process);
}

/* A command line may hold secrets, so this gives only the name. */
GPtrArray *discovery_describe_all(void)
{
	g_autoptr(GArray) pids = list_ids();
	GPtrArray *all = g_ptr_array_new_with_free_func(free_listed);

	for (unsigned i = 0; i < pids->len; i++) {
		int pid = g_array_index(pids, int, i);
		g_autofree char *status = proc_read(proc_running_thread(pid), "status");
		struct listed_process process = { pid, (int)proc_number(status, "PPid:", 0),
						  proc_number(status, "VmRSS:", 0) << 10, proc_read(pid, "comm") };

		if (process.name && g_strchomp(process.name))
			g_ptr_array_add(all, g_memdup2(&process, sizeof process));
	}
	return all;
}

static bool is_named(int pid, const char *const *names)
{
	g_autofree char *name = proc_read(pid, "comm");

	return name && g_strv_contains(names, g_strchomp(name));
}

/* In seconds; a process that is gone is very old. */
static double age_of(int pid)
{
	g_autofree char *text = proc_read(pid, "stat");
	const char *rest = text ? strrchr(text, ')') : NULL;
	g_auto(GStrv) fields = g_strsplit(rest && rest[1] ? rest + 2 : "", " ", -1);
	struct timespec now = { 0 };

	if (g_strv_length(fields) <= START_TIME_FIELD || *fields[0] == 'Z' || clock_gettime(CLOCK_BOOTTIME, &now) != 0)
		return G_MAXDOUBLE;
	return ABS((double)now.tv_sec + (double)now.tv_nsec / 1e9 -
		   g_ascii_strtod(fields[START_TIME_FIELD], NULL) / (double)sysconf(_SC_CLK_TCK));
}

/* 0 unless `pid` descends from `ancestor`. */
static unsigned generations_between(int ancestor, int pid)
{
	for (unsigned count = 1; pid > 1 && count < MOST_GENERATIONS; count++) {
		g_autofree char *status = proc_read(pid, "status");

		pid = (int)proc_number(status, "PPid:", 0);
		if (pid == ancestor)
			return count;
	}
	return 0;
}

/* The nearest descendant with a profile, and a shell only if there is no other; or 0. */
static int program_of(int launcher, bool accepts_shell)
{
	static const char *const shells[] = { "sh", "bash", "dash", NULL };
	g_autoptr(GArray) pids = list_ids();
	unsigned least = G_MAXUINT;
	int found = 0;

	for (unsigned i = 0; i < pids->len; i++) {
		int pid = g_array_index(pids, int, i);
		unsigned distance = generations_between(launcher, pid);

		if (distance && is_named(pid, shells))
			distance = accepts_shell ? distance + MOST_GENERATIONS : 0;
		if (distance && distance < least) {
			least = distance;
			found = pid;
		}
	}
	return found;
}

int discovery_follow(int pid)
{
	static const char *const launchers[] = { "leaktrace", NULL };

	for (; !target_has_profile(pid); g_usleep(RETRY_MICROSECONDS)) {
		bool is_launcher = is_named(pid, launchers);
		bool is_late = age_of(pid) > (is_launcher ? TIME_TO_LAUNCH : TIME_TO_EXEC);
		int program = is_launcher ? program_of(pid, is_late) : 0;

		if (program || is_late)
			return program ? program : pid;
	}
	return pid;
}
