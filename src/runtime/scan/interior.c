#include "runtime/scan/interior.h"

#include "runtime/os/fault.h"
#include "runtime/os/loader.h"
#include "runtime/unwind/modules.h"

enum { WORD = sizeof(uintptr_t), VTABLE_SLOTS_TRIED = 20 };

/* The characters of a reference-counted std::string follow its length, capacity and count. */
static bool is_string_body(const struct block *block, uintptr_t length)
{
	uintptr_t capacity = 0;

	return fault_read(block->address + WORD, &capacity) && length <= capacity &&
	       3UL * WORD + capacity + 1 == block->size;
}

/* new[] puts the number of elements first; some allocators put the number of bytes, which is the same test. */
static bool is_after_count(const struct block *block, uintptr_t count)
{
	return count && (block->size - WORD) % count == 0;
}

static bool is_vtable(uintptr_t address)
{
	uintptr_t slot = 0;

	if (address % WORD || !loader_find(address).object)
		return false;
	for (size_t i = 0; i < VTABLE_SLOTS_TRIED && !slot; i++)
		if (!fault_read(address + i * WORD, &slot))
			return false;
	return modules_is_code(slot);
}

/* With multiple inheritance, both the object and each further base start with a vtable pointer. */
static bool is_further_base(uintptr_t first_word, uintptr_t pointer)
{
	uintptr_t word = 0;

	return is_vtable(first_word) && fault_read(pointer, &word) && is_vtable(word);
}

bool interior_counts_as_start(const struct block *block, uintptr_t pointer)
{
	uintptr_t offset = pointer - block->address, first_word = 0;

	if (block->state == BLOCK_MAPPING)
		return true;
	if (offset % WORD || !fault_read(block->address, &first_word))
		return false;
	return (offset == WORD && is_after_count(block, first_word)) ||
	       (offset == 3UL * WORD && is_string_body(block, first_word)) || is_further_base(first_word, pointer);
}
