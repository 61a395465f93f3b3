#include "common/sanitizer_options.h"

#include <string.h>

enum { NAME_LIMIT = 64 };

struct setting {
	char name[NAME_LIMIT], value[PATH_MAX];
};

static bool is_separator(char character)
{
	return character && strchr(" ,:\n\t\r", character);
}

/* Takes the next NAME=VALUE off the list. A value may be in quotes. */
static bool next_setting(const char **list, struct setting *setting)
{
	struct text name = TEXT_OVER(setting->name), value = TEXT_OVER(setting->value);
	const char *at = *list, *start;

	while (at && is_separator(*at))
		at++;
	if (!at || !*at)
		return false;
	for (start = at; *at && *at != '=' && !is_separator(*at);)
		at++;
	text_add_printable(&name, start, (size_t)(at - start));
	at += *at == '=';
	char quote = *at == '"' || *at == '\'' ? *at++ : '\0';

	for (start = at; *at && (quote ? *at != quote : !is_separator(*at));)
		at++;
	text_format(&value, "%.*s", (int)(at - start), start);
	*list = at + (quote && *at);
	return true;
}

static bool is_among(const char *word, const char *const *words)
{
	while (*words && strcmp(word, *words) != 0)
		words++;
	return *words;
}

static bool is_on(const struct setting *setting)
{
	return is_among(setting->value, (const char *const[]){ "1", "yes", "true", NULL });
}

static bool is_off(const struct setting *setting)
{
	return is_among(setting->value, (const char *const[]){ "0", "no", "false", NULL });
}

static bool is_named(const struct setting *setting, const char *name)
{
	return strcmp(setting->name, name) == 0;
}

/* They tune how LeakSanitizer itself works, or ask for what leaktrace does anyway. */
static bool needs_nothing(const struct setting *setting)
{
	static const char *const always[] = { "verbosity",
					      "fast_unwind_on_malloc",
					      "fast_unwind_on_fatal",
					      "symbolize",
					      "external_symbolizer_path",
					      "color",
					      "print_summary",
					      "use_poisoned",
					      "use_ld_allocations",
					      "allocator_may_return_null",
					      "log_threads",
					      "intercept_tls_get_addr",
					      NULL };
	static const char *const when_off[] = { "report_objects", "max_leaks",          "log_pointers",
						"abort_on_error", "print_suppressions", NULL };

	return is_among(setting->name, always) || (is_among(setting->name, when_off) && is_off(setting));
}

static bool read_switch(struct sanitizer_options *options, const struct setting *setting)
{
	static const char *const roots[] = { "use_stacks", "use_registers",    "use_globals",
					     "use_tls",    "use_root_regions", NULL };

	if (!is_on(setting) && !is_off(setting))
		return false;
	for (unsigned i = 0; roots[i]; i++) {
		if (is_named(setting, roots[i])) {
			options->unused_roots = (options->unused_roots & ~(1U << i)) | (unsigned)is_off(setting) << i;
			return true;
		}
	}
	if (is_named(setting, "detect_leaks"))
		options->skips_leaks = is_off(setting);
	else if (is_named(setting, "leak_check_at_exit"))
		options->skips_leaks_at_exit = is_off(setting);
	else if (is_named(setting, "use_unaligned"))
		options->uses_unaligned = is_on(setting);
	else
		return false;
	return true;
}

static bool read_number(const char *text, unsigned limit, unsigned *result)
{
	unsigned number = 0;

	for (const char *at = text; *at; at++) {
		if (*at < '0' || *at > '9' || (number = number * 10 + (unsigned)(*at - '0')) > limit)
			return false;
	}
	*result = number;
	return *text;
}

/* The option of leaktrace's that a setting stands for, or NULL. */
static const char *counterpart_of(const struct setting *setting)
{
	unsigned number = 0;

	if (is_named(setting, "exitcode") && read_number(setting->value, UINT8_MAX, &number))
		return "EXIT_CODE";
	if (is_named(setting, "malloc_context_size") && read_number(setting->value, MAX_DEPTH, &number) && number)
		return "DEPTH";
	if (is_named(setting, "log_path") && *setting->value && !strchr(setting->value, ',') &&
	    !is_among(setting->value, (const char *const[]){ "stderr", "stdout", NULL }))
		return "OUTPUT";
	return NULL;
}

void sanitizer_options_read(struct sanitizer_options *options, const char *list, bool is_variable, struct text *ignored)
{
	for (struct setting setting; next_setting(&list, &setting);) {
		if (is_named(&setting, "suppressions"))
			memcpy(options->suppressions, setting.value, strlen(setting.value) + 1);
		else if (is_named(&setting, "exitcode") && read_number(setting.value, UINT8_MAX, &options->exit_code))
			options->has_exit_code = true;
		else if (!read_switch(options, &setting) && !needs_nothing(&setting) &&
			 !(is_named(&setting, "log_path") && strcmp(setting.value, "stderr") == 0) &&
			 !(is_variable && counterpart_of(&setting)))
			text_format(ignored, " %s", setting.name);
	}
}

void sanitizer_options_translate(struct options *options, const char *list, const char *directory)
{
	for (struct setting setting; next_setting(&list, &setting);) {
		const char *name = counterpart_of(&setting);
		struct text value = { setting.value, .capacity = sizeof setting.value,
				      .length = strlen(setting.value) };
		char unused[1];

		if (is_named(&setting, "log_path"))
			text_add(&value, ".%p.txt");
		if (name)
			options_set(options, options_named(name), setting.value, directory,
				    &(struct text){ unused, .capacity = sizeof unused });
	}
}
