#include "runtime/blocks/guarded/slots.h"

#include "runtime/base/assertions.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/blocks/guarded/protection.h"
#include "runtime/os/system.h"

#include <string.h>

/* Class N has room for 2^N pages; closed pages cost next to nothing. A larger block has a chunk to itself. */
enum { CLASSES = 8, FIRST_CHUNK = 1 << 20, LARGEST_CHUNK = 32 << 20 };

struct chunk {
	size_t size;
	uintptr_t first_room;
	size_t room, stride;
	uint32_t count, used;
	unsigned size_class;
	struct slot slots[];
};

/* These two are guarded by the lock. */
static struct size_class {
	struct chunk *newest;
	struct slot *unused;
} classes[CLASSES];

/* Of pointers, highest address first: that is the order in which the kernel hands them out. */
static struct vector chunks;

static struct chunk *chunk_of(const struct slot *slot)
{
	return (struct chunk *)((char *)(slot - slot->index) - offsetof(struct chunk, slots));
}

/* The position of the first chunk that starts at or below the address. */
static size_t position_of(uintptr_t address)
{
	struct chunk **list = chunks.items;
	size_t low = 0, high = chunks.count;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if ((uintptr_t)list[middle] <= address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static struct chunk *add_chunk(unsigned size_class, size_t room, size_t wanted_size)
{
	size_t guard = settings.guard_pages * system_page_size, stride = room + guard;
	size_t count = larger(wanted_size / stride, 1);
	size_t table = align_up(sizeof(struct chunk) + count * sizeof(struct slot), system_page_size);
	size_t size = table + guard + count * stride;
	struct chunk *chunk = protection_map(size, table);
	size_t position = position_of((uintptr_t)chunk);

	if (!chunk || !VECTOR_PUSH(&chunks, struct chunk *)) {
		memory_unmap(chunk, size);
		return NULL;
	}
	struct chunk **list = chunks.items;

	*chunk = (struct chunk){ size, (uintptr_t)chunk + table + guard, room, stride, (uint32_t)count, 0, size_class };
	memmove(list + position + 1, list + position, (chunks.count - 1 - position) * sizeof(struct chunk *));
	return list[position] = chunk;
}

static void remove_chunk(struct chunk *chunk)
{
	struct chunk **list = chunks.items;
	size_t position = position_of((uintptr_t)chunk);

	memmove(list + position, list + position + 1, (--chunks.count - position) * sizeof(struct chunk *));
	memory_unmap(chunk, chunk->size);
}

static struct slot *next_unused(struct chunk *chunk)
{
	if (!chunk)
		return NULL;
	chunk->slots[chunk->used].index = chunk->used;
	return &chunk->slots[chunk->used++];
}

struct slot *slots_take(size_t bytes)
{
	ASSERT_LOCKED();
	unsigned number = 0;

	while (number < CLASSES && system_page_size << number < bytes)
		number++;
	if (number == CLASSES)
		return next_unused(add_chunk(CLASSES, align_up(bytes, system_page_size), 0));
	struct size_class *size_class = &classes[number];
	struct slot *unused = size_class->unused;
	struct chunk *newest = size_class->newest;

	if (unused) {
		size_class->unused = unused->next;
		return unused;
	}
	if (!newest || newest->used == newest->count)
		size_class->newest = add_chunk(number, system_page_size << number,
					       newest ? smaller(2 * newest->size, LARGEST_CHUNK) : FIRST_CHUNK);
	return next_unused(size_class->newest);
}

void slots_give_back(struct slot *slot)
{
	ASSERT_LOCKED();
	struct chunk *chunk = chunk_of(slot);

	if (chunk->size_class == CLASSES)
		return remove_chunk(chunk);
	slot->next = classes[chunk->size_class].unused;
	classes[chunk->size_class].unused = slot;
}

struct range slots_range(const struct slot *slot)
{
	const struct chunk *chunk = chunk_of(slot);
	uintptr_t start = chunk->first_room + slot->index * chunk->stride;

	return (struct range){ start, start + chunk->room };
}

static uintptr_t distance(const struct slot *slot, uintptr_t address)
{
	if (slot->state < SLOT_LIVE)
		return UINTPTR_MAX;
	return address < slot->address ? slot->address - address
				       : address - smaller(address, slot->address + slot->size);
}

struct slot *slots_nearest(uintptr_t address)
{
	ASSERT_LOCKED();
	size_t position = position_of(address);
	struct chunk *chunk = position < chunks.count ? ((struct chunk **)chunks.items)[position] : NULL;

	if (!chunk || address - (uintptr_t)chunk >= chunk->size)
		return NULL;
	size_t index = (larger(address, chunk->first_room) - chunk->first_room) / chunk->stride;
	struct slot *nearest = NULL;

	for (size_t i = index - (index > 0); i <= index + 1 && i < chunk->used; i++)
		if (distance(&chunk->slots[i], address) < (nearest ? distance(nearest, address) : UINTPTR_MAX))
			nearest = &chunk->slots[i];
	return nearest;
}

void slots_each(void (*visit)(struct slot *slot, void *data), void *data)
{
	VECTOR_EACH (struct chunk *, chunk, &chunks)
		for (uint32_t i = 0; i < (*chunk)->used; i++)
			visit(&(*chunk)->slots[i], data);
}
