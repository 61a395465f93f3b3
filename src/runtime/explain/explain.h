/*
 * The runtime's part of `leaktrace explain`: it numbers the blocks, and records the history of those that the plan
 * names. See common/explain_format.h. Call these inside a section and on the side stack, where a copy of a block's
 * address cannot hide its leak. Those that return a bool say whether to call stepping_start() after the section.
 */
#pragma once

#include "runtime/explain/watches.h"
#include "runtime/scan/retention.h"

extern INTERNAL bool explain_is_on;

/* Returns whether there are blocks to follow. */
bool explain_start(void);
void explain_restart_in_child(void);

/* One call of a function of the heap's, from before the real work to after it. */
struct explained_call {
	struct moment moment;
	struct block released;   /* its address is 0 if there is none */
	uint64_t serial;         /* the released block's */
	struct subject *subject; /* the same, if it is one */
	struct vector holders;   /* of struct holder: its words that point to subjects */
};

/* `released` may be 0. It puts the real return address into `caller`. */
void explain_before_call(struct explained_call *call, struct thread *self, enum heap_function function,
			 struct caller *caller, uintptr_t released);
/* `size` is what was asked for, and `block` the result. */
bool explain_after_call(struct explained_call *call, const void *block, size_t size);

/* Before the program unmaps memory. */
void explain_unmap(struct thread *self, enum heap_function function, struct caller caller, struct range range);

/* For os/probes.h and stepping.h. Without `self` the first only lets the call return. */
bool explain_return(struct thread *self, struct registers *registers);
void explain_unwinding(void);
void explain_store(struct thread *self, const struct registers *registers);

/* With the world stopped: during the check, and then while the trace is being written. */
void explain_note_lost(const struct block *block);
void explain_write(void);
