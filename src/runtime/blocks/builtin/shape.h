/* How a slab of a class is laid out. */
#pragma once

#include "runtime/blocks/builtin/slab.h"

/* A thread's first slabs of a class are small, since most classes see few blocks. */
struct slab_shape shape_of_class(unsigned class, unsigned slabs_made);
