/*
 * A recycled block still holds stale pointers from its last use, and they would hide leaks: Valgrind knows which bytes
 * were never written, a plain scan does not. So blocks are cleared as they are handed out.
 */
#pragma once

#include "runtime/os/compiler.h"

/* Up to this size, clear_small() is the quicker. */
enum { LARGEST_SMALL_BLOCK = 1024 };

void clear_large(char *start, size_t size);
/* Exactly these, however many. */
void clear_bytes(char *start, size_t size);
/* Clears only the words that could be addresses, and so leaves an allocator's fill pattern. */
void clear_addresses(char *start, size_t size);

ALWAYS_INLINE void clear_pair(char *at)
{
	__builtin_memset(at, 0, 16);
}

/* Only whole words can hold a pointer. Overlapping stores take the place of branches on the size. */
ALWAYS_INLINE void clear_small(char *start, size_t size)
{
	size = align_down(size, 8);
	if (size < 16) {
		if (size)
			__builtin_memset(start, 0, 8);
		return;
	}
	char *last = start + size - 16;

	for (; unlikely(last - start > 48); start += 64)
		for (size_t i = 0; i < 64; i += 16)
			clear_pair(start + i);
	clear_pair((char *)smaller((uintptr_t)start, (uintptr_t)last));
	clear_pair((char *)smaller((uintptr_t)start + 16, (uintptr_t)last));
	clear_pair((char *)smaller((uintptr_t)start + 32, (uintptr_t)last));
	clear_pair(last);
}

/* Adjacent slots, each a multiple of 8 bytes. */
ALWAYS_INLINE void clear_slots_at(char *start, size_t count, size_t size)
{
	if (count * size <= 512)
		clear_small(start, count * size);
	else
		clear_bytes(start, count * size);
}
