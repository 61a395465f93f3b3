#include "tool/attach/task.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

char *task_read(int id, const char *name, size_t *size)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task/%d/%s", id, id, name);
	char *text = NULL;

	return g_file_get_contents(path, &text, size, NULL) ? text : NULL;
}

GStrv task_read_strings(int id, const char *name)
{
	g_autoptr(GStrvBuilder) strings = g_strv_builder_new();
	size_t size = 0;
	g_autofree char *text = task_read(id, name, &size);

	/* A program that sets its title pads it with NULs. */
	while (size && !text[size - 1])
		size--;
	for (size_t at = 0; at < size; at += strlen(text + at) + 1)
		g_strv_builder_add(strings, text + at);
	return g_strv_builder_end(strings);
}

const char *task_field(const char *text, const char *name)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		line += *line == '\n';
		if (g_str_has_prefix(line, name) && line[strlen(name)] && strchr(": ", line[strlen(name)]))
			return line + strlen(name) + strspn(line + strlen(name), ": \t");
	}
	return "";
}

uint64_t task_number(const char *text, const char *name)
{
	return g_ascii_strtoull(task_field(text, name), NULL, 10);
}

GArray *task_siblings(int id)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/task", id);
	g_autoptr(GDir) directory = g_dir_open(path, 0, NULL);
	GArray *threads = g_array_new(false, false, sizeof(int));

	for (const char *name; directory && (name = g_dir_read_name(directory));) {
		int thread = (int)strtol(name, NULL, 10);

		g_array_append_val(threads, thread);
	}
	return threads;
}

bool task_shares_namespace(int id, const char *type)
{
	g_autofree char *own_path = g_strdup_printf("/proc/self/ns/%s", type);
	g_autofree char *path = g_strdup_printf("/proc/%d/ns/%s", id, type);
	struct stat own, theirs;

	return stat(own_path, &own) != 0 || (stat(path, &theirs) == 0 && own.st_ino == theirs.st_ino);
}

static const char *skip_words(const char *text, int count)
{
	for (; count; count--) {
		text += strcspn(text, " \n");
		text += strspn(text, " ");
	}
	return text;
}

/* A line is: start-end, the permissions, the offset, the device, the inode, the name. */
GArray *task_mappings(int id)
{
	g_autofree char *text = task_read(id, "maps", NULL);
	GArray *mappings = g_array_new(false, false, sizeof(struct task_mapping));

	for (char *line = text, *end; line && (end = strchr(line, '\n')); line = end + 1) {
		struct task_mapping mapping = { .start = strtoull(line, &line, 16) };

		mapping.end = strtoull(line + 1, NULL, 16);
		mapping.inode = strtoull(skip_words(line, 4), NULL, 10);
		mapping.is_main_stack = strncmp(skip_words(line, 5), "[stack]\n", strlen("[stack]\n")) == 0;
		g_array_append_val(mappings, mapping);
	}
	return mappings;
}

static int compare_with_mapping(const void *address, const void *item)
{
	const struct task_mapping *mapping = item;

	return *(const uint64_t *)address < mapping->start ? -1 : *(const uint64_t *)address >= mapping->end;
}

const struct task_mapping *task_mapping_at(const GArray *mappings, uint64_t address)
{
	return mappings->len ? bsearch(&address, mappings->data, mappings->len, sizeof(struct task_mapping),
				       compare_with_mapping)
			     : NULL;
}

static double last_run_in_milliseconds(int id)
{
	g_autofree char *text = task_read(id, "sched", NULL);

	return g_ascii_strtod(task_field(text, "se.exec_start"), NULL);
}

/*
 * The scheduler notes when each thread last ran, by a clock that only its processor has. So this thread goes there to
 * read its own note. That clock is not corrected as CLOCK_MONOTONIC is, and may gain a little.
 */
gint64 task_time_asleep(int id)
{
	enum { WORDS_BEFORE_PROCESSOR = 37, SURE_MICROSECONDS_PER_MILLISECOND = 999 };
	g_autofree char *figures = task_read(id, "stat", NULL);
	const char *name_end = figures ? strrchr(figures, ')') : NULL;
	double then = last_run_in_milliseconds(id), now = 0;
	cpu_set_t former, theirs;

	if (!name_end || then <= 0 || sched_getaffinity(0, sizeof former, &former) != 0)
		return 0;
	CPU_ZERO(&theirs);
	CPU_SET(strtoul(skip_words(name_end, WORDS_BEFORE_PROCESSOR), NULL, 10), &theirs);
	if (sched_setaffinity(0, sizeof theirs, &theirs) == 0) {
		g_usleep(1);
		now = last_run_in_milliseconds(getpid());
		sched_setaffinity(0, sizeof former, &former);
	}
	return now > then ? (gint64)((now - then) * SURE_MICROSECONDS_PER_MILLISECOND) : 0;
}
