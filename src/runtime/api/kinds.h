/* What objects and pool blocks share: the totals of each named kind, and a memory of the last to go. Hold the lock. */
#pragma once

#include "runtime/api/annotations.h"
#include "runtime/api/ledger.h"

/* All pools of one name are one kind. */
struct kind {
	struct trace_kind facts;
	const struct name *name;
	struct kind *next;
};

struct departure {
	struct entry entry; /* as it was; its links mean nothing */
	context_id site;    /* of the call that ended it */
	int tid;
	context_id container; /* private */
};

/* NULL if there is no memory. */
struct kind *kinds_named(const char *name, bool is_pool);
const struct kind *kinds_first(void);

/* Counts and logs an entry that has just been filled in. */
void kinds_arrive(struct thread *self, const struct entry *entry);

/* Counts and logs its end, and removes it from the ledger. */
void kinds_depart(struct thread *self, struct entry *entry, context_id site);

/* The latest is at age 0. NULL past the oldest that is remembered. */
const struct departure *kinds_departure(size_t age);

/* Whether the heap is known to have handed its memory out again since. */
bool kinds_is_overwritten(const struct departure *departure);

void kinds_restart_in_child(void);
