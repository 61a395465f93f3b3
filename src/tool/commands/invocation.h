/*
 * A parsed command line: the options from LEAKTRACE_* variables and flags, the command's own flags, and the operands.
 */
#pragma once

#include "common/options.h"

#include <glib.h>

/* A flag that belongs to one command and is not in the option table. */
struct flag {
	const char *name;     /* without the dashes */
	const char *argument; /* what help calls the value; NULL if it takes none */
	const char *help;
};

/* Settings from Valgrind's flags that have no leaktrace option. */
struct valgrind_request {
	bool given;          /* write the report in Valgrind's format */
	bool no_children;    /* --trace-children=no */
	bool skips_children; /* SKIP came from --trace-children-skip, which never skips the command itself */
	unsigned listing;    /* --track-fds, as an enum descriptor_listing */
	bool ignores_mismatches, ignores_empty_realloc;
	int log_descriptor, xml_descriptor; /* the second is 0 if there is none */
	const char *user_comment;
	char *log_file; /* absolute patterns, or NULL */
	char *xml_file;
};

struct invocation {
	struct options options;
	char **operands; /* ends with NULL; for `run`, the command */
	unsigned operand_count;
	struct valgrind_request valgrind;

	unsigned style; /* enum invocation_style */
	char *directory;
	GArray *valgrind_defaults; /* private */
	GHashTable *flags;         /* private */
	GHashTable *values;        /* private */
};

enum invocation_style {
	INVOCATION_WRAPS = 1 << 0,        /* the first operand ends the flags, and Valgrind's flags are understood */
	INVOCATION_INTERNAL = 1 << 1,     /* the runtime has already warned about unknown variables */
	INVOCATION_BARE = 1 << 2,         /* no subcommand: leaktrace may have been run in place of valgrind */
	INVOCATION_PRINTS = 1 << 3,       /* the result goes to standard output, and OUTPUT is ignored */
	INVOCATION_REPORTS = 1 << 4,      /* it writes the reports that OUTPUT names */
	INVOCATION_READS_TRACES = 1 << 5, /* its operands name the traces to read */
};

/*
 * `arguments` follow the command's name. `flags` ends with a NULL name, or is NULL; "help" is always accepted. After an
 * error, parsing continues as far as it can. The result is then only good for finding the files that the command would
 * have used.
 */
struct invocation *invocation_parse(char **arguments, const struct flag *flags, unsigned style, GError **error);
void invocation_free(struct invocation *invocation);

/* The value of one of the command's own flags: "" if it takes none, NULL if it was not given. */
const char *invocation_flag(const struct invocation *invocation, const char *name);

/* Sets an option as a flag does, so lists are appended to. `flag` is for messages. */
bool invocation_set(struct invocation *invocation, const struct option_spec *spec, const char *value, const char *flag,
		    GError **error);

/* The first tells whether a flag set the option, and the second whether a flag or a variable did. */
bool invocation_is_flagged(const struct invocation *invocation, const struct option_spec *spec);
bool invocation_is_set(const struct invocation *invocation, const struct option_spec *spec);

/* "fail-on" for FAIL_ON. The caller frees it. */
char *invocation_flag_name(const struct option_spec *spec);

/* Exports the options to child processes as LEAKTRACE_* variables: the flags' values, and every path made absolute. */
void invocation_export(const struct invocation *invocation);
