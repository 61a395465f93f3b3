/* A command line as a trace stores it: masked as ARGUMENTS says, and limited in size. Nothing here allocates. */
#pragma once

#include "common/options.h"
#include "common/secrets.h"

enum { COMMAND_LINE_LIMIT = SECRETS_RANGE };

#define COMMAND_LINE_MASK "***"
#define COMMAND_LINE_CUT "[truncated]" /* ends a command line that did not fit */

struct command_line {
	uint32_t count;
	size_t size;                      /* less than the limit */
	char strings[COMMAND_LINE_LIMIT]; /* one after another, each with its NUL */
};

/* Both arrays end with NULL. `environment` tells which values are secrets. Copying a copy again is safe. */
void command_line_copy(struct command_line *line, char *const *arguments, char *const *environment,
		       enum arguments_mode mode);
