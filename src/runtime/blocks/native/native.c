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

void *native_resize(struct native_thread *self, const struct block *old, const struct request *request, context_id site)
{
	/* What a shrinking block gives up may stay in its slack, and would come back when it grows. */
	size_t kept = request->size > old->size ? heap_kept_size((void *)old->address, old->size)
						: align_up(request->size, 8);
	void *block = request->size > old->size ? native_grow(&self->cache, (void *)old->address, kept, request)
						: heap_resize((void *)old->address, request);

	if (likely(block)) {
		if (request->size != old->size)
			native_clear(&self->largest, block, kept, request);
		native_insert((uintptr_t)block, request->size, site, BLOCK_MALLOC);
	} else if (request->size) {
		blocks_put_back(old);
	}
	return block;
}
