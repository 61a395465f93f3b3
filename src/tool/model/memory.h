/* The resident set of the processes that were looked at while they ran, and what holds its parts. */
#pragma once

#include "tool/model/annotations.h"
#include "tool/model/usage.h"

enum row_kind {
	ROW_HEAP,
	ROW_MAPPING,
	ROW_THREAD,
	ROW_DESCRIPTOR,
	ROW_PIN, /* blocks that keep free memory from being returned */
	ROW_KINDS,
};

/* "heap", "mapping", "thread", "descriptor" */
extern const char *const row_kind_names[ROW_KINDS];
/* As in JSON. */
extern const char *const memory_part_names[MEMORY_PARTS];

/* What one stack has of one kind. The stack is empty if it is not known. */
struct memory_row {
	/* It comes first, so that an array of these is one of usages. */
	struct usage
		usage; /* `amount` is live for the heap, pinned for pins, and else resident; `blocks` is the number */
	enum row_kind kind;
	int64_t size;    /* mapped, or of the pinning blocks */
	const char *key; /* from memory_rows() */
};

struct memory {
	bool is_known;                   /* some trace has the figures */
	struct trace_memory figures;     /* added up, with the limit that leaves the least room */
	bool has_pins;                   /* some trace was searched for them */
	struct trace_pin_size pin_size;  /* of the process in which it pins the most */
	const struct module *pin_module; /* the one that that names, or NULL */
	GArray *rows;                    /* private */
};

struct memory *memory_new(void);
void memory_free(struct memory *memory);
void memory_merge(struct memory *memory, const struct annotation_source *source);

uint64_t memory_resident(const struct trace_memory *figures);

/* Whether so much is free in the allocator that it is worth asking why. */
bool memory_has_much_free(const struct trace_memory *figures);

/* The name of the global in `pin_size`, or NULL. */
const char *memory_pin_global(const struct model *model);

/* A struct memory_row for each stack, largest first; of the pins, only those that matter. The array owns them. */
GPtrArray *memory_rows_of_kind(const struct model *model, enum row_kind kind);

/*
 * The same for all kinds but pins, with stacks that differ only in their callers' lines taken together under the
 * largest. Equal keys are the same pointer for the model's life. `keys` is a table of the caller's that remembers them.
 */
GPtrArray *memory_rows(const struct model *model, GHashTable *keys);
