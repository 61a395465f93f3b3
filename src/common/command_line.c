#include "common/command_line.h"

#include <string.h>

/* Returns false if the argument reaches beyond what was searched for secrets, or does not fit. */
static bool add_argument(struct text *text, const char *argument, const struct secrets *secrets, size_t offset)
{
	for (size_t start = 0, end = 0; argument[start] && !text->cut; start = end) {
		if (offset + start >= SECRETS_RANGE)
			return false;
		bool is_secret = secrets_cover(secrets, offset + start);

		while (argument[end] && offset + end < SECRETS_RANGE &&
		       secrets_cover(secrets, offset + end) == is_secret)
			end++;
		if (is_secret)
			text_add(text, COMMAND_LINE_MASK);
		else
			text_add_bytes(text, argument + start, end - start);
	}
	return !text->cut;
}

/* Half a character would not be valid in JSON or XML. */
static void drop_last_character(struct text *text)
{
	while (text->length && (text->data[text->length - 1] & 0xc0) == 0x80)
		text->length--;
	if (text->length && text->data[text->length - 1] & 0x80)
		text->length--;
}

void command_line_copy(struct command_line *line, char *const *arguments, char *const *environment,
		       enum arguments_mode mode)
{
	char *const program[] = { arguments[0], NULL };
	struct text text = text_over(line->strings, sizeof line->strings - 1 - sizeof COMMAND_LINE_CUT);
	struct secrets secrets = { { 0 } };
	bool is_cut = false;

	if (mode == ARGUMENTS_NONE)
		arguments = program;
	if (mode != ARGUMENTS_ALL)
		secrets_find(&secrets, arguments, environment);
	line->count = 0;
	for (size_t offset = 0; *arguments && !is_cut; offset += strlen(*arguments++) + 1) {
		size_t start = text.length;

		is_cut = (!arguments[1] && strcmp(*arguments, COMMAND_LINE_CUT) == 0) || start >= text.capacity ||
			 !add_argument(&text, *arguments, &secrets, offset);
		if (is_cut)
			drop_last_character(&text);
		if (!is_cut || text.length > start) {
			text.data[text.length++] = '\0';
			line->count++;
		}
	}
	if (is_cut)
		memcpy(text.data + text.length, COMMAND_LINE_CUT, sizeof COMMAND_LINE_CUT);
	line->count += is_cut;
	line->size = text.length + (is_cut ? sizeof COMMAND_LINE_CUT : 0);
}
