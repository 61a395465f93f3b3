#include "common/secret_names.h"

#include <stdint.h>

struct word {
	const char *start;
	size_t length;
};

enum {
	NAMED = NAME_OF_FLAG | NAME_OF_VARIABLE | NAME_IN_QUERY,
	ANYWHERE = NAMED | NAME_BEFORE_COLON,
};

enum match {
	ENDS_ANY_WORD, /* PGPASSWORD, TOKEN_FOR_CI */
	IS_LAST_WORD,  /* DB_PASS, but not BYPASS or --pass-through */
	FOLLOWS_WORD,  /* the same, unless it is the whole name: MYSQL_PWD, but not PWD */
};

/* The tables hold no pointers, which every process would have to relocate as it starts. */
#define MARKER(text, match, places)                   \
	{                                             \
		text, sizeof(text) - 1, match, places \
	}

static const struct marker {
	char text[14];
	uint8_t length, match, places;
} markers[] = {
	MARKER("password", ENDS_ANY_WORD, ANYWHERE),
	MARKER("passwd", ENDS_ANY_WORD, ANYWHERE),
	MARKER("passphrase", ENDS_ANY_WORD, ANYWHERE),
	MARKER("apikey", ENDS_ANY_WORD, ANYWHERE),
	MARKER("authorization", ENDS_ANY_WORD, ANYWHERE),
	MARKER("cookie", IS_LAST_WORD, ANYWHERE),
	MARKER("secret", ENDS_ANY_WORD, NAMED),
	MARKER("secrets", IS_LAST_WORD, NAMED),
	MARKER("token", ENDS_ANY_WORD, NAMED),
	MARKER("credential", ENDS_ANY_WORD, NAMED),
	MARKER("credentials", ENDS_ANY_WORD, NAMED),
	MARKER("accesskey", ENDS_ANY_WORD, NAMED),
	MARKER("secretkey", ENDS_ANY_WORD, NAMED),
	MARKER("privatekey", ENDS_ANY_WORD, NAMED),
	MARKER("requirepass", ENDS_ANY_WORD, NAMED),
	MARKER("storepass", ENDS_ANY_WORD, NAMED),
	MARKER("keypass", ENDS_ANY_WORD, NAMED),
	MARKER("sshpass", ENDS_ANY_WORD, NAMED),
	MARKER("pass", IS_LAST_WORD, NAMED),
	MARKER("passin", IS_LAST_WORD, NAMED),
	MARKER("passout", IS_LAST_WORD, NAMED),
	MARKER("auth", IS_LAST_WORD, NAMED),
	MARKER("bearer", IS_LAST_WORD, NAMED),
	MARKER("creds", IS_LAST_WORD, NAMED),
	MARKER("jwt", IS_LAST_WORD, NAMED),
	MARKER("pwd", IS_LAST_WORD, NAME_OF_FLAG | NAME_IN_QUERY),
	MARKER("pwd", FOLLOWS_WORD, NAME_OF_VARIABLE),
	MARKER("pat", FOLLOWS_WORD, NAME_OF_VARIABLE),
	MARKER("key", IS_LAST_WORD, NAME_OF_VARIABLE | NAME_IN_QUERY),
	MARKER("sig", IS_LAST_WORD, NAME_IN_QUERY),
	MARKER("signature", IS_LAST_WORD, NAME_IN_QUERY),
};

/* Lists of words, each followed by a blank. */
static const char kinds_of_key[] = "access account api app auth client deploy encryption license master private "
				   "session signing subscription ";
/* As the last word, these mean that the value only refers to a secret: TOKEN_FILE, --password-stdin. */
static const char properties[] = "command count dir directory enabled endpoint env fd file filter helper length limit "
				 "method mode name path prompt size sock socket stdin timeout ttl type ";
/* As the first word, these make a switch: --no-password. */
static const char switches[] = "ask no skip without ";

static bool is_upper(char letter)
{
	return letter >= 'A' && letter <= 'Z';
}

static bool is_letter(char letter)
{
	return letter > '9' && secret_names_is_alphanumeric(letter);
}

/* A word is a run of letters, or the part of one that starts with a capital after a small letter. */
static struct word take_word(const char **at, const char *end)
{
	while (*at < end && !is_letter(**at))
		++*at;
	const char *start = *at;

	while (*at < end && is_letter(**at) && (*at == start || !is_upper(**at) || is_upper((*at)[-1])))
		++*at;
	return (struct word){ start, (size_t)(*at - start) };
}

static bool spells(const char *letters, const char *lower, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if ((letters[i] | ' ') != lower[i])
			return false;
	return true;
}

static bool is_listed(struct word word, const char *list)
{
	for (const char *start = list; *list; list++) {
		if (*list != ' ')
			continue;
		if ((size_t)(list - start) == word.length && spells(word.start, start, word.length))
			return true;
		start = list + 1;
	}
	return false;
}

static bool is_marker(struct word word, struct word previous, bool is_last, enum name_place place)
{
	for (const struct marker *marker = markers; marker < markers + sizeof markers / sizeof *markers; marker++) {
		if (word.length < marker->length || !(marker->places & place) ||
		    !spells(word.start + word.length - marker->length, marker->text, marker->length))
			continue;
		if (marker->match == ENDS_ANY_WORD ||
		    (is_last && word.length == marker->length && (marker->match == IS_LAST_WORD || previous.length)))
			return true;
	}
	return is_listed(word, "key ") && is_listed(previous, kinds_of_key);
}

bool secret_names_match(const char *name, size_t length, enum name_place place)
{
	const char *at = name, *end = name + length;
	struct word first = take_word(&at, end), previous = { name, 0 };
	bool is_marked = false;

	for (struct word word = first, next; word.length; previous = word, word = next) {
		next = take_word(&at, end);
		is_marked = is_marked || is_marker(word, previous, !next.length, place);
	}
	return is_marked && !is_listed(previous, properties) && !is_listed(first, switches);
}
