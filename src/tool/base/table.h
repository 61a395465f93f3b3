/* Small helpers for hash tables whose keys are structs. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

static inline uint64_t table_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ (hash >> 32);
}

/* Up to four pointers or numbers that together identify something. */
struct key {
	uintptr_t parts[4];
};

#define KEY4(a, b, c, d, ...) ((struct key){ { (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d) } })
#define KEY(...) KEY4(__VA_ARGS__, 0, 0, 0, 0)

/* A table from `struct key` to values; `free_value` may be NULL. */
GHashTable *table_new(GDestroyNotify free_value);
void *table_find(GHashTable *table, struct key key);

/* Returns `value`. */
void *table_put(GHashTable *table, struct key key, void *value);

/* Orders larger numbers first. */
static inline int table_descending(uint64_t left, uint64_t right)
{
	return (left < right) - (left > right);
}

static inline int table_descending_signed(int64_t left, int64_t right)
{
	return (left < right) - (left > right);
}
