/* The masking of a command line. The input has an argument on each line, then an empty line and the environment. */
#include "fuzz.h"

static void copy(struct command_line *line, char *const *arguments, char *const *environment, enum arguments_mode mode)
{
	uint32_t ends = 0;

	command_line_copy(line, arguments, environment, mode);
	g_assert_true(line->size < COMMAND_LINE_LIMIT);
	g_assert_true(!line->size || !line->strings[line->size - 1]);
	for (size_t i = 0; i < line->size; i++)
		ends += !line->strings[i];
	g_assert_true(ends == line->count);
}

/* No command line is refused, so an input counts as accepted if something in it was masked. */
bool fuzz_one(const uint8_t *data, size_t size)
{
	static struct command_line masked, whole, bare;
	g_auto(GStrv) lines = fuzz_lines(data, size);
	size_t count = 0;

	while (lines[count] && *lines[count])
		count++;
	g_autofree char **arguments = g_memdup2(lines, (count + 1) * sizeof *lines);
	char **environment = lines + count + (lines[count] != NULL);

	arguments[count] = NULL;
	copy(&masked, arguments, environment, ARGUMENTS_MASKED);
	copy(&whole, arguments, environment, ARGUMENTS_ALL);
	copy(&bare, arguments, environment, ARGUMENTS_NONE);
	return masked.size != whole.size || memcmp(masked.strings, whole.strings, whole.size) != 0;
}
