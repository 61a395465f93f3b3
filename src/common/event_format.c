#include "common/event_format.h"

const char *const log_event_names[LOG_EVENTS] = { "allocate", "free", "ignore", "create", "destroy", "enter", "exit" };

bool event_format_needs_apostrophe(const char *text)
{
	return *text == '=' || *text == '+' || *text == '-' || *text == '@' || *text == '\'' ||
	       (*text && (unsigned char)*text <= ' ');
}

/* Spreadsheets in other locales split at semicolons and tabs, and readers drop blanks at the end. */
static bool needs_quotes(const char *text)
{
	for (; *text; text++)
		if (*text == ',' || *text == ';' || *text == '"' || (unsigned char)*text < ' ' ||
		    (*text == ' ' && !text[1]))
			return true;
	return false;
}

char *event_format_text(char *at, const char *text)
{
	bool is_quoted = needs_quotes(text);

	if (is_quoted)
		*at++ = '"';
	if (event_format_needs_apostrophe(text))
		*at++ = '\'';
	for (; *text; text++) {
		if (*text == '"')
			*at++ = '"';
		*at++ = *text;
	}
	if (is_quoted)
		*at++ = '"';
	return at;
}
