/* A command line, parsed: the options from LEAKTRACE_* variables and flags, the command's own flags, the operands. */
#pragma once

#include "common/options.h"

#include <glib.h>

/* A flag that one command has besides the option table's. */
struct flag {
	const char *name;     /* without the dashes */
	const char *argument; /* what help calls the value; NULL if it takes none */
	const char *help;
};

/* What Valgrind's flags ask for that no option expresses. */
struct valgrind_request {
	bool given;          /* report in Valgrind's words */
	bool no_children;    /* --trace-children=no */
	bool skips_children; /* SKIP came from --trace-children-skip, which spares the command itself */
	int log_descriptor;  /* --log-fd */
	char *log_file;      /* absolute patterns, or NULL */
	char *xml_file;
};

struct invocation {
	struct options options;
	char **operands; /* ends with NULL; for `run`, the command */
	unsigned operand_count;
	struct valgrind_request valgrind;

	unsigned style; /* enum invocation_style */
	char *directory;
	GHashTable *flags;  /* private */
	GHashTable *values; /* private */
};

enum invocation_style {
	INVOCATION_WRAPS = 1 << 0,    /* the first operand ends the flags, and Valgrind's flags are understood */
	INVOCATION_INTERNAL = 1 << 1, /* the runtime has already warned about unknown variables */
	INVOCATION_BARE = 1 << 2,    /* there was no subcommand: leaktrace may be standing in for the word `valgrind` */
	INVOCATION_PRINTS = 1 << 3,  /* the result goes to standard output, and OUTPUT has no part in it */
	INVOCATION_REPORTS = 1 << 4, /* it writes the reports that OUTPUT names */
	INVOCATION_READS_TRACES = 1 << 5, /* ... of the traces that its operands name */
};

/*
 * `arguments` follow the command's name. `flags` ends with a NULL name, or is NULL. "help" is always a flag. After an
 * error it reads on as best it can, and the result is good only for telling which files the command would have used.
 */
struct invocation *invocation_parse(char **arguments, const struct flag *flags, unsigned style, GError **error);
void invocation_free(struct invocation *invocation);

/* The value of one of the command's own flags: "" if it takes none, NULL if it was not given. */
const char *invocation_flag(const struct invocation *invocation, const char *name);

/* Sets an option as a flag does: lists add up. `flag` is for messages. */
bool invocation_set(struct invocation *invocation, const struct option_spec *spec, const char *value, const char *flag,
		    GError **error);

/* Whether a flag gave the option; and whether a flag or a variable did. */
bool invocation_is_flagged(const struct invocation *invocation, const struct option_spec *spec);
bool invocation_is_set(const struct invocation *invocation, const struct option_spec *spec);

/* "fail-on" for FAIL_ON. The caller frees it. */
char *invocation_flag_name(const struct option_spec *spec);

/* Sets the LEAKTRACE_* variables of this process, for its children: what flags gave, and every path made absolute. */
void invocation_export(const struct invocation *invocation);
