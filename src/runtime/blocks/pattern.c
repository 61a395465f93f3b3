#include "runtime/blocks/pattern.h"

uintptr_t pattern_first_change(struct range range)
{
	for (uintptr_t at = pattern_is_intact(range) ? range.end : range.start; at < range.end; at++)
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
