/* What /proc tells of a process or a thread, without disturbing it. `id` may be that of any thread. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The caller frees it. NULL if it cannot be read; `size` may be NULL. */
char *task_read(int id, const char *name, size_t *size);
/* A file of strings that each end in a NUL. Never NULL. */
GStrv task_read_strings(int id, const char *name);

/* What follows "NAME:" and blanks on a line of such a file, up to the end of the file; or "". */
const char *task_field(const char *text, const char *name);
uint64_t task_number(const char *text, const char *name);

/* The ids of all threads, the first one first; empty if the process is gone. */
GArray *task_siblings(int id);

/* Whether the process is in this command's namespace of a type, such as "mnt". */
bool task_shares_namespace(int id, const char *type);

struct task_mapping {
	uint64_t start, end, inode;
	bool is_main_stack;
};

GArray *task_mappings(int id);
const struct task_mapping *task_mapping_at(const GArray *mappings, uint64_t address);

/* How many microseconds a sleeping thread has slept at least; 0 if the kernel does not say. */
gint64 task_time_asleep(int id);
