#include "tool/model/process.h"

#include "common/process_filter.h"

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

bool process_is_system_shell(const struct process *process)
{
	return !process->own_module &&
	       (strcmp(process_name(process), "bash") == 0 || strcmp(process_name(process), "dash") == 0);
}

bool process_is_toolchain(const struct process *process)
{
	static const char *const names[] = {
		"cargo", "rustup", "rustc", "rustdoc", "clippy-driver", "go", "build-script-build", NULL
	};
	static const char *const folders[] = { "/lib/rustlib/", "/.cargo/bin/cargo-", "/pkg/tool/linux_" };

	for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
		if (strstr(process->executable, folders[i]))
			return true;
	return g_strv_contains(names, process_name(process)) ||
	       g_str_has_prefix(process_name(process), "build_script_");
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

static struct filtered_process for_filter(const struct process *process)
{
	return (struct filtered_process){ process->executable, process->command[0], fnmatch };
}

bool process_matches(const struct process *process, const char *glob)
{
	struct filtered_process filtered = for_filter(process);

	return process_filter_matches(&filtered, glob, strlen(glob));
}

enum gating process_choose_gating(const struct process *process, const char *only, const char *skip)
{
	struct filtered_process filtered = for_filter(process);

	switch (process_filter_apply(&filtered, only, skip)) {
	case FILTER_IN_SKIP:
		return LEFT_OUT_BY_SKIP;
	case FILTER_IN_ONLY:
		return GATED_BY_ONLY;
	case FILTER_NOT_IN_ONLY:
		return LEFT_OUT_BY_ONLY;
	default:
		return process->own_module ? GATED_AS_YOURS : GATED_AS_NONE_IS_YOURS;
	}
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

static bool has_same_name(const struct process_set *set, const struct process *process)
{
	for (unsigned i = 0; i < set->count; i++)
		if (g_strcmp0(process_name(set->processes[i]), process_name(process)) == 0)
			return true;
	return false;
}

void process_set_add(struct process_set *set, const struct process *process)
{
	if (process_set_contains(set, process))
		return;
	if (set->count < PROCESS_SET_LIMIT) {
		set->processes[set->count++] = process;
	} else {
		set->more = true;
		set->more_names = set->more_names || !has_same_name(set, process);
	}
}

void process_set_merge(struct process_set *set, const struct process_set *others)
{
	for (unsigned i = 0; i < others->count; i++)
		process_set_add(set, others->processes[i]);
	set->more |= others->more;
	set->more_names |= others->more_names;
}
