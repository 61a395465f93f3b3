/* What the rest of the runtime may know of the allocator underneath: whichever comes after it in the loader's order. */
#pragma once

#include "common/trace_format.h"
#include "runtime/os/compiler.h"

#include <link.h>

/* An allocator other than glibc's: the one that serves malloc, or one that the program calls by its own names. */
struct allocator_library {
	const struct link_map *object;
	struct range image;
	bool is_only_allocator; /* none of its data is the program's, as it may be if it is linked into a library */
	bool holds_its_blocks;  /* only memory that is not scanned points to the blocks that it allocates for itself */
	struct range tls;       /* in the main thread; empty unless it is only an allocator */
};

/* Finds the allocator without calling it: jemalloc must not start before libc has an environment to configure it. */
void allocator_start(void);

/* The library that serves malloc. */
const struct link_map *allocator_object(void);
/* glibc's allocator state, which lies among libc's other data. */
struct range allocator_state_in_libc(void);

/* Sorted by the address of their TLS. An entry whose `object` is NULL ends the array. */
const struct allocator_library *allocator_libraries(void);
/* NULL unless the object, or the one that holds the address, is among those. */
const struct allocator_library *allocator_library_of(const struct link_map *object);
const struct allocator_library *allocator_library_at(uintptr_t address);
/* Whether any object has functions of tcmalloc or mimalloc. */
bool allocator_is_defined_in(const struct link_map *object);

/* Whether it is unknown, and so may be a layer that calls the next malloc. */
bool allocator_may_forward(void);
/* Whether every block goes in and out through the runtime, so that a free can be proved wrong. */
bool allocator_is_fully_seen(void);
/* For a fully seen allocator: whether it could have returned an address. `is_in_mapping`: the program mapped it. */
bool allocator_could_return(uintptr_t address, bool is_in_mapping);

/* Records that some of its entry points are not interposed. */
void allocator_note_bypass(void);
/* The program has asked for a usable size, and may keep pointers past the size that it requested. */
void allocator_note_slack_is_used(void);
/* The program has told glibc whether to fill blocks with a pattern. */
void allocator_note_fill(bool fills);
