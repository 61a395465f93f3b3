#include "runtime/base/map.h"

#include "runtime/base/memory.h"

enum { FIRST_CAPACITY = 32 };

static bool grow(struct map *map)
{
	size_t capacity = map->entries ? 2 * (map->mask + 1) : FIRST_CAPACITY;
	struct map grown = { memory_map(capacity * sizeof *map->entries), map->count, capacity - 1 };
	struct map former = *map;

	if (!grown.entries)
		return false;
	for (size_t i = 0; former.entries && i <= former.mask; i++)
		if (former.entries[i].key)
			*map_probe(&grown, former.entries[i].key) = former.entries[i];
	*map = grown;
	map_free(&former);
	return true;
}

bool map_put(struct map *map, uint64_t key, uint64_t value)
{
	if ((!map->entries || 2 * map->count > map->mask) && !grow(map))
		return false;
	struct map_entry *entry = map_probe(map, key);

	map->count += !entry->key;
	*entry = (struct map_entry){ key, value };
	return true;
}

/* Each later entry of the run moves into the gap, unless that would put it before its home. */
uint64_t map_remove(struct map *map, uint64_t key)
{
	struct map_entry *entry = map->entries ? map_probe(map, key) : NULL;

	if (!entry || !entry->key)
		return 0;
	uint64_t value = entry->value;
	size_t gap = (size_t)(entry - map->entries);

	for (size_t at = (gap + 1) & map->mask; map->entries[at].key; at = (at + 1) & map->mask) {
		if (((at - map_home(map->entries[at].key)) & map->mask) >= ((at - gap) & map->mask)) {
			map->entries[gap] = map->entries[at];
			gap = at;
		}
	}
	map->entries[gap] = (struct map_entry){ 0 };
	map->count--;
	return value;
}

void map_free(struct map *map)
{
	memory_unmap(map->entries, (map->mask + 1) * sizeof *map->entries);
	*map = (struct map){ 0 };
}
