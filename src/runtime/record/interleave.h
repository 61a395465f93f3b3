/*
 * Adds a thread's Python frames to a site. They form a path of their own in the tree, which changes only where Python's
 * stack has; a pair joins that to the native site. Only for a site that is shown does keep_site() interleave the two.
 */
#pragma once

#include "runtime/base/map.h"
#include "runtime/blocks/block.h"
#include "runtime/os/arch.h"
#include "runtime/unwind/python/python.h"

struct thread;
struct tree;

enum { RECENT_PAIRS = 2048 };

struct interleaver {
	struct map frames;  /* by digest: a frame's id, and whether its code could be replaced unnoticed */
	uint64_t *examined; /* a bit for each native site whose calls of the evaluation loop have been noted */
	frame_id loops[64]; /* some of those */
	struct python_path path;
	struct recent_pair {
		context_id path, site, pair;
	} recent[RECENT_PAIRS];
};

/* `site` is the caller's native one, which is returned if no Python code is running. Call inside a section. */
context_id interleave_python(struct thread *self, context_id site, struct caller caller);

/* After a sweep: forgets about the sites that it has freed. */
void interleave_forget(struct interleaver *self, const struct tree *tree);
