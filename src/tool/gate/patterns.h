/*
 * A set of wildcard patterns that can be tried all at once: a string is compared only with the patterns that share
 * a run of letters with it, and only the first time that it is seen. Add every pattern before the first match.
 */
#pragma once

#include <glib.h>

struct patterns *patterns_new(void);
void patterns_free(struct patterns *patterns);

/* `*` stands for any text and `?` for one letter. Equal patterns get the same handle. */
const void *patterns_add(struct patterns *patterns, const char *pattern);

/* Appends the handle of each pattern that matches the whole of `string`, which may be NULL. */
void patterns_match(struct patterns *patterns, const char *string, GPtrArray *handles);
