#include "runtime/resources/registry.h"

#include "runtime/base/assertions.h"

enum { FIRST_BITS = 9 };

/* Guarded by the lock. */
static struct entry **buckets, *unused;
static unsigned bits;
static size_t count;

/* A pool's block is also found without its pool, and few share an address. */
static struct entry **bucket_of(enum entry_type type, uintptr_t qualifier, uintptr_t address)
{
	return &buckets[hash_word(address ^ (type == ENTRY_POOL_BLOCK ? 0 : hash_word(qualifier) >> 16)) >>
			(64 - bits)];
}

static void insert(struct entry *entry)
{
	struct entry **bucket = bucket_of(entry->type, entry->qualifier, entry->address);

	entry->chain = *bucket;
	*bucket = entry;
}

static size_t bucket_count(void)
{
	return buckets ? (size_t)1 << bits : 0;
}

static bool grow(void)
{
	struct entry **former = buckets;
	size_t former_count = bucket_count();
	unsigned more_bits = former ? bits + 1 : FIRST_BITS;
	struct entry **grown = memory_map(sizeof *grown << more_bits);

	if (!grown)
		return false;
	buckets = grown;
	bits = more_bits;
	for (size_t i = 0; i < former_count; i++) {
		for (struct entry *entry = former[i], *next; entry; entry = next) {
			next = entry->chain;
			insert(entry);
		}
	}
	memory_unmap(former, former_count * sizeof *former);
	return true;
}

bool registry_is_plausible(const void *start, size_t size)
{
	const uintptr_t size_limit = 1UL << 44;

	return size <= size_limit && (uintptr_t)start < UINTPTR_MAX - 2 * size_limit;
}

struct entry *registry_find(enum entry_type type, uintptr_t qualifier, uintptr_t address)
{
	ASSERT_LOCKED();
	struct entry *entry = buckets ? *bucket_of(type, qualifier, address) : NULL;

	while (entry && (entry->address != address || entry->qualifier != qualifier || entry->type != type))
		entry = entry->chain;
	return entry;
}

struct entry *registry_pool_block_at(uintptr_t address)
{
	struct entry *found = NULL;

	for (struct entry *entry = buckets ? *bucket_of(ENTRY_POOL_BLOCK, 0, address) : NULL; entry;
	     entry = entry->chain)
		if (entry->type == ENTRY_POOL_BLOCK && entry->address == address &&
		    (!found || entry->size < found->size))
			found = entry;
	return found;
}

struct entry *registry_add(enum entry_type type, uintptr_t qualifier, uintptr_t address)
{
	ASSERT_LOCKED();
	if (count == bucket_count() && !grow())
		return NULL;
	struct entry *entry = unused ? unused : memory_keep(sizeof *entry);

	if (!entry)
		return NULL;
	unused = entry->chain;
	*entry = (struct entry){ address, qualifier, type, .previous = entry, .next = entry };
	insert(entry);
	count++;
	return entry;
}

static void take_out(struct entry *entry)
{
	ASSERT_LOCKED();
	struct entry **link = bucket_of(entry->type, entry->qualifier, entry->address);

	while (*link != entry)
		link = &(*link)->chain;
	*link = entry->chain;
}

void registry_move(struct entry *entry, uintptr_t address)
{
	take_out(entry);
	entry->address = address;
	insert(entry);
}

void registry_remove(struct entry *entry)
{
	take_out(entry);
	entry->previous->next = entry->next;
	entry->next->previous = entry->previous;
	*entry = (struct entry){ .chain = unused };
	unused = entry;
	count--;
}

void registry_each(void (*visit)(struct entry *entry, void *data), void *data)
{
	ASSERT_LOCKED();
	for (size_t i = 0; i < bucket_count(); i++)
		for (struct entry *entry = buckets[i]; entry; entry = entry->chain)
			visit(entry, data);
}

static void list_block(struct entry *entry, void *blocks)
{
	struct block *block = entry->type == ENTRY_POOL_BLOCK ? VECTOR_PUSH(blocks, struct block) : NULL;

	if (block)
		*block = (struct block){ entry->address, entry->size, entry->site, BLOCK_IN_POOL };
}

void registry_list_pool_blocks(struct vector *blocks)
{
	registry_each(list_block, blocks);
}
