#include "runtime/record/names.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"

#include <string.h>

enum { SLOTS = 1 << NAME_ID_BITS };

typedef const struct name *_Atomic slot;

const struct name name_other = { 1, sizeof "(other)" - 1, "(other)" };
static const struct name empty = { 2, 0, "" };

/* Written under the lock. A release publishes the table and each slot to the lookups that take none. */
static slot *_Atomic table;
static _Atomic uint32_t last_id = 2;

static const struct name *search(slot *slots, const struct name *wanted, uint64_t hash, slot **vacancy)
{
	for (size_t index = hash >> (64 - NAME_ID_BITS);; index++) {
		const struct name *name = LOAD_ACQUIRE(*vacancy = &slots[index % SLOTS]);

		if (!name || (name->length == wanted->length && memcmp(name->text, wanted->text, name->length) == 0))
			return name;
	}
}

static const struct name *add(const struct name *wanted, uint64_t hash)
{
	slot *vacancy = NULL;

	if (!table)
		table = memory_map(SLOTS * sizeof(slot));
	const struct name *known = table ? search(table, wanted, hash, &vacancy) : &name_other;
	struct name *name = known ? NULL : memory_keep(sizeof *name + wanted->length + 1);

	if (!name)
		return known ? known : &name_other;
	*name = (struct name){ ++last_id, wanted->length, memcpy(name + 1, wanted->text, wanted->length) };
	STORE_RELEASE(vacancy, name);
	return name;
}

size_t names_whole_length(const char *text, size_t length)
{
	/* A character's first byte has as many leading ones as the character has bytes, and the others have one. */
	for (size_t back = 1; back <= smaller(length, 3); back++) {
		size_t ones = (size_t)__builtin_clz(~((unsigned)(unsigned char)text[length - back] << 24));

		if (ones != 1)
			return ones > back ? length - back : length;
	}
	return length;
}

size_t names_length(const char *text)
{
	size_t length = 0;

	while (text[length] && length < NAME_LENGTH_LIMIT)
		length++;
	return text[length] ? names_whole_length(text, length) : length;
}

const struct name *names_keep(const char *text, enum name_room room)
{
	ASSERT_IN_SECTION();
	struct name wanted = { .text = text };
	slot *slots = LOAD_ACQUIRE(&table), *vacancy = NULL;
	uint64_t hash = 0;

	if (!text || !*text)
		return &empty;
	wanted.length = (uint32_t)names_length(text);
	for (size_t i = 0; i < wanted.length; i++)
		hash = hash_word(hash ^ (unsigned char)text[i]);
	const struct name *name = slots ? search(slots, &wanted, hash, &vacancy) : NULL;

	if (name)
		return name;
	if (LOAD_RELAXED(&last_id) >= room) {
		process_add_notice("the program gave more than 49,000 different names; later ones appear as (other)");
		return &name_other;
	}
	lock_acquire();
	name = add(&wanted, hash);
	lock_release();
	return name;
}
