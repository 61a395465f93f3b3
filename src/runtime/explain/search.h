/*
 * Finds the words outside the stacks that point to subjects. Other threads go on meanwhile: the lock keeps them from
 * freeing a block, and faults are caught.
 */
#pragma once

#include "runtime/explain/subjects.h"

/* A word that points to a subject. */
struct holder {
	struct subject *subject;
	uintptr_t address, value;
	uintptr_t start; /* of the block that it lies in, or 0 */
	bool may_vanish; /* its memory may be unmapped without the runtime's knowledge */
	struct trace_holder facts;
};

typedef void holder_visitor(const struct holder *holder, void *data);

/* In blocks, globals, the program's mappings and the threads' own storage. */
void search_everywhere(holder_visitor *visit, void *data);
void search_block(const struct block *block, holder_visitor *visit, void *data);
/* Memory that the program has mapped. */
void search_mapping(struct range range, holder_visitor *visit, void *data);
