/* Reads option values as people type them. */
#include "common/options.h"

#include "common/run_protocol.h"
#include "common/sanitizer_options.h"

#include <string.h>

struct span {
	const char *start;
	size_t length;
};

static const struct option_word booleans[] = {
	{ "on", 1 },    { "off", 0 }, { "yes", 1 }, { "no", 0 }, { "true", 1 },
	{ "false", 0 }, { "1", 1 },   { "0", 0 },   { NULL },
};

static bool is_blank(char letter)
{
	return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static struct span trim(const char *start, size_t length)
{
	while (length && is_blank(*start))
		start++, length--;
	while (length && is_blank(start[length - 1]))
		length--;
	return (struct span){ start, length };
}

static int fold(char letter)
{
	if (letter == '-')
		return '_';
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool spells(struct span span, const char *word)
{
	for (size_t i = 0; i < span.length; i++)
		if (fold(span.start[i]) != fold(word[i]))
			return false;
	return word[span.length] == '\0';
}

/* Takes the next item that is not blank off a comma list. */
static bool take_item(struct span *list, struct span *item)
{
	while (list->length) {
		size_t length = 0;

		while (length < list->length && list->start[length] != ',')
			length++;
		*item = trim(list->start, length);
		length += length < list->length;
		*list = (struct span){ list->start + length, list->length - length };
		if (item->length)
			return true;
	}
	return false;
}

static bool refuse(struct text *error, struct span value, const char *complaint)
{
	enum { SHOWN = 200 };

	text_add(error, "'");
	text_add_printable(error, value.start, value.length < SHOWN ? value.length : SHOWN);
	text_format(error, "%s' %s", value.length > SHOWN ? "..." : "", complaint);
	return false;
}

static const struct option_word *find_word(const struct option_word *words, struct span value)
{
	for (; words && words->word; words++)
		if (spells(value, words->word))
			return words;
	return NULL;
}

static bool parse_word(const struct option_word *words, struct span value, unsigned *result, struct text *error)
{
	const struct option_word *truth = find_word(booleans, value);
	const struct option_word *found = find_word(words, value);

	/* A choice that has "on" and "off" takes their other spellings too. */
	if (!found && truth)
		found = find_word(words, truth->value ? (struct span){ "on", 2 } : (struct span){ "off", 3 });
	if (found) {
		*result = found->value;
		return true;
	}
	refuse(error, value, "is not one of");
	for (const struct option_word *word = words; word->word; word++)
		text_format(error, "%s %s", word == words ? "" : ",", word->word);
	return false;
}

static bool parse_set(const struct option_word *words, struct span list, unsigned *result, struct text *error)
{
	unsigned set = 0;

	for (struct span item; take_item(&list, &item);) {
		unsigned member = 0;

		if (!parse_word(words, item, &member, error))
			return false;
		set |= member;
	}
	*result = set;
	return true;
}

/* The exponent of two for a size unit, or -1. K, KB and KiB all mean 1024. */
static int unit_shift(struct span unit)
{
	static const char prefixes[] = "kmgt";

	if (!unit.length || spells(unit, "b"))
		return 0;
	const char *prefix = strchr(prefixes, fold(*unit.start));
	struct span rest = { unit.start + 1, unit.length - 1 };

	if (!prefix || (rest.length && !spells(rest, "b") && !spells(rest, "ib")))
		return -1;
	return 10 * (int)(prefix - prefixes + 1);
}

static bool parse_amount(struct span value, bool is_size, uint64_t *result)
{
	unsigned __int128 number = 0;
	uint64_t divisor = 1;
	size_t digits = 0, at = 0;
	bool fraction = false;

	for (; at < value.length; at++) {
		char letter = value.start[at];

		if (letter == '.' && is_size && !fraction) {
			fraction = true;
			continue;
		}
		if (letter < '0' || letter > '9')
			break;
		if (++digits > 19)
			return false;
		number = number * 10 + (unsigned)(letter - '0');
		divisor *= fraction ? 10 : 1;
	}
	struct span unit = trim(value.start + at, value.length - at);
	int shift = unit_shift(unit);

	if (!digits || shift < 0 || (unit.length && !is_size) || (fraction && !shift))
		return false;
	number = (number << shift) / divisor;
	*result = (uint64_t)number;
	return number <= UINT64_MAX;
}

static bool parse_number(const struct option_spec *spec, struct span value, uint64_t *result, struct text *error)
{
	const struct option_word *word = find_word(spec->words, value);
	bool is_size = spec->type == OPTION_SIZE;
	uint64_t number = word ? word->value : 0;

	if (!word && !parse_amount(value, is_size, &number))
		return refuse(error, value,
			      is_size ? "is not a size such as 4096, 64K or 1.5GiB" : "is not a whole number");
	if (number < spec->min || (spec->max && number > spec->max)) {
		refuse(error, value, "is not between");
		text_format(error, " %lu and %lu", spec->min, spec->max);
		return false;
	}
	if (spec->type == OPTION_POWER && (number & (number - 1)))
		return refuse(error, value, "is not a power of two");
	*result = number;
	return true;
}

static bool parse_key(struct span value, uint64_t *result, struct text *error)
{
	static const char digits[] = "0123456789abcdef";
	uint64_t key = 0;

	for (size_t i = 0; !spells(value, "none") && i < value.length; i++) {
		const char *digit = value.start[i] > ' ' ? strchr(digits, value.start[i] | ' ') : NULL;

		key = digit && key <= KEY_OF_NO_CALL ? key << 4 | (uint64_t)(digit - digits) : UINT64_MAX;
	}
	if (value.length && !spells(value, "none") && (key < KEY_OF_NO_CALL / 2 || key > KEY_OF_NO_CALL))
		return refuse(error, value, "is not a key of 12 hexadecimal digits, as leaktrace inject prints them");
	*result = key;
	return true;
}

/* MIN-MAX with either end left out, one size, or "all". */
static bool parse_range(struct span value, struct size_range *result, struct text *error)
{
	struct size_range range = { 0, UINT64_MAX };
	size_t dash = 0;

	while (dash < value.length && value.start[dash] != '-')
		dash++;
	struct span low = trim(value.start, dash);
	struct span high = dash < value.length ? trim(value.start + dash + 1, value.length - dash - 1) : low;

	if (!spells(value, "all") && ((low.length && !parse_amount(low, true, &range.min)) ||
				      (high.length && !parse_amount(high, true, &range.max)) || range.min > range.max))
		return refuse(error, value, "is not a range of sizes such as 16-4K");
	*result = range;
	return true;
}

enum output_format options_output_format(const char *path, size_t length)
{
	enum output_format format = 0;

	for (; format < FORMAT_UNKNOWN; format++) {
		size_t ending = strlen(output_endings[format]);

		if (length >= ending && spells((struct span){ path + length - ending, ending }, output_endings[format]))
			break;
	}
	return format;
}

static bool refuse_ending(struct text *error, struct span path)
{
	refuse(error, path, "does not end in one of");
	for (int format = 0; format < FORMAT_UNKNOWN; format++)
		text_format(error, " %s", output_endings[format]);
	return false;
}

static void add_path(struct text *stored, struct span path, const char *directory)
{
	if (*path.start != '/' && directory)
		text_format(stored, "%s/", directory);
	text_add_bytes(stored, path.start, path.length);
}

static bool parse_strings(struct options *options, enum option_type type, struct span value, const char *directory,
			  const char **result, struct text *error)
{
	/* One byte stays spare, so that there is always room for the next value's NUL. */
	size_t room = sizeof options->strings - options->strings_used;
	struct text stored = text_over(options->strings + options->strings_used, room > 1 ? room - 1 : 1);
	struct span list = value;

	if (type == OPTION_PATH)
		add_path(&stored, value, directory);
	for (struct span item; type != OPTION_PATH && take_item(&list, &item);) {
		if (type == OPTION_OUTPUTS && options_output_format(item.start, item.length) == FORMAT_UNKNOWN)
			return refuse_ending(error, item);
		text_add(&stored, stored.length ? "," : "");
		/* A comma list cannot hold a directory with a comma in its name, so such paths stay relative. */
		add_path(&stored, item,
			 type == OPTION_LIST || (directory && strchr(directory, ',')) ? NULL : directory);
	}
	if (stored.cut)
		return refuse(error, value, "is too long: all options together may hold 32 KiB");
	*result = stored.length ? stored.data : NULL;
	options->strings_used += stored.length ? stored.length + 1 : 0;
	return true;
}

bool options_set(struct options *options, const struct option_spec *spec, const char *value, const char *directory,
		 struct text *error)
{
	void *field = (char *)options + spec->offset;
	struct span span = trim(value, strlen(value));
	unsigned truth = 0;

	/* A script that joins two unset variables gives ",", which must not turn the gate off. */
	if (spec->type == OPTION_SET && !take_item(&(struct span){ span.start, span.length }, &(struct span){ 0 }))
		span.length = 0;
	if (!span.length && spec->initial)
		span = (struct span){ spec->initial, strlen(spec->initial) };
	switch (spec->type) {
	case OPTION_BOOLEAN:
		if (!parse_word(booleans, span, &truth, error))
			return false;
		*(bool *)field = truth;
		return true;
	case OPTION_NUMBER:
	case OPTION_POWER:
	case OPTION_SIZE:
		return parse_number(spec, span.length ? span : (struct span){ "0", 1 }, field, error);
	case OPTION_KEY:
		return parse_key(span, field, error);
	case OPTION_RANGE:
		return parse_range(span, field, error);
	case OPTION_CHOICE:
		return parse_word(spec->words, span, field, error);
	case OPTION_SET:
		*(unsigned *)field = FINDING_AS_FAIL_ON;
		return !span.length || parse_set(spec->words, span, field, error);
	default:
		*(const char **)field = NULL;
		return !span.length || parse_strings(options, spec->type, span, directory, field, error);
	}
}

bool options_parse_findings(const char *list, unsigned *findings, struct text *error)
{
	return parse_set(options_named("SHOW")->words, trim(list, strlen(list)), findings, error);
}

void options_init(struct options *options)
{
	char unused[1];
	struct text error = TEXT_OVER(unused);

	options->strings_used = 0;
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		options_set(options, spec, "", NULL, &error);
}

const struct option_spec *options_find(const char *name, size_t length)
{
	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (spells((struct span){ name, length }, spec->name))
			return spec;
	return NULL;
}

const struct option_spec *options_named(const char *name)
{
	return options_find(name, strlen(name));
}

/* Levenshtein's distance to an option's name. */
static size_t distance(struct span typed, const char *name)
{
	size_t row[32], length = strlen(name);

	for (size_t j = 0; j < sizeof row / sizeof *row; j++)
		row[j] = j;
	for (size_t i = 0; i < typed.length; i++) {
		size_t diagonal = row[0]++;

		for (size_t j = 1; j <= length; j++) {
			size_t replaced = diagonal + (fold(typed.start[i]) != fold(name[j - 1]));
			size_t shifted = (row[j] < row[j - 1] ? row[j] : row[j - 1]) + 1;

			diagonal = row[j];
			row[j] = replaced < shifted ? replaced : shifted;
		}
	}
	return row[length];
}

const struct option_spec *options_nearest(const char *name, size_t length)
{
	const struct option_spec *nearest = option_table;
	struct span typed = { name, length < 64 ? length : 64 };

	for (const struct option_spec *spec = option_table; spec->name; spec++)
		if (distance(typed, spec->name) < distance(typed, nearest->name))
			nearest = spec;
	return nearest;
}

static bool read_variable(struct options *options, const char *variable, const char *directory, struct text *messages)
{
	const char *name = variable + strlen(OPTION_PREFIX), *equals = strchr(name, '=');
	size_t length = (size_t)(equals - name);
	const struct option_spec *spec = options_find(name, length);
	char cause[512];
	struct text error = TEXT_OVER(cause);

	if (!spec) {
		text_add(messages, "leaktrace: " OPTION_PREFIX);
		text_add_printable(messages, name, length);
		text_format(messages, " is not an option; did you mean " OPTION_PREFIX "%s?\n",
			    options_nearest(name, length)->name);
	} else if (!options_set(options, spec, equals + 1, directory, &error)) {
		text_format(messages, "leaktrace: " OPTION_PREFIX "%s: %s\n", spec->name, cause);
		return false;
	}
	return true;
}

bool options_read_environment(struct options *options, char *const *environment, const char *directory,
			      struct text *messages)
{
	for (char *const *variable = environment; variable && *variable; variable++)
		if (strncmp(*variable, SANITIZER_VARIABLE "=", strlen(SANITIZER_VARIABLE "=")) == 0)
			sanitizer_options_translate(options, *variable + strlen(SANITIZER_VARIABLE "="), directory);
	for (; environment && *environment; environment++) {
		const char *variable = *environment;

		if (strncmp(variable, OPTION_PREFIX, strlen(OPTION_PREFIX)) != 0 || !strchr(variable, '=') ||
		    strncmp(variable, RUN_VARIABLE "=", strlen(RUN_VARIABLE "=")) == 0 ||
		    strncmp(variable, RUN_PLUGIN_VARIABLE "=", strlen(RUN_PLUGIN_VARIABLE "=")) == 0 ||
		    strncmp(variable, RUN_PARENT_VARIABLE "=", strlen(RUN_PARENT_VARIABLE "=")) == 0)
			continue;
		if (!read_variable(options, variable, directory, messages))
			return false;
	}
	return true;
}
