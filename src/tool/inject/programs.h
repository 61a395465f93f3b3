/*
 * Finds the programs of a command that can run by themselves, so that a failure in one does not take the whole
 * command. One can if it ran with the command's own user and namespaces, and if, run alone, it makes all of the same
 * calls and ends in the same way.
 */
#pragma once

#include "tool/inject/survey.h"
#include "tool/run/trial.h"

struct program {
	struct launch *launch;
	const struct process *process; /* of the first run */
	GHashTable *missing_keys;      /* its calls that have not been seen to recur */
	bool runs_alone;
	int64_t duration;
};

/*
 * The candidates, by the image of their launch: those that have several of the calls, other than the command itself.
 * `directory` is the first run's.
 */
GHashTable *programs_find(const struct model *model, const GArray *calls, const char *directory);

/* Runs each of them once. Returns false if it was interrupted. */
bool programs_try(GHashTable *programs, struct model *model, struct trial *const *trials, size_t count,
		  int64_t time_limit);

/* The program that makes a call, if it can run alone, or else NULL. */
const struct program *programs_of_call(GHashTable *programs, const struct call *call);
