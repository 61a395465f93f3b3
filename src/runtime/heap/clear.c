#include "runtime/heap/clear.h"

enum { FIRST_CREDIT = 16 << 20, CREDIT_PER_ALLOCATION = 64, LARGEST_CLEARED = 1 << 20 };

static bool is_zero(const char *start, size_t size)
{
	uintptr_t seen = 0;

	for (size_t at = 0; at + sizeof seen <= size; at += sizeof seen)
		seen |= *(const any_word *)(start + at);
	return !seen;
}

void clear_large(struct clear_credit *credit, uint64_t allocations, char *start, size_t size)
{
	if (size > LARGEST_CLEARED || credit->spent + size > FIRST_CREDIT + allocations * CREDIT_PER_ALLOCATION)
		return;
	credit->spent += size;
	/* Reading first leaves pages that were never touched out of the resident set. */
	for (size_t at = 0; at < size; at += ALWAYS_CLEARED) {
		size_t piece = smaller(size - at, ALWAYS_CLEARED);

		if (!is_zero(start + at, piece))
			clear_small(start + at, piece);
	}
}
