/*
 * The one rule for every file that leaktrace writes under a name that the user chose. An output may not be
 *
 *   - an input: the program, the baseline, a suppression file, a trace that is being read;
 *   - another output, unless both have the same format, or both only append to a descriptor;
 *   - a descriptor that is not open for writing;
 *   - any program, script, baseline or live profile, recognised by its first bytes;
 *   - a file that the program was given, unless that holds an older output;
 *   - for the event log, any file but an empty one or an older log.
 *
 * Nothing here allocates, so the runtime applies the rule without starting the command.
 */
#pragma once

#include "common/options.h"
#include "common/output_path.h"

/* Output formats that OUTPUT cannot name. They continue enum output_format. */
enum { FORMAT_VALGRIND_LOG = FORMAT_UNKNOWN + 1, FORMAT_EVENT_LOG, FORMAT_BASELINE };

struct output {
	const char *name; /* need not end in a NUL */
	size_t length;
	unsigned format;
	bool is_literal; /* %p and %e are not expanded */
};

struct input {
	const char *path;
	const char *role; /* such as "the program" */
};

/* The files that one run reads and writes: those that the options name, and `outputs` and `inputs`. */
struct run_files {
	system_call *call;
	const struct options *options;
	const struct output *outputs;
	const struct input *inputs;
	size_t output_count, input_count;
	char *const *arguments; /* those after the program's name, or NULL; it may read them and its stdin */

	const char *directory; /* what relative patterns were joined to, or NULL */
	int pid;               /* for %p */
	const char *executable;
};

/* Steps through the reports of OUTPUT, then `files->outputs`, then the event log. Returns false past the last. */
bool output_rule_list(const struct run_files *files, size_t index, struct output *output);

/* Appends the output's path to `path`, with %p and %e expanded. */
void output_rule_expand(const struct run_files *files, struct output output, struct text *path);

/*
 * Whether the rule allows the output. If not, it appends the reason to `refusal`. It does not test whether the file can
 * be written.
 */
bool output_rule_allows(const struct run_files *files, struct output output, struct text *refusal);

/*
 * Call this for a report that will not be written. It removes an older report of that name, which would be mistaken for
 * this run's. The file is removed only if the rule allows replacing it, and if it starts like leaktrace's own reports
 * of this format.
 */
void output_rule_remove_older(const struct run_files *files, struct output output);
