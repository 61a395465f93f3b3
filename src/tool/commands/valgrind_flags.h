/* Valgrind's flags, translated into options. docs/migrating.md lists them. */
#pragma once

#include "tool/commands/invocation.h"

/* Some flags only make sense together, so they are collected first. The strings point into the command line. */
struct valgrind_flags {
	struct invocation *invocation;
	bool emulates_valgrind; /* run in place of valgrind, so its defaults and wording apply */
	bool given;
	const char *leak_check, *error_kinds, *shown_kinds, *show_reachable, *show_possible, *xml;
	const char *log_socket, *xml_socket, *command_line_only;
	GSList *taken; /* the rows of those that have been given */
};

/* `value` is NULL if the flag has no '='. */
bool valgrind_flags_know(const char *name, const char *value);
bool valgrind_flags_take(struct valgrind_flags *flags, const char *name, const char *value, GError **error);

/* Call this after the last flag. */
bool valgrind_flags_apply(struct valgrind_flags *flags, GError **error);
