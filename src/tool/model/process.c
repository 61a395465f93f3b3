#include "tool/model/process.h"

#include <fnmatch.h>
#include <string.h>

void process_free(struct process *process)
{
	g_free(process->executable);
	g_free(process->directory);
	g_strfreev(process->command);
	g_free(process->reason);
	g_free(process->own_module);
	g_free(process);
}

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

const char *process_name(const struct process *process)
{
	return last_part(process->executable);
}

const char *process_state_name(const struct process *process)
{
	static const char *const names[] = {
		[PROCESS_CHECKED] = "checked", [PROCESS_FAULTED] = "faulted", [PROCESS_UNCHECKED] = "unchecked",
		[PROCESS_KILLED] = "killed",   [PROCESS_RUNNING] = "running",
	};

	return names[process->state];
}

char *process_explain_state(const struct process *process)
{
	if (process->state == PROCESS_FAULTED)
		return g_strdup_printf("a guard fault ended %s before its leak check", process_name(process));
	if (*process->executable && g_str_has_prefix(process->reason, process->executable))
		return g_strdup(process->reason);
	return g_strdup_printf("%s (pid %d) could not be checked: %s", process_name(process), process->pid,
			       process->reason);
}

/* A relative glob with a slash, such as tests/unit-*, matches the end of the path. */
static bool glob_matches(const char *glob, const char *path)
{
	while (g_str_has_prefix(glob, "./"))
		glob += 2;
	g_autofree char *tail = g_strconcat("*/", glob, NULL);

	if (!strchr(glob, '/'))
		return fnmatch(glob, last_part(path), 0) == 0;
	return fnmatch(glob, path, 0) == 0 || fnmatch(tail, path, 0) == 0;
}

/* The name that a program was started by counts too: python3 is a link to python3.11. */
bool process_matches(const struct process *process, const char *glob)
{
	return glob_matches(glob, process->executable) || glob_matches(glob, process->command[0]) ||
	       fnmatch(glob, process->executable, 0) == 0;
}

static bool is_listed(const struct process *process, const char *globs)
{
	size_t length = 0;

	for (const char *item; (item = options_next_item(&globs, &length));) {
		g_autofree char *glob = g_strndup(item, length);

		if (process_matches(process, glob))
			return true;
	}
	return false;
}

enum gating process_choose_gating(const struct process *process, const char *only, const char *skip)
{
	if (is_listed(process, skip))
		return LEFT_OUT_BY_SKIP;
	if (only)
		return is_listed(process, only) ? GATED_BY_ONLY : LEFT_OUT_BY_ONLY;
	return process->own_module ? GATED_AS_YOURS : GATED_AS_NONE_IS_YOURS;
}

bool process_is_gated(const struct process *process)
{
	return process->gating < LEFT_OUT_AS_SYSTEM;
}

char *process_explain_gating(const struct process *process)
{
	static const char *const reasons[] = {
		[GATED_AS_YOURS] = "its executable lies outside the system's directories",
		[GATED_BY_ONLY] = "it matches ONLY",
		[GATED_AS_NONE_IS_YOURS] = "no process ran code from outside the system's directories",
		[GATED_AS_UNKNOWN] = "what code it ran is not known",
		[LEFT_OUT_AS_SYSTEM] = "it ran only the system's code",
		[LEFT_OUT_BY_ONLY] = "it does not match ONLY",
		[LEFT_OUT_BY_SKIP] = "it matches SKIP",
		[LEFT_OUT_AS_CHILD] = "of --trace-children=no",
	};

	if (process->gating == GATED_AS_YOURS && strcmp(process->own_module, process->executable) != 0)
		return g_strdup_printf("it loaded %s, which lies outside the system's directories",
				       process->own_module);
	return g_strdup(reasons[process->gating]);
}

bool process_set_contains(const struct process_set *set, const struct process *process)
{
	for (unsigned i = 0; i < set->count; i++)
		if (set->processes[i] == process)
			return true;
	return false;
}

void process_set_add(struct process_set *set, const struct process *process)
{
	if (process_set_contains(set, process))
		return;
	if (set->count < PROCESS_SET_LIMIT)
		set->processes[set->count++] = process;
	else
		set->more = true;
}

void process_set_merge(struct process_set *set, const struct process_set *others)
{
	for (unsigned i = 0; i < others->count; i++)
		process_set_add(set, others->processes[i]);
	set->more |= others->more;
}
