#include "tool/live/proc.h"

#include "tool/base/rights.h"

#include <fcntl.h>
#include <string.h>

char *proc_read(int pid, const char *name)
{
	WITH_OWN_RIGHTS;
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

int proc_open(int pid, const char *name)
{
	WITH_OWN_RIGHTS;
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);

	return open(path, O_RDONLY | O_CLOEXEC);
}

GArray *proc_list(int pid, const char *name)
{
	WITH_OWN_RIGHTS;
	g_autofree char *path = g_strdup_printf("/proc/%d/%s", pid, name);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	GArray *numbers = directory ? g_array_new(false, false, sizeof(int)) : NULL;

	for (const char *entry; directory && (entry = g_dir_read_name(directory));) {
		int number = (int)g_ascii_strtoll(entry, NULL, 10);

		g_array_append_val(numbers, number);
	}
	return numbers;
}

int proc_running_thread(int pid)
{
	g_autofree char *status = proc_read(pid, "status");
	g_autoptr(GArray) threads = status && !strstr(status, "\nVmRSS:") ? proc_list(pid, "task") : NULL;

	return threads && threads->len > 1 ? g_array_index(threads, int, 1) : pid;
}

uint64_t proc_number(const char *text, const char *key, uint64_t otherwise)
{
	for (const char *at = text; at && (at = strstr(at, key)); at++) {
		char *end = NULL;
		uint64_t number = g_ascii_strtoull(at + strlen(key), &end, 10);

		if (at == text || at[-1] == '\n')
			return end == at + strlen(key) ? otherwise : number;
	}
	return otherwise;
}
