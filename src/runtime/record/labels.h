/*
 * Records in which scope and after which checkpoint a block was allocated, and whether it is ignored. A block has no
 * room for that, so it gets a clone of its site, and the clone has the label. Call inside a section.
 */
#pragma once

#include "runtime/record/thread.h"

/* Only the thread whose tree has the clone writes it; but any thread counts frees. */
struct label {
	uint64_t checkpoint; /* the latest before its blocks were created; 0 if there was none */
	uint32_t scope;
	bool ignored;
	/* Counted only after a checkpoint. When they are equal, the clone can serve the next one. */
	uint64_t allocations;
	_Atomic uint64_t frees;
};

/* From now on, new blocks get labels. */
void labels_begin(void);
extern INTERNAL _Atomic bool labels_are_in_use;
/* The site that a new block is to have: the one given, or a clone of it. */
context_id labels_apply(struct thread *self, context_id site);
/* Counts the frees among the events that are being drained. */
void labels_count_frees(struct thread *thread, struct range batch);

uint64_t labels_new_checkpoint(void);
/* 0 before the first. */
uint64_t labels_last_checkpoint(void);

/* Counts a free that does not pass through a ring. */
void labels_note_free(context_id site);

/* False if blocks have gone without the label that they should have. */
bool labels_are_complete(void);

/* Never NULL: a plain site's label is all zeros. */
const struct label *labels_of(context_id site);

/* The clone for the ignored blocks of a site, or UNTRACKED_SITE if there is no room. */
context_id labels_ignored(struct thread *self, context_id site);

/* Whether any block was ever ignored. Needs the world stopped. */
bool labels_any_are_ignored(void);

void labels_restart_in_child(void);
