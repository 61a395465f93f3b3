/* An option or a command's own flag, in the form that the man page and the shell completions need. */
#pragma once

#include "tool/commands/commands.h"

/* What a shell should offer after the flag. */
enum value { VALUE_NONE, VALUE_TEXT, VALUE_FILE, VALUE_DIRECTORY, VALUE_WORD, VALUE_WORDS };

struct entry {
	const char *command;  /* the command that has this flag; NULL for an option, which all commands have */
	const char *variable; /* without OPTION_PREFIX; NULL if there is none */
	const char *argument; /* NULL if it takes no value */
	const char *heading;  /* of the group that it starts, or NULL */
	char *name;           /* without the dashes */
	char *help;
	char *brief; /* the first sentence of the help */
	char *words; /* with blanks between them */
	enum value value;
};

/* Each returns an array of struct entry, which owns them. */
GPtrArray *entry_list_options(void);
GPtrArray *entry_list_flags(void);

/* The options, plus --no-NAME for each switch that is on by default. */
GPtrArray *entry_list_spellings(void);
