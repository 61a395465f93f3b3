/* The size classes of the built-in heap's slabs. */
#pragma once

#include "runtime/os/compiler.h"

enum {
	GRANULE = 16,
	/* As roomy as glibc's smallest chunk, which many a program overruns unawares. */
	SMALLEST_SLOT = 32,
	LARGEST_SLOT = (32 << 10) + GRANULE,
	RANKS = 73,
};

/*
 * A class is a series and a rank. The slots of a plain series are one granule larger than a round size, because round
 * requests are common and each needs a byte more. Those of an aligned series are round, and so are their addresses.
 */
enum { SERIES_ALIGNED = 1, SERIES_REDZONE = 2, CLASSES = 4 * RANKS };

/* The numbers up to 16 each have a rank, and then there are 8 for each doubling. This one rounds up. */
ALWAYS_INLINE unsigned rank_of(size_t number)
{
	unsigned shift = 60 - (unsigned)__builtin_clzl((number - 1) | 8);

	return 8 * shift + (unsigned)((number - 1) >> shift) + 1;
}

ALWAYS_INLINE size_t rank_value(unsigned rank)
{
	unsigned shift = rank <= 16 ? 0 : (rank - 9) / 8;

	return (size_t)(rank - 8 * shift) << shift;
}

/* The class whose slots have room for `length` bytes, at most LARGEST_SLOT; a multiple of any alignment. */
ALWAYS_INLINE unsigned class_for(unsigned series, size_t length)
{
	return series * RANKS +
	       rank_of(align_up(larger(length, SMALLEST_SLOT), GRANULE) / GRANULE - !(series & SERIES_ALIGNED));
}

ALWAYS_INLINE unsigned class_series(unsigned class)
{
	return class / RANKS;
}

ALWAYS_INLINE size_t class_slot_size(unsigned class)
{
	return (rank_value(class % RANKS) + !(class_series(class) & SERIES_ALIGNED)) * GRANULE;
}
