/* Lists the files that a command reads and writes, and checks them against common/output_rule.h. */
#pragma once

#include "common/output_rule.h"
#include "tool/commands/invocation.h"

struct output_plan {
	struct run_files files;
	GArray *outputs, *inputs; /* private */
	GStringChunk *strings;    /* private */
};

/* Until a process is set, %p is 0 and %e is guessed from the command that will be run. */
struct output_plan *output_plan_new(const struct invocation *invocation);

/* Makes %p and %e refer to this process. */
void output_plan_set_process(struct output_plan *plan, int pid, const char *executable);
void output_plan_free(struct output_plan *plan);

/* The path to write an output to, or NULL if the rule refuses it. The caller frees it. */
char *output_plan_path(const struct output_plan *plan, struct output output, GError **error);

/* Checks that every output is allowed and writable. It leaves no file behind. */
bool output_plan_check(const struct invocation *invocation, GError **error);

/* These remove the older report at one output's path, or at all of them. The invocation may have failed to parse. */
void output_plan_remove_older(const struct output_plan *plan, struct output output);
void output_plan_remove_all_older(const struct invocation *invocation);
