/* Arithmetic on the counts of blocks and bytes that traces hold. */
#pragma once

#include "common/trace_format.h"

#include <glib.h>

static inline void amount_add(struct trace_amount *sum, struct trace_amount amount)
{
	sum->blocks += amount.blocks;
	sum->bytes += amount.bytes;
}

/* Subtracts, but never below zero. */
static inline struct trace_amount amount_less(struct trace_amount whole, struct trace_amount part)
{
	return (struct trace_amount){ whole.blocks - MIN(whole.blocks, part.blocks),
				      whole.bytes - MIN(whole.bytes, part.bytes) };
}

/* Wraps around instead of overflowing, because a damaged trace may hold any number. */
static inline void figure_add(int64_t *sum, int64_t figure)
{
	*sum = (int64_t)((uint64_t)*sum + (uint64_t)figure);
}
