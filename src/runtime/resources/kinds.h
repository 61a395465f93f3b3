/*
 * What objects and pool blocks share: the totals of each named kind, and the latest that were removed. Hold the lock.
 */
#pragma once

#include "common/trace_format.h"
#include "runtime/record/names.h"
#include "runtime/resources/registry.h"

/* All pools of one name are one kind. */
struct kind {
	struct trace_kind facts;
	const struct name *name;
	struct kind *next;
};

struct removal {
	struct entry entry; /* as it was; its links mean nothing */
	context_id site;    /* of the call that ended it */
	int tid;
	context_id container; /* private */
};

/* NULL if there is no memory. */
struct kind *kinds_named(const char *name, bool is_pool);
const struct kind *kinds_first(void);

/* Counts an entry that has just been filled in, and its end. */
void kinds_count_creation(const struct entry *entry);
void kinds_count_destruction(const struct entry *entry, context_id site, int tid);

/* The latest is at age 0. NULL past the oldest that is remembered. */
const struct removal *kinds_removal(size_t age);

/* Whether the heap is known to have handed its memory out again since. */
bool kinds_is_overwritten(const struct removal *removal);

void kinds_restart_in_child(void);
