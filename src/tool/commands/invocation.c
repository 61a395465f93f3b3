#include "tool/commands/invocation.h"

#include "tool/base/message.h"
#include "tool/commands/valgrind_flags.h"
#include "tool/events/shared_log.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct parser {
	struct invocation *invocation;
	const struct flag *flags;
	struct valgrind_flags *valgrind; /* NULL where they are not understood */
	char **next;
};

char *invocation_flag_name(const struct option_spec *spec)
{
	return g_strdelimit(g_ascii_strdown(spec->name, -1), "_", '-');
}

static bool is_list(const struct option_spec *spec)
{
	return spec->type == OPTION_LIST || spec->type == OPTION_PATHS || spec->type == OPTION_OUTPUTS;
}

bool invocation_set(struct invocation *invocation, const struct option_spec *spec, const char *value, const char *flag,
		    GError **error)
{
	const char *earlier = is_list(spec) ? g_hash_table_lookup(invocation->values, spec) : NULL;
	char *whole = earlier ? g_strjoin(",", earlier, value, NULL) : g_strdup(value);
	char cause[512];
	struct text text = TEXT_OVER(cause);

	g_hash_table_insert(invocation->values, (void *)spec, whole);
	/*
	 * Each repeated flag stores the whole list again. Reusing the last copy's space keeps the buffer from filling
	 * up.
	 */
	if (earlier) {
		const char *stored = G_STRUCT_MEMBER(const char *, &invocation->options, spec->offset);

		if (stored &&
		    stored + strlen(stored) + 1 == invocation->options.strings + invocation->options.strings_used)
			invocation->options.strings_used -= strlen(stored) + 1;
	}
	return options_set(&invocation->options, spec, whole, invocation->directory, &text) ||
	       message_fail(error, "--%s: %s", flag, cause);
}

static const char *take_value(struct parser *parser, const char *name, const char *attached, GError **error)
{
	if (attached)
		return attached;
	if (*parser->next && strcmp(*parser->next, "--") != 0)
		return *parser->next++;
	message_fail(error, "--%s needs a value", name);
	return NULL;
}

static const struct flag *find_flag(const struct flag *flags, const char *name)
{
	static const struct flag help = { "help" };

	for (; flags && flags->name; flags++)
		if (g_ascii_strcasecmp(flags->name, name) == 0)
			return flags;
	return strcmp(name, help.name) == 0 ? &help : NULL;
}

static bool parse_own_flag(struct parser *parser, const struct flag *flag, const char *attached, GError **error)
{
	if (attached && !flag->argument)
		return message_fail(error, "--%s takes no value", flag->name);
	const char *value = flag->argument ? take_value(parser, flag->name, attached, error) : "";

	if (value)
		g_hash_table_insert(parser->invocation->flags, (char *)flag->name, (char *)value);
	return value != NULL;
}

static bool refuse_flag(const struct parser *parser, const char *name, GError **error)
{
	g_autofree char *nearest = invocation_flag_name(options_nearest(name, strlen(name)));
	const char *suggestion = nearest;

	for (const struct flag *flag = parser->flags; flag && flag->name; flag++)
		if (strncmp(flag->name, name, 3) == 0)
			suggestion = flag->name;
	return message_fail(error, "--%.80s is not an option here; did you mean --%s? See --help", name, suggestion);
}

/* Whether an option that accepts "on" was given without a value. Note that true, false and yes are also programs. */
static bool stands_alone(const struct parser *parser, const struct option_spec *spec)
{
	static const char *const values[] = { "on", "off", "no", "0", "1", NULL };
	static const char *const programs[] = { "true", "false", "yes", NULL };
	g_autofree char *next = g_ascii_strdown(*parser->next ? *parser->next : "-", -1);

	if (spec->type == OPTION_BOOLEAN)
		return !g_strv_contains(values, next) &&
		       !(g_strv_contains(programs, next) && g_strcmp0(parser->next[1], "--") == 0);
	for (const struct option_word *word = spec->words; word && word->word; word++)
		if (strcmp(word->word, "on") == 0)
			return *next == '-';
	return false;
}

static bool parse_long_flag(struct parser *parser, const char *word, GError **error)
{
	const char *equals = strchr(word, '='), *attached = equals ? equals + 1 : NULL;
	size_t tool = parser->valgrind && g_str_has_prefix(word, "memcheck:") ? strlen("memcheck:") : 0;
	g_autofree char *name = g_strndup(word + tool, strcspn(word + tool, "="));
	const struct flag *flag = find_flag(parser->flags, name);
	const struct option_spec *spec = options_named(name);
	const struct option_spec *negated = g_str_has_prefix(name, "no-") ? options_named(name + 3) : NULL;

	if (flag)
		return parse_own_flag(parser, flag, attached, error);
	if (parser->valgrind && valgrind_flags_know(name, attached))
		return valgrind_flags_take(parser->valgrind, name, attached, error);
	if (negated && negated->type == OPTION_BOOLEAN && !attached)
		return invocation_set(parser->invocation, negated, "off", name, error);
	if (!spec)
		return refuse_flag(parser, name, error);
	const char *value = !attached && stands_alone(parser, spec) ? "on" : take_value(parser, name, attached, error);

	return value && invocation_set(parser->invocation, spec, value, name, error);
}

static bool parse_flag(struct parser *parser, const char *word, GError **error)
{
	static const struct {
		const char *brief, *name;
	} abbreviations[] = { { "-h", "help" },    { "-q", "quiet" },   { "-o", "output" },
			      { "-v", "verbose" }, { "-d", "verbose" }, { "-s", "show-error-list=yes" } };

	if (word[1] == '-')
		return parse_long_flag(parser, word + 2, error);
	for (size_t i = 0; i < G_N_ELEMENTS(abbreviations); i++)
		if (strcmp(word, abbreviations[i].brief) == 0)
			return parse_long_flag(parser, abbreviations[i].name, error);
	return message_fail(error, "%.80s is not an option; see --help", word);
}

/* The word after a flag that was not understood may be its value, rather than the command. */
static void skip_stray_value(struct parser *parser, const char *flag)
{
	const char *word = *parser->next;
	g_autofree char *program = word && *word != '-' ? g_find_program_in_path(word) : NULL;

	if (word && *word != '-' && !program && parser->next[-1] == flag && !strchr(flag, '='))
		parser->next++;
}

static void parse_arguments(struct parser *parser, bool wraps, GError **error)
{
	struct invocation *invocation = parser->invocation;
	bool only_operands = false;

	while (*parser->next) {
		char *word = *parser->next++;

		if (only_operands || word[0] != '-' || !word[1]) {
			invocation->operands[invocation->operand_count++] = word;
			only_operands |= wraps;
		} else if (strcmp(word, "--") == 0) {
			only_operands = true;
		} else if (!parse_flag(parser, word, *error ? NULL : error) && wraps) {
			skip_stray_value(parser, word);
		}
	}
}

/* A bad value is the last line of the messages; any before it are warnings. */
static void read_environment(struct invocation *invocation, bool warn, GError **error)
{
	char buffer[8192];
	struct text messages = TEXT_OVER(buffer);
	bool read = options_read_environment(&invocation->options, environ, invocation->directory, &messages);
	const char *last = strrchr(g_strchomp(buffer), '\n');

	if (read && warn && *buffer)
		fprintf(stderr, "%s\n", buffer);
	if (read)
		return;
	message_fail(error, "%s", (last ? last + 1 : buffer) + (messages.cut ? 0 : strlen("leaktrace: ")));
	for (char **variable = environ; *variable; variable++)
		options_read_environment(&invocation->options, (char *[]){ *variable, NULL }, invocation->directory,
					 &messages);
}

struct invocation *invocation_parse(char **arguments, const struct flag *flags, unsigned style, GError **error)
{
	struct invocation *invocation = g_new0(struct invocation, 1);
	struct valgrind_flags valgrind = { .invocation = invocation, .emulates_valgrind = style & INVOCATION_BARE };
	struct parser parser = { invocation, flags, style & INVOCATION_WRAPS ? &valgrind : NULL, arguments };

	invocation->operands = g_new0(char *, g_strv_length(arguments) + 1);
	invocation->directory = getcwd(NULL, 0);
	invocation->flags = g_hash_table_new(g_str_hash, g_str_equal);
	invocation->values = g_hash_table_new_full(NULL, NULL, NULL, g_free);
	invocation->valgrind.log_descriptor = STDERR_FILENO;
	options_init(&invocation->options);
	invocation->style = style;
	read_environment(invocation, !(style & INVOCATION_INTERNAL), error);
	parse_arguments(&parser, style & INVOCATION_WRAPS, error);
	if (!*error)
		valgrind_flags_apply(&valgrind, error);
	g_slist_free(valgrind.taken);
	/* A list with one bad name still names the others. */
	if (*error && !invocation->options.output) {
		const char *given = g_hash_table_lookup(invocation->values, options_named("OUTPUT"));

		invocation->options.output = given ? given : g_getenv(OPTION_PREFIX "OUTPUT");
	}
	return invocation;
}

void invocation_free(struct invocation *invocation)
{
	g_free(invocation->operands);
	g_free(invocation->directory);
	g_free(invocation->valgrind.log_file);
	g_free(invocation->valgrind.xml_file);
	g_clear_pointer(&invocation->valgrind_defaults, g_array_unref);
	g_hash_table_unref(invocation->flags);
	g_hash_table_unref(invocation->values);
	g_free(invocation);
}

const char *invocation_flag(const struct invocation *invocation, const char *name)
{
	return g_hash_table_lookup(invocation->flags, name);
}

bool invocation_is_flagged(const struct invocation *invocation, const struct option_spec *spec)
{
	return g_hash_table_contains(invocation->values, spec);
}

bool invocation_is_set(const struct invocation *invocation, const struct option_spec *spec)
{
	g_autofree char *variable = g_strconcat(OPTION_PREFIX, spec->name, NULL);

	return invocation_is_flagged(invocation, spec) || (g_getenv(variable) && *g_getenv(variable));
}

void invocation_export(const struct invocation *invocation)
{
	for (const struct option_spec *spec = option_table; spec->name; spec++) {
		g_autofree char *variable = g_strconcat(OPTION_PREFIX, spec->name, NULL);
		const char *value = g_hash_table_lookup(invocation->values, spec);
		const char *stored = spec->type >= OPTION_LIST
					     ? G_STRUCT_MEMBER(const char *, &invocation->options, spec->offset)
					     : NULL;

		if (stored || value)
			g_setenv(variable, stored ? stored : value, true);
	}
	g_autofree char *events =
		invocation->options.events ? shared_log_name_for_children(invocation->options.events) : NULL;

	if (events)
		g_setenv(OPTION_PREFIX "EVENTS", events, true);
}
