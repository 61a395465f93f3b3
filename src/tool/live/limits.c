#include "tool/live/limits.h"

#include "tool/base/rights.h"
#include "tool/live/proc.h"

#include <string.h>

enum { KIB = 1024 };

struct hierarchy {
	const char *mount, *limit, *usage, *reclaimable[2];
};

static const struct hierarchy unified = {
	"/sys/fs/cgroup", "memory.max", "memory.current", { "inactive_file ", "active_file " }
};
static const struct hierarchy legacy = { "/sys/fs/cgroup/memory",
					 "memory.limit_in_bytes",
					 "memory.usage_in_bytes",
					 { "total_inactive_file ", "total_active_file " } };

static char *read_in(const char *directory, const char *name)
{
	g_autofree char *path = g_build_filename(directory, name, NULL);
	char *text = NULL;

	return g_file_get_contents(path, &text, NULL, NULL) ? text : NULL;
}

static void consider(struct trace_memory *memory, enum memory_limit kind, uint64_t limit, uint64_t room)
{
	if (memory->limit_kind != LIMIT_UNKNOWN && room >= memory->room)
		return;
	memory->limit_kind = kind;
	memory->limit = limit;
	memory->room = room;
}

/* The kernel drops cached files before it kills. */
static void consider_group(struct trace_memory *memory, const struct hierarchy *hierarchy, const char *group)
{
	g_autofree char *directory = g_build_filename(hierarchy->mount, group, NULL);
	g_autofree char *limit_text = read_in(directory, hierarchy->limit);
	uint64_t limit = proc_number(limit_text, "", UINT64_MAX);

	if (limit >= INT64_MAX / 2)
		return;
	g_autofree char *usage_text = read_in(directory, hierarchy->usage);
	g_autofree char *statistics = read_in(directory, "memory.stat");
	uint64_t usage = proc_number(usage_text, "", 0);

	for (size_t i = 0; i < G_N_ELEMENTS(hierarchy->reclaimable); i++)
		usage -= MIN(usage, proc_number(statistics, hierarchy->reclaimable[i], 0));
	consider(memory, LIMIT_OF_CGROUP, limit, limit - MIN(usage, limit));
}

/* A line is the hierarchy's number, its controllers and the group. A container may see its own group as the root. */
static void consider_groups(struct trace_memory *memory, const char *line)
{
	g_auto(GStrv) fields = g_strsplit(line, ":", 3);

	if (g_strv_length(fields) != 3)
		return;
	g_auto(GStrv) controllers = g_strsplit(fields[1], ",", -1);

	if (*fields[1] && !g_strv_contains((const char *const *)controllers, "memory"))
		return;
	for (char *slash = fields[2] + strlen(fields[2]); slash; slash = strrchr(fields[2], '/')) {
		*slash = '\0';
		consider_group(memory, *fields[1] ? &legacy : &unified, fields[2]);
	}
}

static void consider_addresses(struct trace_memory *memory, uint64_t limit, uint64_t used)
{
	uint64_t room = limit - MIN(used, limit);

	if (!limit || (memory->address_limit && room >= memory->address_room))
		return;
	memory->address_limit = limit;
	memory->address_room = room;
}

void limits_read(int pid, struct trace_memory *memory)
{
	WITH_OWN_RIGHTS;
	g_autofree char *machine = read_in("/proc", "meminfo");
	g_autofree char *groups = proc_read(pid, "cgroup");
	g_autofree char *limits = proc_read(pid, "limits");
	g_autofree char *status = proc_read(proc_running_thread(pid), "status");
	g_auto(GStrv) lines = g_strsplit(groups ? groups : "", "\n", -1);

	if (proc_number(machine, "MemTotal:", 0))
		consider(memory, LIMIT_OF_MACHINE, proc_number(machine, "MemTotal:", 0) * KIB,
			 proc_number(machine, "MemAvailable:", 0) * KIB);
	for (char **line = lines; *line; line++)
		consider_groups(memory, *line);
	consider_addresses(memory, proc_number(limits, "Max address space", 0),
			   proc_number(status, "VmSize:", 0) * KIB);
	consider_addresses(memory, proc_number(limits, "Max data size", 0), proc_number(status, "VmData:", 0) * KIB);
	memory->descriptor_limit = proc_number(limits, "Max open files", 0);
}
