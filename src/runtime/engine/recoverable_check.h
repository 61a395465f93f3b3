/* A leak check after which the program goes on. */
#pragma once

#include "common/run_protocol.h"
#include "runtime/scan/roots.h"

struct check_request {
	uint64_t since; /* a checkpoint, or 0 for all blocks */
	bool is_silent;
	bool leaves_out_resources; /* the check stands in for the one at exit, while descriptors are still in use */
	void (*on_definite)(const struct block *block); /* or NULL */
};

/* Returns false, having said why, if it could not check. Call outside a section. */
bool recoverable_check_run(struct check_request request, const struct snapshot *own, struct check_answer *answer);
