/*
 * Which call made each part of the program's mappings, where those are tracked. Call inside a section, after the system
 * call. Another thread may have been given the addresses by then, so a removal spares what came after `serial`.
 */
#pragma once

#include "runtime/base/memory.h"
#include "runtime/resources/origin.h"

struct mapping_part {
	struct range range;
	struct origin origin;
	uint64_t mapping; /* the same in all parts of one mapping */
	uint64_t serial;
};

/* Counts the additions so far. */
uint64_t mapping_origins_serial(void);

/* Replaces whatever was there. With a `mapping` of 0 it is a new one. */
void mapping_origins_add(struct mapping_part part);

/* Returns the lowest piece that it removed, which is all zeros if there was none. */
struct mapping_part mapping_origins_remove(struct range range, uint64_t serial);

/* The part that holds an address, or all zeros. */
struct mapping_part mapping_origins_at(uintptr_t address);

/* Of struct mapping_part, from the highest address down. The world must be stopped. */
const struct vector *mapping_origins_list(void);

/*
 * For keeping a copy: visits each position whose part has changed since the last call, with NULL if it has none now.
 * Hold the lock.
 */
void mapping_origins_each_change(bool of_all, void (*visit)(size_t position, const struct mapping_part *part));

/* After a detach, from when on they change unseen. */
void mapping_origins_forget_all(void);
