/* Follows pointers from block to block, and gives each block its kind. Needs the world stopped and faults caught. */
#pragma once

#include "common/sanitizer_options.h"
#include "runtime/blocks/index.h"
#include "runtime/scan/pool_blocks.h"
#include "runtime/scan/python_names.h"
#include "runtime/scan/queue.h"

/* What a pointer means depends on the phase. They run in this order. */
enum phase {
	PHASE_REACHABLE, /* from the roots, by start pointers; interior ones are saved for later */
	PHASE_POSSIBLE,  /* from those, by any pointer */
	PHASE_LEADERS,   /* among the lost, to find those that no other lost block points to */
	PHASE_INDIRECT,  /* from these, to count the blocks that each one holds */
};

/* A word that may point to a block. It is queued behind a few others while the block's record is prefetched. */
struct candidate {
	uintptr_t word, place;
	retention_id holder;
};

enum { WAITING_CANDIDATES = 32 };

/* All zeros, with `retention` set and the index built, is ready. */
struct marker {
	struct block_index index;
	struct pool_blocks pools;
	struct retention *retention;
	struct queue queue;
	struct vector interior_only; /* blocks that only interior pointers have reached so far */
	struct vector dead;          /* see dead_memory.h; complete before the first root */
	struct vector lost;          /* of struct block, while the leaders of cycles are chosen */
	struct map loader_sites;
	struct python_names python_names;
	struct candidate candidates[WAITING_CANDIDATES]; /* a ring; empty between the calls below */
	uint32_t candidates_found, candidates_followed;
	enum phase phase;
	retention_id scanned;  /* of the block that is being scanned; 0 for a root */
	retention_id holder;   /* the same, for the pointer that is being followed */
	uintptr_t place, word; /* where that pointer lies, and its value */
	const uint8_t *leader; /* its mark: a pool block may share its address with a heap block */
	bool has_cycle;        /* a pointer has led back to a leader */
	bool is_in_global;     /* then each word is a root of its own */
	uintptr_t root_bias;   /* of the global's module */
};

/* The roots that LeakSanitizer's options leave out, as a set of enum sanitizer_root. */
extern INTERNAL unsigned marker_unused_roots;

/* Before any root: makes the blocks that are listed in `pools` count like the heap's. */
void marker_admit_pool_blocks(struct marker *marker);

/* Visits the heap's blocks and the pools', with the marker as the data. */
void marker_each_block(struct marker *marker, enum block_selection selection,
		       void (*visit)(struct block *block, void *marker));

/* Marks what a root's memory points to. Unreadable and untouched pages are skipped. */
void marker_add_root(struct marker *marker, struct trace_root root, struct range memory);

/* The same for saved registers, which count even where they lie in dead memory. */
void marker_add_registers(struct marker *marker, struct trace_root root, struct range memory);
/* The same with every page, up to the end of the file that is mapped there. Returns how many bytes that was. */
size_t marker_add_every_page(struct marker *marker, struct trace_root root, struct range memory);
/* Keeps the block that holds `address`, if any, as if the root pointed to its start. */
void marker_keep(struct marker *marker, struct trace_root root, uintptr_t address);
/* Whether a block is known to be reachable so far; and counting one as such, without what it points to. */
bool marker_has_counted(const struct block *block);
void marker_keep_alone(struct marker *marker, const struct block *block);

/* Follows the pointers from the roots so far to their ends. */
void marker_mark_reachable(struct marker *marker);
/* Whether every block that this process allocated and tracks is known to be reachable. Runs marker_mark_reachable(). */
bool marker_has_reached_all(struct marker *marker);
/* After all roots: follows the interior pointers. */
void marker_mark_possible(struct marker *marker);

void marker_free(struct marker *marker);
