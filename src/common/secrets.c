#include "common/secrets.h"

#include "common/secret_names.h"

#include <string.h>

/* The minimum lengths at which a variable's value is hidden. A short value is likely to occur by chance. */
enum {
	HIDDEN_AS_A_WORD = 4,
	HIDDEN_ANYWHERE = 6,
	HIDDEN_IN_THE_PROGRAM = 16, /* whose name ONLY and SKIP have to match */
};

/* What a flag says of its value. */
enum value_kind {
	VALUE_PLAIN,
	VALUE_SECRET,
	VALUE_LOGIN /* a secret if it is user:password */,
	VALUE_HEADER,
	VALUE_SCRIPT
};

/* Flags of one letter, which mean something only after the word that names their program. */
static const struct short_flag {
	char program[10], letter;
	bool is_attached; /* the next word is never its value */
} short_flags[] = {
	{ "mysql", 'p', true }, { "mysqldump", 'p', true }, { "mariadb", 'p', true }, { "sshpass", 'p' },
	{ "login", 'p' },       { "redis-cli", 'a' },       { "curl", 'b' },
};

struct scan {
	struct secrets *secrets;
	const char *argument;
	size_t offset;           /* of the argument */
	enum value_kind pending; /* of the next word or argument */
	const struct short_flag *short_flag;
	bool has_words; /* the argument is a script or has had a blank, so that a value ends with its word */
	char quote;     /* that is open, or 0 */
};

static bool is_in(char letter, const char *set)
{
	return letter && strchr(set, letter);
}

static bool is_blank(char letter)
{
	return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static bool is_word_part(char letter)
{
	return secret_names_is_alphanumeric(letter) || letter == '_';
}

static bool is_name_part(char letter)
{
	return is_word_part(letter) || letter == '-' || letter == '.';
}

static bool equals(const char *start, const char *end, const char *word)
{
	return *start == *word && strncmp(start, word, (size_t)(end - start)) == 0 && !word[end - start];
}

static const char *skip(const char *at, const char *set)
{
	while (is_in(*at, set))
		at++;
	return at;
}

static const char *skip_until(const char *at, const char *set)
{
	while (*at && !strchr(set, *at))
		at++;
	return at;
}

static bool is_in_range(const struct scan *scan, const char *at)
{
	return scan->offset + (size_t)(at - scan->argument) < SECRETS_RANGE;
}

/* Returns `end`. */
static const char *hide(const struct scan *scan, const char *start, const char *end)
{
	for (; start < end && is_in_range(scan, start); start++) {
		size_t offset = scan->offset + (size_t)(start - scan->argument);

		scan->secrets->bits[offset / 8] |= (uint8_t)(1 << offset % 8);
	}
	return end;
}

static bool ends_shell_word(char letter)
{
	return !letter || is_blank(letter) || is_in(letter, ";&|");
}

/* Where the quotation that `at` lies in ends. */
static const char *closing_quote(const char *at, char quote)
{
	for (; *at && *at != quote; at++)
		at += *at == '\\' && quote == '"' && at[1];
	return at;
}

/* A shell word, which may be inside quotes that opened before it. If in doubt, this takes the longer reading. */
static const char *end_of_word(const struct scan *scan, const char *start)
{
	const char *at = start;

	for (; scan->quote ? *at && !is_blank(*at) : !ends_shell_word(*at); at += *at != '\0') {
		if (*at == scan->quote && at > start && ends_shell_word(at[1]))
			break;
		if (*at == '\\' && at[1] == '"' && scan->quote == '"' && strstr(at + 2, "\\\""))
			at = strstr(at + 2, "\\\"") + 1;
		else if (*at == '\\' && at[1])
			at++;
		else if (*at == '\'' || *at == '"')
			at = closing_quote(at + 1, *at);
	}
	return at;
}

/* The value that follows `name`. A secret may hold any character, so it extends until something else clearly starts. */
static const char *end_of_value(const struct scan *scan, const char *name, const char *value)
{
	if (!scan->has_words)
		return value + strlen(value);
	if (scan->quote && name[-1] == scan->quote)
		value = closing_quote(value, scan->quote);
	return *value == scan->quote && ends_shell_word(value[*value != '\0']) ? value : end_of_word(scan, value);
}

/* Not a user and group by their numbers, a URL, or a test such as file.py::name. */
static bool is_login(const char *start, const char *end)
{
	const char *colon = start;

	while (colon < end && *colon != ':')
		colon++;
	return colon < end && colon[1] != ':' && strncmp(colon, "://", 3) != 0 && skip(start, "0123456789:") < end;
}

/* Returns where the scan goes on. */
static const char *take_value(struct scan *scan, enum value_kind kind, const char *start, const char *end)
{
	return kind == VALUE_SECRET || (kind == VALUE_LOGIN && is_login(start, end)) ? hide(scan, start, end) : start;
}

/* `start` follows "://". People leave '/' and '@' in passwords unescaped, so all up to the last '@' may be one. */
static const char *take_user_information(const struct scan *scan, const char *start)
{
	const char *end = skip_until(start, "/?# \t\n"), *colon = skip_until(start, ":@[/?# \t\n");
	bool has_password = *colon == ':' && is_word_part(*skip(colon + 1, "0123456789"));

	for (const char *at = end; at > start; at--)
		if (at[-1] == '@')
			return hide(scan, start, at - 1);
	if (has_password)
		end = skip_until(end, "@: \t\n");
	return *end == '@' ? hide(scan, start, end) : start;
}

static bool has_any(const char *start, const char *end, char first, char last)
{
	for (; start < end; start++)
		if (*start >= first && *start <= last)
			return true;
	return false;
}

static const char *take_assignment(const struct scan *scan, const char *name, const char *end)
{
	bool is_in_query = name > scan->argument && is_in(name[-1], "?&#");
	enum name_place place = is_in_query                    ? NAME_IN_QUERY
				: has_any(name, end, 'a', 'z') ? NAME_OF_FLAG
							       : NAME_OF_VARIABLE;
	const char *value = end + 1;

	if (!secret_names_match(name, (size_t)(end - name), place))
		return end;
	if (is_in_query && !is_in(*value, "'\""))
		return hide(scan, value, skip_until(value, scan->has_words ? "&'\" \t\n" : "&"));
	return hide(scan, value, end_of_value(scan, name, value));
}

static const char *take_header(const struct scan *scan, const char *name, const char *end, bool is_announced)
{
	const char *value = skip(end + 1, " \t");
	bool is_header = is_announced || has_any(name, end, '-', '-');

	if (!secret_names_match(name, (size_t)(end - name), is_header ? NAME_IN_QUERY : NAME_BEFORE_COLON))
		return end;
	return hide(scan, value, scan->quote ? closing_quote(value, scan->quote) : skip_until(value, "\n"));
}

/* "name": "value", as in JSON. In a script, each of the quotation marks may have a backslash before it. */
static const char *take_member(struct scan *scan, const char *name, const char *end)
{
	const char *colon = skip(skip(end, "\\'\""), " ");

	if (*colon != ':' || !secret_names_match(name, (size_t)(end - name), NAME_OF_FLAG))
		return end;
	const char *opening = skip(colon + 1, " "), *value = skip(opening, "\\");

	if (!is_in(*value, "'\""))
		hide(scan, value, skip_until(value, ",}"));
	else if (value > opening && strstr(value, "\\\""))
		hide(scan, value + 1, strstr(value, "\\\""));
	else
		hide(scan, value + 1, closing_quote(value + 1, *value));
	return end;
}

static enum value_kind kind_of_flag(const struct scan *scan, const char *name, const char *end)
{
	bool is_short = name[1] != '-', is_curl = scan->short_flag && scan->short_flag->letter == 'b';

	if (secret_names_match(name, (size_t)(end - name), NAME_OF_FLAG))
		return VALUE_SECRET;
	if (equals(name, end, "--user") || equals(name, end, "--proxy-user") ||
	    (is_short && is_in(end[-1], "uU") && (end - name == 2 || is_curl)))
		return VALUE_LOGIN;
	if (equals(name, end, "--header") || (is_short && end[-1] == 'H'))
		return VALUE_HEADER;
	return is_short && end[-1] == 'c' && end - name <= 5 ? VALUE_SCRIPT : VALUE_PLAIN;
}

static const char *take_flag(struct scan *scan, const char *name, const char *end)
{
	const struct short_flag *flag = scan->short_flag;
	bool is_known = flag && name[1] == flag->letter, stands_alone = !*end || is_blank(*end) || is_in(*end, "'\"");

	if (is_known && name[2] && !is_blank(name[2]))
		return hide(scan, name + 2, end_of_value(scan, name, name + 2));
	if (name[1] == 'H' && *end == ':')
		return take_header(scan, name + 2, end, true);
	if (is_in(name[1], "uU") && *end == ':')
		return take_value(scan, VALUE_LOGIN, name + 2, end_of_value(scan, name, name + 2));
	enum value_kind kind = is_known && !flag->is_attached ? VALUE_SECRET : kind_of_flag(scan, name, end);

	if (*end == '=' && (kind == VALUE_SECRET || kind == VALUE_LOGIN))
		return take_value(scan, kind, end + 1, end_of_value(scan, name, end + 1));
	scan->pending = stands_alone ? kind : VALUE_PLAIN;
	return end;
}

static const char *take_name(struct scan *scan, const char *name, enum value_kind announced)
{
	const char *end = name;

	while (is_name_part(*end))
		end++;
	if (*name == '-' && (name == scan->argument || is_blank(name[-1]) || is_in(name[-1], "'\"=,"))) {
		const char *next = take_flag(scan, name, end);

		if (next != end || *end != ':')
			return next;
	}
	if (*end == '=')
		return take_assignment(scan, name, end);
	if (*end == ':' && strncmp(end, "://", 3) == 0)
		return take_user_information(scan, end + 3);
	if (*end == ':' && end[1] != ':')
		return take_header(scan, name, end, announced == VALUE_HEADER);
	if (is_in(*end, "\\'\""))
		return take_member(scan, name, end);
	if (*end == ' ' && equals(name, end, "Bearer"))
		scan->pending = VALUE_SECRET;
	for (size_t i = 0; i < sizeof short_flags / sizeof *short_flags; i++)
		if (ends_shell_word(*end) && equals(name, end, short_flags[i].program))
			scan->short_flag = &short_flags[i];
	return end;
}

/* Steps over a character that is no part of a name. */
static const char *take_punctuation(struct scan *scan, const char *at)
{
	if (*at == '\\' && is_in(at[1], "'\"") && scan->quote != '\'')
		return at + 2;
	if ((*at == '\'' || *at == '"') && (!scan->quote || *at == scan->quote))
		scan->quote = scan->quote ? '\0' : *at;
	if (is_in(*at, ";|\n") || (*at == '&' && at[1] == '&'))
		scan->short_flag = NULL;
	scan->has_words |= is_blank(*at);
	return at + 1;
}

static void find_announced(struct scan *scan)
{
	const char *at = scan->argument;
	enum value_kind announced = scan->pending;

	scan->has_words = announced == VALUE_SCRIPT;
	scan->pending = VALUE_PLAIN;
	scan->quote = '\0';
	if (strncmp(at, "--", 2) != 0)
		at = take_value(scan, announced, at, at + strlen(at));
	while (*at && is_in_range(scan, at)) {
		if (scan->pending && is_blank(at[-1]) && !is_blank(*at) && strncmp(at, "\\\n", 2) != 0) {
			announced = scan->pending;
			scan->pending = VALUE_PLAIN;
			if (strncmp(at, "--", 2) != 0)
				at = take_value(scan, announced, at, end_of_word(scan, at));
		} else if (is_name_part(*at)) {
			at = take_name(scan, at, announced);
			announced = VALUE_PLAIN;
		} else {
			at = take_punctuation(scan, at);
		}
	}
	/* A flag at the end of a script does not take the next argument as its value. */
	if (scan->has_words)
		scan->pending = VALUE_PLAIN;
}

enum { SHORT_COMMAND_LINE = 256 };

static void find_value(struct secrets *secrets, char *const *arguments, const char *value)
{
	struct scan scan = { secrets };
	size_t length = strlen(value);

	if (length < HIDDEN_AS_A_WORD || strcmp(value, "true") == 0 || strcmp(value, "false") == 0)
		return;
	for (; *arguments && scan.offset < SECRETS_RANGE; scan.offset += strlen(*arguments++) + 1) {
		scan.argument = *arguments;
		if (!scan.offset && length < HIDDEN_IN_THE_PROGRAM)
			continue;
		for (const char *at = scan.argument; (at = strchr(at, *value)) && is_in_range(&scan, at); at++)
			if (strncmp(at, value, length) == 0 &&
			    (length >= HIDDEN_ANYWHERE ||
			     ((at == scan.argument || !is_word_part(at[-1])) && !is_word_part(at[length]))))
				at = hide(&scan, at, at + length) - 1;
	}
}

static bool is_in_any(char *const *arguments, const char *value)
{
	while (*arguments && !strstr(*arguments, value))
		arguments++;
	return *arguments;
}

void secrets_find(struct secrets *secrets, char *const *arguments, char *const *environment)
{
	struct scan scan = { secrets };

	for (char *const *next = arguments; *next && scan.offset < SECRETS_RANGE; scan.offset += strlen(*next++) + 1) {
		scan.argument = *next;
		find_announced(&scan);
	}
	for (; *environment; environment++) {
		const char *sign = strchr(*environment, '=');

		/* Every process pays for this, and a short command line is quicker to search than a name is to judge.
		 */
		if (sign && (scan.offset > SHORT_COMMAND_LINE || is_in_any(arguments, sign + 1)) &&
		    secret_names_match(*environment, (size_t)(sign - *environment), NAME_OF_VARIABLE))
			find_value(secrets, arguments, sign + 1);
	}
}
