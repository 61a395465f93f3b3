/* Tells from the name of a variable, flag, header or query parameter whether its value is a secret. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * Where a name appears. `key` names a secret in a URL but not in `sort --key`, and "Token: ..." may be a test's name.
 */
enum name_place {
	NAME_OF_FLAG = 1 << 0, /* or of a setting, as in password=x */
	NAME_OF_VARIABLE = 1 << 1,
	NAME_IN_QUERY = 1 << 2,
	NAME_BEFORE_COLON = 1 << 3, /* in text that need not be a header */
};

/* Names are compared by their words, in any letter case: API_KEY, --api-key and apiKey are alike. */
bool secret_names_match(const char *name, size_t length, enum name_place place);

static inline bool secret_names_is_alphanumeric(char letter)
{
	return (letter >= '0' && letter <= '9') || ((letter | ' ') >= 'a' && (letter | ' ') <= 'z');
}
