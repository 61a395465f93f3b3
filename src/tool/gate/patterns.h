/*
 * Matches a string against many wildcard patterns at once. The string is compared only with patterns that share a short
 * substring with it, and the result is cached. Add every pattern before the first match.
 */
#pragma once

#include <glib.h>

struct patterns *patterns_new(void);
void patterns_free(struct patterns *patterns);

/* `*` matches any text and `?` one character. Equal patterns get the same handle. */
const void *patterns_add(struct patterns *patterns, const char *pattern);

/* Appends the handle of each pattern that matches the whole of `string`, which may be NULL. */
void patterns_match(struct patterns *patterns, const char *string, GPtrArray *handles);
