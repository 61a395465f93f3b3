/* Finds the pages that were ever written, so that a scan neither spends time on the others nor brings them in. */
#pragma once

#include "runtime/os/compiler.h"

/* Between these two, one thread may call the functions below. */
void pages_begin(void);
void pages_end(void);

/*
 * Visits the parts of `range` that may hold data, in order. Where the kernel will not tell, that is all of it. It
 * nests.
 */
void pages_each_touched(struct range range, void (*visit)(struct range part, void *data), void *data);
/*
 * That is exact for private memory. A shared page may hold data although this process has not mapped it in, or
 * although it has been evicted to its file. Returns whether only the second can happen.
 */
bool pages_covers_shared_memory(void);

/*
 * Visits the parts of these ranges that no other process maps. In a forked child, those are mostly the pages that it
 * has written to. It may miss any of them.
 */
void pages_each_copied(const struct range *ranges, size_t count, void (*visit)(struct range part, void *data),
		       void *data);
