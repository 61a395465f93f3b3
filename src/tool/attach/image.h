/* The program that a process runs: its memory, its modules and their symbols. Reading it stops nothing. */
#pragma once

#include "tool/attach/task.h"

#include <elfutils/libdwfl.h>

struct image {
	int id;     /* of a thread that lives */
	int memory; /* /proc/ID/mem, which is of no use after an exec */
	GArray *mappings;
	Dwfl *dwfl;
	GPtrArray *modules;                     /* in the loader's order */
	Dwfl_Module *loader, *libc, *allocator; /* the last may be libc */
	Dwfl_Module *runtime;                   /* NULL unless an earlier attach has loaded it */
	uint64_t runtime_handle;                /* as dlopen gave it */
	uint64_t loader_locks;                  /* the first is the one that dlopen and dlclose hold */
	bool has_own_files;                     /* its modules can only be reached through /proc/ID/root */
};

enum image_state {
	IMAGE_READY,
	IMAGE_CHANGING,  /* it is starting, ending or loading a library: look again */
	IMAGE_FORBIDDEN, /* this user may not read it */
	IMAGE_UNSUITABLE,
};

/* Call image_close() whatever the result. For the last state it sets `reason`, a clause about the process. */
enum image_state image_open(struct image *image, int id, const char **reason);
void image_close(struct image *image);

bool image_read(const struct image *image, uint64_t address, void *data, size_t size);
/* It can write to code too. */
bool image_write(const struct image *image, uint64_t address, const void *data, size_t size);

/* What a module defines under a name: its address, or for thread-local data its offset. 0 if there is none. */
uint64_t image_symbol(Dwfl_Module *module, const char *name);

/* Whether the loader's list has a runtime by now. Hold its lock. */
bool image_has_new_runtime(const struct image *image);

/* Whether no thread holds any of the loader's locks. It is false after an exec. */
bool image_loader_is_idle(const struct image *image);

/* Executable memory that the program does not use, past the end of some module's code; or 0. */
uint64_t image_spare_code(const struct image *image, size_t size);
