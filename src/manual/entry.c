#include "manual/entry.h"

#include "tool/model/tree.h"

#include <string.h>

static void free_entry(void *data)
{
	struct entry *entry = data;

	g_free(entry->name);
	g_free(entry->help);
	g_free(entry->brief);
	g_free(entry->words);
	g_free(entry);
}

static void add(GPtrArray *entries, struct entry entry)
{
	const char *end = entry.help;

	/* File name endings such as ".txt" end no sentence. */
	while (*end && !(end[0] == '.' && (end[1] == ' ' || !end[1])))
		end++;
	entry.brief = g_strndup(entry.help, (size_t)(end - entry.help));
	g_ptr_array_add(entries, g_memdup2(&entry, sizeof entry));
}

static enum value value_named(const char *argument)
{
	if (!argument)
		return VALUE_NONE;
	if (g_str_has_prefix(argument, "FILE"))
		return VALUE_FILE;
	return g_str_has_prefix(argument, "DIRECTOR") ? VALUE_DIRECTORY : VALUE_TEXT;
}

static char *option_words(const struct option_spec *spec)
{
	GString *words = g_string_new(NULL);

	for (const struct option_word *word = spec->words; word->word; word++)
		g_string_append_printf(words, "%s%s", words->len ? " " : "", word->word);
	return g_string_free(words, false);
}

static char *measure_words(void)
{
	GString *words = g_string_new(NULL);

	for (int measure = 0; measure < MEASURES; measure++)
		g_string_append_printf(words, "%s%s", words->len ? " " : "", measure_table[measure].name);
	return g_string_free(words, false);
}

GPtrArray *entry_list_options(void)
{
	GPtrArray *entries = g_ptr_array_new_with_free_func(free_entry);

	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		struct entry entry = { .variable = spec->name,
				       .argument = spec->argument,
				       .heading = spec->heading,
				       .name = invocation_flag_name(spec),
				       .help = help_describe_option(spec),
				       .value = value_named(spec->argument) };

		if (spec->type == OPTION_CHOICE || spec->type == OPTION_SET) {
			entry.value = spec->type == OPTION_SET ? VALUE_WORDS : VALUE_WORD;
			entry.words = option_words(spec);
		}
		add(entries, entry);
	}
	return entries;
}

GPtrArray *entry_list_spellings(void)
{
	GPtrArray *entries = entry_list_options();

	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		g_autofree char *name = invocation_flag_name(spec);

		if (spec->type == OPTION_BOOLEAN && g_strcmp0(spec->initial, "on") == 0)
			add(entries, (struct entry){ .name = g_strconcat("no-", name, NULL),
						     .help = g_strdup_printf("Turn --%s off.", name) });
	}
	return entries;
}

static void add_flag(GPtrArray *entries, const struct command *command, const struct flag *flag)
{
	bool is_measure = strcmp(flag->name, "measure") == 0;

	add(entries, (struct entry){ .command = command->name,
				     .argument = flag->argument,
				     .name = g_strdup(flag->name),
				     .help = g_strdup(flag->help),
				     .words = is_measure ? measure_words() : NULL,
				     .value = is_measure ? VALUE_WORD : value_named(flag->argument) });
}

GPtrArray *entry_list_flags(void)
{
	GPtrArray *entries = g_ptr_array_new_with_free_func(free_entry);

	for (const struct command *command = command_table; command->name; command++)
		for (const struct flag *flag = command->flags; flag && flag->name; flag++)
			add_flag(entries, command, flag);
	return entries;
}
