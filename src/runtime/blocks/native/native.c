#include "runtime/blocks/native/native.h"

#include "runtime/blocks/blocks.h"

void blocks_clear(char *block, size_t offset, size_t end)
{
	if (offset >= end)
		return;
	if (!LOAD_RELAXED(&heap.clears))
		clear_addresses(block + offset, end - offset);
	else if (end - offset <= LARGEST_SMALL_BLOCK)
		clear_small(block + offset, end - offset);
	else
		clear_large(block + offset, end - offset);
}

void native_clear_slowly(char *block, size_t offset, size_t size, bool is_zeroed)
{
	if (!is_zeroed && !(offset < size && heap_is_fresh_mapping(block)))
		blocks_clear(block, offset, heap.kind == HEAP_UNKNOWN ? size : heap_usable_size(block));
}
