/*
 * Says of a block in which scope and after which checkpoint it was born, and whether it is ignored. A block has no room
 * for that, so it gets a twin of its site, and the twin has the label. Call inside a section.
 */
#pragma once

#include "runtime/api/annotations.h"

/* Only the thread whose tree has the twin writes it; but any thread counts deaths. */
struct label {
	uint64_t checkpoint; /* the latest before its blocks were born; 0 if there was none */
	uint32_t scope;
	bool ignored;
	/* Counted only after a checkpoint. When they are equal, the twin can serve the next one. */
	uint64_t births;
	_Atomic uint64_t deaths;
};

/* From now on, new blocks get labels. */
void labels_begin(void);

uint64_t labels_new_checkpoint(void);

/* For the end of a block that no ring tells of. */
void labels_note_death(context_id site);

/* False if blocks have gone without the label that they should have. */
bool labels_are_complete(void);

/* Never NULL: a plain site's label is all zeros. */
const struct label *labels_of(context_id site);

/* The twin for the ignored blocks of a site, or UNTRACKED_SITE if there is no room. */
context_id labels_ignored(struct thread *self, context_id site);

void labels_restart_in_child(void);
