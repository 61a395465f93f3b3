#include "tool/base/table.h"

#include <string.h>

static guint hash_key(const void *data)
{
	const struct key *key = data;
	uint64_t hash = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(key->parts); i++)
		hash = table_mix(hash, key->parts[i]);
	return (guint)hash;
}

static gboolean keys_equal(const void *left, const void *right)
{
	return memcmp(left, right, sizeof(struct key)) == 0;
}

GHashTable *table_new(GDestroyNotify free_value)
{
	return g_hash_table_new_full(hash_key, keys_equal, g_free, free_value);
}

void *table_find(GHashTable *table, struct key key)
{
	return g_hash_table_lookup(table, &key);
}

void *table_put(GHashTable *table, struct key key, void *value)
{
	g_hash_table_insert(table, g_memdup2(&key, sizeof key), value);
	return value;
}
