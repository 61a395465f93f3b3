/* A hash map from words other than 0 to words, for one thread at a time. All zeros is an empty map. */
#pragma once

#include "runtime/os/compiler.h"

struct map {
	struct map_entry {
		uint64_t key, value;
	} * entries;
	size_t count;
	size_t mask;
};

/* Where the search for a key starts, before the mask. */
ALWAYS_INLINE size_t map_home(uint64_t key)
{
	return hash_word(key ^ key >> 32) >> 32;
}

ALWAYS_INLINE struct map_entry *map_probe(const struct map *map, uint64_t key)
{
	size_t index = map_home(key);

	for (;; index++) {
		struct map_entry *entry = &map->entries[index & map->mask];

		if (entry->key == key || !entry->key)
			return entry;
	}
}

/* Gives 0 for a key that is not there. */
ALWAYS_INLINE uint64_t map_get(const struct map *map, uint64_t key)
{
	return map->entries ? map_probe(map, key)->value : 0;
}

/* Fails only for lack of memory. */
bool map_put(struct map *map, uint64_t key, uint64_t value);
/* Returns the value that the key had, or 0. */
uint64_t map_remove(struct map *map, uint64_t key);
void map_free(struct map *map);
