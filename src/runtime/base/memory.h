/*
 * The runtime's own memory, straight from the kernel and always zeroed. On failure these return NULL and mark the
 * process as unchecked, so callers need only carry on without harm.
 */
#pragma once

#include <stddef.h>

/* Aligned to a cache line; to a page if it is one or more. */
void *memory_map(size_t size);
void *memory_remap(void *memory, size_t old_size, size_t size);
void memory_unmap(void *memory, size_t size);
/* Turns whole pages back into zeros. */
void memory_discard(void *memory, size_t size);

/* From now on each mapping is marked, so that the command can tell it from the program's. Call it at the start. */
void memory_mark_mappings(void);

/* Small allocations that are never freed, aligned to a cache line. Takes the lock. */
void *memory_keep(size_t size);
char *memory_keep_string(const char *string);

/* A growing array; all zeros is an empty one. Items move when it grows. */
struct vector {
	void *items;
	size_t count;
	size_t capacity; /* in bytes */
};

/* Returns the new last item, or NULL. */
void *vector_push(struct vector *vector, size_t item_size);
void vector_free(struct vector *vector);

#define VECTOR_PUSH(vector, type) ((type *)vector_push(vector, sizeof(type)))
#define VECTOR_EACH(type, item, vector)                  \
	for (__typeof__(type) *(item) = (vector)->items; \
	     (item) != (__typeof__(item))(vector)->items + (vector)->count; (item)++)
