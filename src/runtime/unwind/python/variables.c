#include "runtime/unwind/python/variables.h"

#include "runtime/os/fault.h"
#include "runtime/unwind/python/code.h"
#include "runtime/unwind/python/objects.h"

#include <string.h>

enum { WORD = sizeof(uintptr_t), MOST_LOCALS = 64, KEYS_GENERAL = 0, KEYS_SPLIT = 2 };
enum {
	TYPE_NAME = 24,
	TYPE_SIZE = 32,
	TYPE_FLAGS = 168,
	TYPE_DICT = 264,
	FIRST_OF_HEAP_TYPE = 800,
	LAST_OF_HEAP_TYPE = 928
};
enum { HAS_INLINE_VALUES = 1 << 2, HAS_MANAGED_DICT = 1 << 4, IS_DICT = 1 << 29, DICT_KEYS = 32, DICT_VALUES = 40 };

#define IS_TYPE (1UL << 31)

/* The entries of a PyDictKeysObject: each ends in a key and a value. */
struct entries {
	uintptr_t first_key;
	size_t stride, count;
	bool is_split;
};

struct query {
	const struct block *holder, *target;
	uintptr_t holder_keys, place, target_keys;
	struct python_variable found;
};

static bool is_string(uintptr_t word)
{
	return python_objects_is(word, python_objects.string_type);
}

static bool spells(uintptr_t word, const char *expected)
{
	size_t length = strlen(expected);

	return is_string(word) && python_field(word, OBJECT_LENGTH) == length &&
	       memcmp((const char *)word + python_objects.layout->ascii_text, expected, length) == 0;
}

/* The count is 0 if the memory does not look like keys. */
static struct entries entries_of(uintptr_t keys)
{
	/* Keys that wait in a free list have no references. */
	if (!python_field(keys, 0) || python_field(keys, 0) >> 32)
		return (struct entries){ 0 };
	if (python_objects.layout->minor == 10) {
		size_t size = python_field(keys, 8), width = size <= 0xff ? 1 : size <= 0xffff ? 2 : 4;

		return (struct entries){ keys + 40 + size * width + WORD, 3UL * WORD,
					 size & (size - 1) || size >> 32 ? 0 : smaller(python_field(keys, 32), size) };
	}
	const uint8_t *bytes = (const uint8_t *)keys + WORD;
	unsigned log_size = bytes[0], log_index_bytes = bytes[1], kind = bytes[2];

	if (log_size < 3 || log_size > 31 || log_index_bytes - log_size > 2 || kind > KEYS_SPLIT)
		return (struct entries){ 0 };
	return (struct entries){ keys + 32 + (1UL << log_index_bytes) + (kind == KEYS_GENERAL ? WORD : 0),
				 (kind == KEYS_GENERAL ? 3UL : 2UL) * WORD,
				 smaller(python_field(keys, 24), 1UL << log_size), kind == KEYS_SPLIT };
}

/* A module's dictionary starts with __name__, and a class's with __module__. Other keys are data. */
static void find_in_dictionary(struct query *query)
{
	struct entries entries = entries_of(query->holder->address);
	uintptr_t offset = query->place - WORD - entries.first_key;

	if (!entries.count || offset % entries.stride || offset / entries.stride >= entries.count)
		return;
	uintptr_t first = python_field(entries.first_key, 0), module = python_field(entries.first_key, WORD);
	uintptr_t key = python_field(query->place - WORD, 0);

	if (spells(first, "__name__") && is_string(module) && is_string(key))
		query->found = (struct python_variable){ PYTHON_GLOBAL, key, module };
	else if (spells(first, "__module__") && is_string(key))
		query->found = (struct python_variable){ PYTHON_ATTRIBUTE, key };
}

/* ht_cached_keys, whose place differs by version. */
static uintptr_t shared_keys_of(uintptr_t type)
{
	for (int offset = FIRST_OF_HEAP_TYPE; offset <= LAST_OF_HEAP_TYPE; offset += WORD) {
		uintptr_t keys = python_field(type, offset), word = 0;

		if (keys && keys % WORD == 0 && !python_objects_is(keys, python_objects.string_type) &&
		    fault_read(keys + 3UL * WORD, &word) && entries_of(keys).is_split)
			return keys;
	}
	return 0;
}

static void find_attribute(struct query *query, uintptr_t keys, uintptr_t values)
{
	struct entries entries = keys ? entries_of(keys) : (struct entries){ 0 };
	size_t index = (query->place - values) / WORD;

	if (query->place >= values && index < entries.count &&
	    is_string(python_field(entries.first_key + index * entries.stride, 0)))
		query->found = (struct python_variable){ PYTHON_ATTRIBUTE,
							 python_field(entries.first_key + index * entries.stride, 0) };
}

/* Where the first value lies in a PyDictValues: from 3.13 on, four counts come before it. */
static uintptr_t first_value(uintptr_t values)
{
	return values + (python_objects.layout->minor >= 13 ? WORD : 0);
}

/* Before 3.13, the values follow their order of insertion, whose length is the last byte before them. */
static uintptr_t values_in(const struct block *block)
{
	for (size_t prefix = WORD; python_objects.layout->minor >= 11 && python_objects.layout->minor < 13 &&
				   prefix < block->size && prefix <= 5UL * WORD;
	     prefix += WORD)
		if (((const uint8_t *)block->address)[prefix - 1] == prefix)
			return block->address + prefix;
	return first_value(block->address);
}

static void find_in_object(struct query *query, struct python_object object)
{
	uintptr_t flags = python_field(object.type, TYPE_FLAGS);

	if (flags & IS_DICT && query->place == object.address + DICT_VALUES)
		query->target_keys = python_field(object.address, DICT_KEYS);
	else if (flags & HAS_MANAGED_DICT && query->place < object.address && !python_object_in(query->target).address)
		query->target_keys = shared_keys_of(object.type);
	else if (python_objects.layout->minor >= 13 && flags & HAS_INLINE_VALUES)
		find_attribute(query, shared_keys_of(object.type),
			       first_value(object.address + python_field(object.type, TYPE_SIZE)));
}

/* The frame is the nearest before the place, and is known by its code. */
static void find_local(struct query *query, uintptr_t lowest)
{
	const struct python_layout *layout = python_objects.layout;

	for (size_t index = 0; layout->frame_locals && index < MOST_LOCALS; index++) {
		uintptr_t frame = query->place - index * WORD - (uintptr_t)layout->frame_locals;
		uintptr_t code = frame >= lowest ? align_down(python_field(frame, layout->frame_code), 4) : 0;

		if (!python_objects_is(code, python_objects.code_type))
			continue;
		uintptr_t names = python_field(code, layout->code_file - 2 * WORD);
		uintptr_t items = names + (layout->minor >= 14 ? 4UL : 3UL) * WORD;

		if (python_field(frame, layout->frame_position) - code > (1UL << 24) ||
		    index >= python_field(names, OBJECT_LENGTH))
			return;
		query->found = (struct python_variable){ PYTHON_LOCAL, python_field(items + index * WORD, 0),
							 python_field(code, layout->code_name) };
		return;
	}
}

static bool is_generator(uintptr_t type)
{
	const char *name = (const char *)python_field(type, TYPE_NAME);

	return strcmp(name, "coroutine") == 0 || strcmp(name, "generator") == 0 || strcmp(name, "async_generator") == 0;
}

/* The shortest way to a class is often its base's list of subclasses, so it gets the name that it has for itself. */
static bool name_class(struct query *query)
{
	struct python_object object = python_object_in(query->target);

	if (!object.address || !(python_field(object.type, TYPE_FLAGS) & IS_TYPE) ||
	    !python_field(object.address, TYPE_DICT))
		return false;
	struct entries entries = entries_of(python_field(python_field(object.address, TYPE_DICT), DICT_KEYS));
	uintptr_t name = python_field(object.address, TYPE_NAME) - (uintptr_t)python_objects.layout->ascii_text;

	if (!entries.count || !spells(python_field(entries.first_key, 0), "__module__") || !is_string(name) ||
	    !is_string(python_field(entries.first_key, WORD)))
		return false;
	query->found = (struct python_variable){ PYTHON_GLOBAL, name, python_field(entries.first_key, WORD) };
	return true;
}

static void answer(void *data)
{
	struct query *query = data;

	if (query->target->size >= FIRST_OF_HEAP_TYPE && name_class(query))
		return;
	if (!query->holder)
		return find_local(query, 0);
	if (query->holder_keys)
		return find_attribute(query, query->holder_keys, values_in(query->holder));
	struct python_object object = python_object_in(query->holder);

	if (!object.address && query->holder->size >= 5UL * WORD)
		find_in_dictionary(query);
	else if (object.address && is_generator(object.type))
		find_local(query, object.address);
	else if (object.address)
		find_in_object(query, object);
}

struct python_variable python_variable_at(const struct block *holder, uintptr_t holder_keys, uintptr_t place,
					  const struct block *target, uintptr_t *target_keys)
{
	struct query query = { holder, target, holder_keys, place };

	fault_try(answer, &query);
	*target_keys = query.target_keys;
	return query.found;
}

void python_variable_spell(const struct python_variable *variable, struct text *text)
{
	if (variable->kind != PYTHON_ATTRIBUTE)
		python_code_add_string(text, python_objects.layout, variable->scope);
	text_add(text, variable->kind == PYTHON_LOCAL ? "()." : ".");
	python_code_add_string(text, python_objects.layout, variable->name);
}
