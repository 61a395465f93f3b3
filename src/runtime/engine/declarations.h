/* What the program declares through the API, from the call to the registry and the event log. Call inside a section. */
#pragma once

#include "runtime/record/thread.h"
#include "runtime/resources/registry.h"

/* The start and the end of an object or a pool's block; the end removes it. Hold the lock. */
void declarations_begin(struct thread *self, const struct entry *entry);
void declarations_end(struct thread *self, struct entry *entry, context_id site);

/* `function` is FUNCTION_OBJECT_CREATED or FUNCTION_OBJECT_DESTROYED. `object` has its address, type and size. */
void declarations_object(struct thread *self, enum heap_function function, const char *kind, struct entry object,
			 struct caller caller);

/* The block of a pool, or else of the heap, that holds the address is never reported. */
void declarations_ignore(struct thread *self, uintptr_t address);
