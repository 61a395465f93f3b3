#include "tool/gate/patterns.h"

#include <fnmatch.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum { GRAM = sizeof(uint32_t) };

struct pattern {
	char *text;
	char *escaped;          /* for fnmatch(); NULL without wildcards */
	const void *last_tried; /* the answer that it was last tried for */
};

struct patterns {
	GHashTable *all;      /* by text */
	GHashTable *by_gram;  /* lists of wildcard patterns, each under its rarest run of GRAM letters */
	GPtrArray *unindexed; /* wildcard patterns that have no such run */
	GHashTable *answers;  /* lists, by string */
};

static void free_pattern(void *data)
{
	struct pattern *pattern = data;

	g_free(pattern->text);
	g_free(pattern->escaped);
	g_free(pattern);
}

struct patterns *patterns_new(void)
{
	struct patterns *patterns = g_new0(struct patterns, 1);

	patterns->all = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_pattern);
	patterns->unindexed = g_ptr_array_new();
	patterns->answers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
	return patterns;
}

void patterns_free(struct patterns *patterns)
{
	g_hash_table_unref(patterns->all);
	g_clear_pointer(&patterns->by_gram, g_hash_table_unref);
	g_ptr_array_unref(patterns->unindexed);
	g_hash_table_unref(patterns->answers);
	g_free(patterns);
}

static char *escape(const char *text)
{
	GString *escaped = g_string_new(text);

	g_string_replace(escaped, "\\", "\\\\", 0);
	g_string_replace(escaped, "[", "\\[", 0);
	return g_string_free(escaped, false);
}

const void *patterns_add(struct patterns *patterns, const char *pattern)
{
	struct pattern *known = g_hash_table_lookup(patterns->all, pattern);

	if (!known) {
		known = g_new0(struct pattern, 1);
		known->text = g_strdup(pattern);
		known->escaped = strpbrk(pattern, "*?") ? escape(pattern) : NULL;
		g_hash_table_insert(patterns->all, known->text, known);
	}
	return known;
}

static void *gram_at(const char *text)
{
	uint32_t gram = 0;

	memcpy(&gram, text, sizeof gram);
	return GUINT_TO_POINTER(gram);
}

/* The next position from `at` on that starts GRAM letters without a wildcard, or NULL. */
static const char *next_gram(const char *at)
{
	for (; *at; at++) {
		size_t length = 0;

		while (length < GRAM && at[length] && at[length] != '*' && at[length] != '?')
			length++;
		if (length == GRAM)
			return at;
	}
	return NULL;
}

static unsigned count_of(GHashTable *counts, const char *at)
{
	return GPOINTER_TO_UINT(g_hash_table_lookup(counts, gram_at(at)));
}

static void file_pattern(struct patterns *patterns, struct pattern *pattern, GHashTable *counts)
{
	const char *rarest = next_gram(pattern->text);

	if (!rarest) {
		g_ptr_array_add(patterns->unindexed, pattern);
		return;
	}
	for (const char *at = rarest; (at = next_gram(at + 1));)
		if (count_of(counts, at) < count_of(counts, rarest))
			rarest = at;
	if (!g_hash_table_contains(patterns->by_gram, gram_at(rarest)))
		g_hash_table_insert(patterns->by_gram, gram_at(rarest), g_ptr_array_new());
	g_ptr_array_add(g_hash_table_lookup(patterns->by_gram, gram_at(rarest)), pattern);
}

static void build_index(struct patterns *patterns)
{
	g_autoptr(GHashTable) counts = g_hash_table_new(NULL, NULL);
	g_autoptr(GList) all = g_hash_table_get_values(patterns->all);

	patterns->by_gram = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_ptr_array_unref);
	for (const GList *link = all; link; link = link->next) {
		const struct pattern *pattern = link->data;

		for (const char *at = pattern->text; pattern->escaped && (at = next_gram(at)); at++)
			g_hash_table_insert(counts, gram_at(at), GUINT_TO_POINTER(count_of(counts, at) + 1));
	}
	for (const GList *link = all; link; link = link->next)
		if (((struct pattern *)link->data)->escaped)
			file_pattern(patterns, link->data, counts);
}

static void try_patterns(const GPtrArray *candidates, const char *string, GPtrArray *answer)
{
	for (unsigned i = 0; candidates && i < candidates->len; i++) {
		struct pattern *pattern = candidates->pdata[i];

		if (pattern->last_tried != answer && fnmatch(pattern->escaped, string, 0) == 0)
			g_ptr_array_add(answer, pattern);
		pattern->last_tried = answer;
	}
}

static GPtrArray *find_matches(struct patterns *patterns, const char *string)
{
	GPtrArray *answer = g_ptr_array_new();
	struct pattern *literal = g_hash_table_lookup(patterns->all, string);
	size_t length = strlen(string);

	if (!patterns->by_gram)
		build_index(patterns);
	if (literal && !literal->escaped)
		g_ptr_array_add(answer, literal);
	try_patterns(patterns->unindexed, string, answer);
	for (size_t at = 0; at + GRAM <= length; at++)
		try_patterns(g_hash_table_lookup(patterns->by_gram, gram_at(string + at)), string, answer);
	return answer;
}

void patterns_match(struct patterns *patterns, const char *string, GPtrArray *handles)
{
	if (!string || !g_hash_table_size(patterns->all))
		return;
	GPtrArray *answer = g_hash_table_lookup(patterns->answers, string);

	if (!answer) {
		answer = find_matches(patterns, string);
		g_hash_table_insert(patterns->answers, g_strdup(string), answer);
	}
	g_ptr_array_extend(handles, answer, NULL, NULL);
}
