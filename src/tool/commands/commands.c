#include "tool/commands/commands.h"

#include "tool/commands/pipeline.h"

#include <string.h>

static const struct flag gating_flags[] = {
	{ FLAG_UPDATE_BASELINE, NULL, "Record this run's leaks in the file that --baseline names." },
	{ NULL },
};

const struct command command_table[] = {
	{ "run", "[--] COMMAND...", "Check a command and every process that it starts", command_run, 1, gating_flags,
	  INVOCATION_WRAPS | INVOCATION_REPORTS, "Check a program" },
	{ "explain", "[--] COMMAND...", "The same, and run it again to say where each leak was lost", command_explain,
	  1, gating_flags, INVOCATION_WRAPS | INVOCATION_REPORTS },
	{ "inject", "[--] COMMAND...", "The same, and run it again to fail each distinct call once", command_inject, 1,
	  inject_flags, INVOCATION_WRAPS | INVOCATION_REPORTS },
	{ "report", "TRACE...", "Merge traces or directories of them, render and gate", command_report, 1, gating_flags,
	  INVOCATION_REPORTS | INVOCATION_READS_TRACES, "Read saved traces and logs" },
	{ "baseline", "TRACE...", "Print the leaks of traces as a baseline", command_baseline, 1, NULL,
	  INVOCATION_PRINTS },
	{ "tree", "TRACE...", "Print the calling-context tree, top-down or inverted", command_tree, 1, tree_flags,
	  INVOCATION_PRINTS },
	{ "why", "TRACE...", "Show who keeps the reachable memory alive", command_why, 1, why_flags,
	  INVOCATION_PRINTS },
	{ "diff", "OLD NEW", "Show what grew, by calling context", command_diff, 2, diff_flags,
	  INVOCATION_READS_TRACES },
	{ "events", "FILE.csv...", "Summarise or filter an event log", command_events, 1, events_flags,
	  INVOCATION_PRINTS },
	{ "attach", "PID", "Begin the live profile of a process that is already running", command_attach, 1,
	  attach_flags, .heading = "Look at a running process" },
	{ "detach", "PID", "End it, and leave the process as it was", command_detach, 1, attach_flags },
	{ "top", "[PID]", "Show the memory of a process with a live profile, or list those", command_top, 0, top_flags,
	  INVOCATION_PRINTS },
	{ "watch", "PID", "Find what grows steadily in such a process; it also takes snapshots", command_watch, 1,
	  watch_flags, INVOCATION_READS_TRACES },
	{ "snapshot", "PID [FILE]", "Save a trace of such a process, which goes on", command_snapshot, 1,
	  snapshot_flags },
	{ "check", "PID...", "Check such a process for leaks now", command_check, 1, check_flags, INVOCATION_REPORTS },
	{ "_judge", "", "Report on the trace on standard input", command_judge,
	  .style = INVOCATION_INTERNAL | INVOCATION_REPORTS },
	{ "_check", "", "Print and count the leaks of a program that goes on", command_check_for_api,
	  .style = INVOCATION_INTERNAL },
	{ "_count", "", "Only count them", command_count_for_api, .style = INVOCATION_INTERNAL },
	{ "_describe", "", "Print the stacks that describe an address", command_describe_for_api,
	  .style = INVOCATION_INTERNAL },
	{ "_validate", "", "Check the files that options name", command_validate, .style = INVOCATION_INTERNAL },
	{ NULL },
};

const struct command *commands_find(const char *name)
{
	for (const struct command *command = command_table; command->name; command++)
		if (strcmp(command->name, name) == 0)
			return command;
	return NULL;
}
