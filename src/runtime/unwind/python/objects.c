#include "runtime/unwind/python/objects.h"

#include "runtime/os/fault.h"
#include "runtime/os/symbols.h"

enum { WORD = sizeof(uintptr_t), HEADER = 2 * WORD, LOWEST_ADDRESS = 1 << 16, ADDRESS_BITS = 48 };

/* Before an object may come the debug allocator's header, a managed dictionary's, and the collector's. */
enum { MOST_HEADERS = 3, MOST_METATYPES = 4 };

enum { TYPE_FLAGS = 168, TYPE_IS_COLLECTED = 1 << 14, FIRST_WITH_IMMORTALS = 12 };

struct python_objects python_objects;

static bool may_be_address(uintptr_t word)
{
	return word % WORD == 0 && word >= LOWEST_ADDRESS && !(word >> ADDRESS_BITS);
}

/* The function only reads a variable. */
bool python_objects_has_shut_down(void)
{
	const struct module *module = modules_at(python_objects.interpreter.start);
	int (*is_initialized)(void) =
		module && module->object ? symbols_in(module->object, "Py_IsInitialized").address : NULL;

	return !is_initialized || !is_initialized();
}

bool python_objects_is_interpreter(const struct module *module)
{
	return module && range_holds(python_objects.interpreter, module->facts.start);
}

bool python_objects_is(uintptr_t word, uintptr_t type)
{
	uintptr_t found = 0;

	return may_be_address(word) && fault_read(word + OBJECT_TYPE, &found) && found == type;
}

/* An instance's type leads to `type` as well, but only a metatype has the top flag. */
static bool is_type(uintptr_t word)
{
	uintptr_t metatype = word, flags = 0;

	for (int i = 0; i < MOST_METATYPES; i++) {
		if (!may_be_address(metatype) || !fault_read(metatype + OBJECT_TYPE, &metatype))
			return false;
		if (metatype == python_objects.type_type)
			return true;
		if (!may_be_address(metatype) || !fault_read(metatype + TYPE_FLAGS, &flags) || !(flags >> 31 & 1))
			return false;
	}
	return false;
}

static bool is_address_for_count(uintptr_t word)
{
	uintptr_t type = 0;

	return may_be_address(word) && fault_read(word + OBJECT_TYPE, &type) && is_type(type);
}

struct search {
	const struct block *block;
	struct python_object object;
};

static void search_block(void *data)
{
	struct search *search = data;
	uintptr_t start = search->block->address;

	for (int offset = 0; offset <= MOST_HEADERS * HEADER && (size_t)offset + HEADER <= search->block->size;
	     offset += HEADER) {
		uintptr_t type = python_field(start, offset + OBJECT_TYPE);

		if (!is_type(type))
			continue;
		bool has_links = python_field(type, TYPE_FLAGS) & TYPE_IS_COLLECTED;
		uint32_t references = (uint32_t)python_field(start, offset);

		/* An array of objects may hold a type too, but then has an address where the count would be. */
		if ((has_links && !offset) || is_address_for_count(python_field(start, offset)))
			continue;
		search->object =
			(struct python_object){ start + (uintptr_t)offset, type, references,
						.is_immortal = python_objects.layout->minor >= FIRST_WITH_IMMORTALS &&
							       references >> 31,
						.is_collected = has_links && python_field(start, offset - HEADER) };
		return;
	}
}

struct python_object python_object_in(const struct block *block)
{
	struct search search = { block };

	if (block->state == BLOCK_MALLOC)
		fault_try(search_block, &search);
	return search.object;
}

uintptr_t python_objects_resolve(const struct block *block, uintptr_t pointer)
{
	struct python_object object = python_object_in(block);

	/* From 3.14 on, a frame's references have a tag in their low bits. */
	if (align_down(pointer, 4) == object.address)
		return block->address;
	return object.is_collected && pointer < object.address ? 0 : pointer;
}
