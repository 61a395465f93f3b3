/*
 * Looks symbols up in the loaded objects' own tables. Unlike dlsym it takes no lock, allocates nothing, leaves dlerror
 * alone, and does not take an executable's PLT stub for a definition.
 */
#pragma once

#include "runtime/os/compiler.h"

#include <link.h>

struct definition {
	void *address; /* NULL if there is none */
	size_t size;
	const struct link_map *object;
};

/* Notes the objects that were loaded at start-up. Those are never unloaded, so searching them needs no lock. */
void symbols_start(void);

/*
 * The same in a running process, where the runtime was loaded last. Only the objects up to libc and the loader count,
 * and all of them as coming after the runtime.
 */
void symbols_start_late(void);

/* If set, it gives the address that a symbol is to have for the runtime, or NULL for the one in its table. */
extern INTERNAL void *(*symbols_override)(const Elf64_Sym *symbol);

const struct link_map *symbols_self(void);
const struct link_map *symbols_libc(void);

/* Before glibc 2.34, threads and the calls that they can be cancelled in are libpthread's, which may come later. */
bool symbols_libc_has_threads(void);
/* NULL unless it is such a one, and loaded. */
const struct link_map *symbols_libpthread(void);
/* Call while it initialises itself. Returns whether it was not there at start-up. */
bool symbols_note_libpthread(void);
/* These two take libc and such a libpthread together. */
bool symbols_is_libc(const struct link_map *object);
struct definition symbols_in_libc(const char *name);

/* The default version of a symbol in one object. */
struct definition symbols_in(const struct link_map *object, const char *name);

/* Among the start-up objects: the definition that the program binds to, and the next one after the runtime's. */
struct definition symbols_first(const char *name);
struct definition symbols_next(const char *name);

/* The first object before the runtime to define a name, if only in an old version, as libc_malloc_debug does. */
const struct link_map *symbols_preempting_object(const char *name);

/* The first definition after an object: among the start-up objects, or, under the loader's lock, among all. */
struct definition symbols_after(const struct link_map *object, const char *name);
struct definition symbols_after_loaded(const struct link_map *object, const char *name);

/* The entry in an object's table, and what an entry of its dynamic section points to. */
Elf64_Sym *symbols_entry(const struct link_map *object, const char *name);
void *symbols_dynamic_address(const struct link_map *object, const Elf64_Dyn *entry);

/*
 * Another version of a symbol of the object's that has the same definition, or NULL. Programs that were built for an
 * older glibc ask for such versions.
 */
Elf64_Sym *symbols_older_version(const struct link_map *object, const char *name, Elf64_Addr value);

/* Visits the words in which the loader puts the address of a symbol for an object. */
void symbols_each_reference(const struct link_map *object,
			    void (*visit)(const struct link_map *object, const char *name, uintptr_t slot, void *data),
			    void *data);

/* Whether the object has such a word for this name. */
bool symbols_imports(const struct link_map *object, const char *name);

/* The loader's own _r_debug. */
const struct r_debug *symbols_loader_state(void);

/* The definition that a wrapper hides, looked up on first use; NULL if this glibc lacks it. */
#define NEXT(function)                                                                                           \
	({                                                                                                       \
		static void *_Atomic next_cached;                                                                \
		void *known = LOAD_RELAXED(&next_cached);                                                        \
		(__typeof__(&(function)))(likely(known) ? known : symbols_cached_next(&next_cached, #function)); \
	})

/* The same for libc's own definition, whatever the program has put in its place. */
#define IN_LIBC(function)                                                           \
	({                                                                          \
		static void *_Atomic cached;                                        \
		if (unlikely(!LOAD_RELAXED(&cached)))                               \
			STORE_RELAXED(&cached, symbols_in_libc(#function).address); \
		(__typeof__(&(function)))LOAD_RELAXED(&cached);                     \
	})
void *symbols_cached_next(void *_Atomic *cache, const char *name);
