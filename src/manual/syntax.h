/* How each generated file formats a row of the tables. The rest of each file is its template, in templates/. */
#pragma once

#include "manual/entry.h"

struct syntax {
	const char *name;
	void (*print_command)(const struct command *command);
	void (*print_entry)(const struct entry *entry);
};

/* pages.c */
extern const struct syntax syntax_man, syntax_markdown;

/* shells.c */
extern const struct syntax syntax_bash, syntax_zsh, syntax_fish;

/* A copy with a backslash before each of the `special` characters. The caller frees it. */
char *syntax_escape(const char *text, const char *special);
