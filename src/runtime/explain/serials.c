#include "runtime/explain/serials.h"

#include "runtime/blocks/blocks.h"
#include "runtime/record/keys.h"

static struct map by_address, counts_by_key;

struct block_name serials_add(const struct block *block)
{
	struct block_name name = { keys_of(block->site) };

	name.serial = map_get(&counts_by_key, name.key) + 1;
	map_put(&counts_by_key, name.key, name.serial);
	map_put(&by_address, block->address, name.serial);
	return name;
}

uint64_t serials_remove(uintptr_t address)
{
	return map_remove(&by_address, address);
}

void serials_put_back(uintptr_t address, uint64_t serial)
{
	map_put(&by_address, address, serial);
}

struct block_name serials_name_of(const struct block *block)
{
	return (struct block_name){ keys_of(block->site), map_get(&by_address, block->address) };
}

void serials_each(void (*visit)(const struct block *block, void *data), void *data)
{
	struct block block;

	for (size_t i = 0; by_address.entries && i <= by_address.mask; i++)
		if (by_address.entries[i].key && blocks_find(by_address.entries[i].key, &block) &&
		    block.state & BLOCK_LIVE)
			visit(&block, data);
}
