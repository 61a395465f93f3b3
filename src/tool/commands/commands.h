/* The subcommands. Each is a file in this folder and a row of the table in commands.c. */
#pragma once

#include "tool/commands/invocation.h"

#include <stdio.h>

struct command {
	const char *name;     /* help leaves out those that start with '_' */
	const char *operands; /* as help shows them */
	const char *summary;
	int (*run)(const struct invocation *invocation); /* returns the exit status */
	size_t min_operands;
	const struct flag *flags;
	unsigned style;      /* enum invocation_style */
	const char *heading; /* of the group that starts with this command, or NULL */
};

/* Ends with a NULL name. */
extern const struct command command_table[];

const struct command *commands_find(const char *name);

extern const struct flag inject_flags[], tree_flags[], why_flags[], diff_flags[], top_flags[], watch_flags[],
	snapshot_flags[], check_flags[], events_flags[], attach_flags[];

/* help.c */
void help_print_overview(FILE *out);
void help_print_command(FILE *out, const struct command *command);
char *help_describe_option(const struct option_spec *spec); /* with its choices and default; the caller frees it */

int command_run(const struct invocation *invocation);
int command_explain(const struct invocation *invocation);
int command_inject(const struct invocation *invocation);
int command_report(const struct invocation *invocation);
int command_baseline(const struct invocation *invocation);
int command_tree(const struct invocation *invocation);
int command_why(const struct invocation *invocation);
int command_diff(const struct invocation *invocation);
int command_attach(const struct invocation *invocation);
int command_detach(const struct invocation *invocation);
int command_top(const struct invocation *invocation);
int command_watch(const struct invocation *invocation);
int command_snapshot(const struct invocation *invocation);
int command_check(const struct invocation *invocation);
int command_events(const struct invocation *invocation);
int command_check_for_api(const struct invocation *invocation);
int command_count_for_api(const struct invocation *invocation);
int command_describe_for_api(const struct invocation *invocation);
int command_judge(const struct invocation *invocation);
int command_validate(const struct invocation *invocation);
