/* An environment, with a variable on each line. */
#include "fuzz.h"

static void walk_list(const char *list)
{
	size_t length;

	for (const char *item; list && (item = options_next_item(&list, &length));) {
		g_assert_true(length > 0);
		options_output_format(item, length);
	}
}

bool fuzz_one(const uint8_t *data, size_t size)
{
	static struct options options;
	g_auto(GStrv) environment = fuzz_lines(data, size);
	char buffer[1024];
	struct text messages = TEXT_OVER(buffer);

	options_init(&options);
	if (!options_read_environment(&options, environment, "/work", &messages)) {
		g_assert_true(messages.length > 0);
		return false;
	}
	g_assert_true(options.strings_used <= sizeof options.strings);
	g_assert_true(options.depth <= MAX_DEPTH);
	walk_list(options.output);
	walk_list(options.suppressions);
	walk_list(options.only);
	options_need_profile(&options);
	return size > 0;
}
