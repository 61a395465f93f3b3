#include "runtime/blocks/builtin/shape.h"

enum { SLAB_SIZE = 32 << 10, LARGEST_DENSE_SLOT = (8 << 10) + GRANULE, LARGEST_NARROW_SLOT = 1024 + GRANULE };

struct slab_shape shape_of_class(unsigned class, unsigned slabs_made)
{
	size_t stride = class_slot_size(class), series = class_series(class);
	size_t lead = !(series & SERIES_REDZONE) ? 0
		      : series & SERIES_ALIGNED  ? smaller(stride & -stride, PAGE)
						 : GRANULE;
	size_t wanted = smaller(SLAB_SIZE >> (3 - smaller(slabs_made, 3)), SLAB_SLOTS * stride);
	size_t least = align_up(larger(wanted, lead + (slabs_made ? 4 : 2) * stride), PAGE), size = least;

	/* A page or two more may leave less unused at the end. */
	for (size_t longer = least + PAGE; slabs_made && longer <= least + 2 * PAGE; longer += PAGE)
		if ((longer - lead) / stride <= SLAB_SLOTS &&
		    (longer - lead) % stride * size < (size - lead) % stride * longer / 2)
			size = longer;
	return (struct slab_shape){
		.arena = stride <= LARGEST_DENSE_SLOT ? ARENA_DENSE : ARENA_SPARSE,
		.size = size,
		.alignment = PAGE,
		.lead = lead,
		.stride = stride,
		.slots = (unsigned)smaller((size - lead) / stride, SLAB_SLOTS),
		.class = class,
		.has_details = stride > (series & SERIES_ALIGNED ? MOST_SLACK : LARGEST_NARROW_SLOT) ||
			       series & SERIES_REDZONE,
		.has_redzones = series & SERIES_REDZONE,
	};
}
