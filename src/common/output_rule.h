/*
 * The one rule for every file that leaktrace writes by a name of the user's choice. An output may not be
 *
 *   - an input: the program, the baseline, a suppression file, a trace that is being read;
 *   - another output, unless both have the same format, or both only add to a descriptor;
 *   - a descriptor that is not open for writing;
 *   - any program, script, baseline or live profile, as its first bytes tell;
 *   - a file that the program was given, unless that holds an older output;
 *   - for the event log, any file but an empty one or an older log.
 *
 * Nothing here allocates, so the runtime applies the rule without starting the command.
 */
#pragma once

#include "common/options.h"
#include "common/output_path.h"

/* The formats of outputs besides those of OUTPUT. */
enum { FORMAT_VALGRIND_LOG = FORMAT_UNKNOWN + 1, FORMAT_EVENT_LOG, FORMAT_BASELINE };

struct output {
	const char *name; /* need not end in a NUL */
	size_t length;
	unsigned format;
	bool is_literal; /* %p and %e mean nothing in it */
};

struct input {
	const char *path;
	const char *role; /* such as "the program" */
};

/* The files of one run: those that the options name, and more. */
struct run_files {
	system_call *call;
	const struct options *options;
	const struct output *outputs;
	const struct input *inputs;
	size_t output_count, input_count;
	char *const *arguments; /* the program's, after its name; it may read those, and its standard input. Or NULL. */

	const char *directory; /* that relative patterns were joined to, or NULL */
	int pid;               /* for %p */
	const char *executable;
};

/* Steps through the reports of OUTPUT, then `files->outputs`, then the event log. Returns false past the last. */
bool output_rule_list(const struct run_files *files, size_t index, struct output *output);

/* Adds the output's path, with %p and %e replaced. */
void output_rule_expand(const struct run_files *files, struct output output, struct text *path);

/* If not, it adds a sentence to `refusal` that says why. It does not try whether the file can be written. */
bool output_rule_allows(const struct run_files *files, struct output output, struct text *refusal);

/*
 * For a report that will not be written: removes an older one, which would be taken for this run's verdict. It must
 * be one that the rule allows to replace, and that starts as leaktrace's own reports of this format do.
 */
void output_rule_remove_older(const struct run_files *files, struct output output);
