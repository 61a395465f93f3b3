/* Shared by `diff` and `watch`: their budgets, and the files of --output. */
#pragma once

#include "tool/base/output_file.h"
#include "tool/commands/invocation.h"
#include "tool/model/process.h"

struct budget {
	bool is_set, is_percent;
	uint64_t amount;
	double percent;
};

/* Reads --max-growth, and leaves `budget` as it is if that was not given. */
bool answers_parse_budget(const struct invocation *invocation, struct budget *budget, GError **error);

/* Adds a clause to `reason` if there is a budget. A percentage is of `before`. */
bool answers_are_within(const struct budget *budget, int64_t before, int64_t growth, const char *unit, GString *reason);

struct answer_writers {
	output_writer *html, *json, *text;
};

/*
 * Writes the files that the flag names; LEAKTRACE_OUTPUT is for reports. With NULL `writers`, it only checks them.
 * %p and %e stand for the process.
 */
bool answers_write(const struct invocation *invocation, const struct answer_writers *writers, const void *answer,
		   const struct process *process, GError **error);
