/* Finds what holds an address, while other threads run. */
#pragma once

#include "runtime/record/thread.h"
#include "runtime/resources/registry.h"

struct place {
	enum entry_type type; /* ENTRY_UNUSED for a block of the heap */
	uintptr_t start;
	size_t size;
	const char *kind;
	context_id created;
	bool is_gone;
	context_id ended; /* 0 if unknown */
};

enum { MAX_PLACES = 3 };

/* An object, a pool block and a heap block, as far as there are any, innermost first. `self` may be NULL. */
size_t places_find(struct thread *self, uintptr_t address, struct place places[MAX_PLACES]);

/* Live ones only. The second needs the lock. */
bool places_heap_block(uintptr_t address, struct block *block);
struct entry *places_pool_block(uintptr_t address);
