#include "tool/gate/coverage.h"

#include <inttypes.h>
#include <sys/wait.h>

enum { NAME_LIMIT = 12 };

static bool matches_any(const char *glob, const GPtrArray *processes)
{
	for (unsigned i = 0; i < processes->len; i++)
		if (process_matches(processes->pdata[i], glob))
			return true;
	return false;
}

static bool only_matches_none(const struct report *report)
{
	if (!report->options->only)
		return false;
	g_auto(GStrv) globs = g_strsplit(report->options->only, ",", -1);

	for (char **glob = globs; *glob; glob++)
		if (matches_any(*glob, report->input.model->processes))
			return false;
	return true;
}

/* "make, sh, test_list" */
static char *names_of(const GPtrArray *processes)
{
	g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
	GString *names = g_string_new(NULL);

	/* A build starts many of the system's programs before the one that is meant. */
	for (int yours = true; yours >= false; yours--) {
		for (unsigned i = 0; i < processes->len; i++) {
			const struct process *process = processes->pdata[i];

			if ((process->own_module != NULL) == yours &&
			    g_hash_table_add(seen, (char *)process_name(process)) &&
			    g_hash_table_size(seen) <= NAME_LIMIT)
				g_string_append_printf(names, "%s%s", names->len ? ", " : "", process_name(process));
		}
	}
	return g_string_free(g_string_append(names, g_hash_table_size(seen) > NAME_LIMIT ? " and others" : ""), false);
}

static char *explain_only(const struct report *report)
{
	g_autofree char *names = names_of(report->input.model->processes);

	return g_strdup_printf("ONLY is '%s', which matches none of the programs that ran: %s", report->options->only,
			       names);
}

/* A process that makes the exit system call directly looks to its parent like one that exited normally. */
static char *explain_lost_command(const struct report_input *input)
{
	const char *name = process_name(input->command);

	if (input->has_wait_status && WIFEXITED(input->wait_status))
		return g_strdup_printf("%s ended without the C library's exit, as Go programs do, so it had no check",
				       name);
	return g_strdup_printf("%s was killed before it could be checked", name);
}

/* Names the first of these kinds of resource that a checked process did not track, or returns NULL. */
static char *explain_untracked(const struct report *report, unsigned kinds)
{
	const GPtrArray *processes = report->input.model->processes;

	for (unsigned i = 0; kinds & FINDING_RESOURCES && i < processes->len; i++) {
		const struct process *process = processes->pdata[i];

		for (int kind = 0;
		     process_is_gated(process) && process->state == PROCESS_CHECKED && kind < RESOURCE_KINDS; kind++)
			if (kinds & FINDING_OF_RESOURCE(kind) & ~process->record.flags)
				return g_strdup_printf(
					"%s (pid %d) did not track %s; start it with them in FAIL_ON or SHOW",
					process_name(process), process->pid, resource_wordings[kind].plural);
	}
	return NULL;
}

/* Under a plain preload, most processes are not expected to make the call. */
static char *explain_injection(const struct report *report)
{
	const struct model *model = report->input.model;
	uint64_t key = report->options->inject;

	if (key && key != KEY_OF_NO_CALL && report->input.command_line && !g_hash_table_size(model->injections))
		return g_strdup_printf("no call has the key %" PRIx64 "; keys change when a program is rebuilt", key);
	if (report->verdict == VERDICT_PASS && model->search.flags & SEARCH_INTERRUPTED)
		return g_strdup("nothing was found so far");
	if (report->verdict == VERDICT_PASS && model->search.tried && model->search.not_reached == model->search.tried)
		return g_strdup("no call could be failed, since the command does not do the same when it runs again");
	return NULL;
}

char *coverage_explain_gap(const struct report *report)
{
	const struct process *command = report->input.command;

	if (report->unchecked_process)
		return process_explain_state(report->unchecked_process);
	if (!command)
		return g_strdup("no process left a trace");
	if (command->state == PROCESS_KILLED && (process_is_gated(command) || !report->checked))
		return explain_lost_command(&report->input);
	if (only_matches_none(report))
		return explain_only(report);
	if (report->options->through && report->input.command_line && report->checked &&
	    !report->input.model->has_through_module)
		return g_strdup_printf("THROUGH is '%s', which matches nothing that a gated process has loaded",
				       report->options->through);
	if (report->verdict == VERDICT_UNCHECKED)
		return process_explain_state(report->faulted_process);
	if (report->killed_process && report->options->fail_on & FINDING_KILLED)
		return g_strdup_printf("%s (pid %d) %s, so it was not checked", process_name(report->killed_process),
				       report->killed_process->pid,
				       report->killed_process->state == PROCESS_KILLED
					       ? "was killed"
					       : "still ran when the command ended");
	if (report->sample && report->sites)
		return g_strdup("a baseline needs every stack, and these were sampled; run without SAMPLE");
	char *untracked = explain_untracked(report, report->options->fail_on);

	return untracked ? untracked : explain_injection(report);
}

const char *coverage_explain_idle(const struct report *report)
{
	if (report->gated)
		return "nothing was checked: every gated process was killed or still ran";
	return report->options->skip ? "no process was gated: SKIP leaves out all that would be"
				     : "no process was gated: --trace-children=no leaves out all that would be";
}

/* A single process, as each is under a plain preload, is not expected to match every glob. */
void coverage_add_notices(const struct report *report, GPtrArray *notices)
{
	const GPtrArray *processes = report->input.model->processes;
	char *untracked = explain_untracked(report, report->options->show & ~report->options->fail_on);

	if (untracked)
		g_ptr_array_add(notices, untracked);
	if (!report->options->only || !report->gated || processes->len == 1)
		return;
	g_auto(GStrv) globs = g_strsplit(report->options->only, ",", -1);

	for (char **glob = globs; *glob; glob++)
		if (!matches_any(*glob, processes))
			g_ptr_array_add(notices,
					g_strdup_printf("'%s' in ONLY matches none of the programs that ran", *glob));
}
