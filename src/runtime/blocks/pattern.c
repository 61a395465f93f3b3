#include "runtime/blocks/pattern.h"

#include <string.h>

/* Rare in text and in numbers, and eight such bytes are not a valid address. */
#define PATTERN 0xf5
#define PATTERN_WORD (0x0101010101010101U * PATTERN)

/* Overlapping words take the place of loops over the odd bytes. */
void pattern_fill(struct range range)
{
	if (range.end - range.start < 8 || range.end - range.start > 128) {
		memset((void *)range.start, PATTERN, range.end - range.start);
		return;
	}
	for (uintptr_t at = range.start; at < range.end - 8; at += 8)
		*(volatile any_word *)at = PATTERN_WORD;
	*(any_word *)(range.end - 8) = PATTERN_WORD;
}

static bool is_surely_intact(struct range range)
{
	if (range.end - range.start < 8)
		return false;
	uint64_t difference = *(const any_word *)(range.end - 8) ^ PATTERN_WORD;
	uintptr_t at = range.start;

	for (; at + 32 <= range.end; at += 32) {
		const any_word *words = (const any_word *)at;

		difference |= (words[0] ^ PATTERN_WORD) | (words[1] ^ PATTERN_WORD) | (words[2] ^ PATTERN_WORD) |
			      (words[3] ^ PATTERN_WORD);
	}
	for (; at + 8 < range.end; at += 8)
		difference |= *(const any_word *)at ^ PATTERN_WORD;
	return !difference;
}

uintptr_t pattern_first_change(struct range range)
{
	for (uintptr_t at = is_surely_intact(range) ? range.end : range.start; at < range.end; at++)
		if (*(const uint8_t *)at != PATTERN)
			return at;
	return 0;
}

uintptr_t pattern_check_around(struct range before, struct range after)
{
	uintptr_t changed = pattern_first_change(after);

	if (!changed && !pattern_first_change(before))
		return 0;
	for (uintptr_t at = before.end - 1; !changed && at >= before.start; at--)
		changed = *(const uint8_t *)at != PATTERN ? at : 0;
	pattern_fill(before);
	pattern_fill(after);
	return changed;
}
