/* The pattern in which a stray write shows: around guarded blocks, and in freed ones with redzones. */
#pragma once

#include "runtime/os/compiler.h"

/* Rare in text and in numbers, and eight such bytes are not a valid address. */
#define PATTERN 0xf5
#define PATTERN_WORD (0x0101010101010101U * PATTERN)

typedef uint64_t pattern_pair __attribute__((vector_size(16), may_alias, aligned(1)));

/* Overlapping accesses take the place of loops over the odd bytes. */
ALWAYS_INLINE void pattern_fill(struct range range)
{
	if (unlikely(range.end - range.start < 8)) {
		__builtin_memset((void *)range.start, PATTERN, range.end - range.start);
		return;
	}
	for (uintptr_t at = range.start; at + 16 <= range.end; at += 16) {
		*(pattern_pair *)at = (pattern_pair){ PATTERN_WORD, PATTERN_WORD };
		KEEP_IN_REGISTER(at);
	}
	*(any_word *)larger(range.start, range.end - 16) = *(any_word *)(range.end - 8) = PATTERN_WORD;
}

/* It may also say no for a range of less than 8 bytes. */
ALWAYS_INLINE bool pattern_is_intact(struct range range)
{
	if (unlikely(range.end - range.start < 8))
		return false;
	pattern_pair difference = (pattern_pair){ *(const any_word *)larger(range.start, range.end - 16),
						  *(const any_word *)(range.end - 8) } ^
				  PATTERN_WORD;

	for (uintptr_t at = range.start; at + 16 <= range.end; at += 16)
		difference |= *(const pattern_pair *)at ^ PATTERN_WORD;
	return !(difference[0] | difference[1]);
}

/* The first byte that no longer holds it, or 0. */
uintptr_t pattern_first_change(struct range range);
/* The changed byte on either side of a block that is nearest to it, or 0. Restores the pattern. */
uintptr_t pattern_check_around(struct range before, struct range after);
