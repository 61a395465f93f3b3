/*
 * The calling thread's Python stack, read straight from CPython's memory. Only a thread itself changes its frames, so
 * this needs no GIL. Call inside a section.
 */
#pragma once

#include "runtime/unwind/frames.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/python/layout.h"

/* Deeper Python stacks keep their innermost frames. Up to the second depth, only the frames that changed are read. */
enum { PYTHON_FRAME_LIMIT = 256, PYTHON_PATH_LIMIT = 1024, PYTHON_PLACES = 256 };

struct python_step {
	uintptr_t frame;
	uintptr_t position; /* in its code */
	uintptr_t code;     /* 0 if it has none, and is no frame of the stack */
	uint64_t digest;    /* tells this place in the code from any other */
	uint32_t context;   /* for the caller's use, kept for as long as this step and all outside it stay */
	bool is_activation; /* the outermost that one call of the evaluation loop runs */
	bool is_in_doubt; /* for the caller to set: this step's code, or an outer one's, could be replaced unnoticed */
};

/* A thread's last Python stack. All zeros is an empty one. */
struct python_path {
	uint32_t depth;                 /* steps[0] is the outermost */
	uint32_t shared;                /* how many steps stayed from the stack before */
	uint16_t places[PYTHON_PLACES]; /* by the address of a frame: where it may be among the steps */
	struct python_step steps[PYTHON_PATH_LIMIT];
	uintptr_t fresh[PYTHON_PATH_LIMIT];
};

/* The interpreter's module while there is one that can be read, or NULL. */
extern INTERNAL const struct module *_Atomic python_module;

/* The layout of the interpreter in a loaded file, or NULL if it is not known. This and the next need no section. */
const struct python_layout *python_layout_in(const struct link_map *object);
/* An executable that embeds Python may hold the one live copy of a variable of the library's. */
void *python_variable(const struct link_map *object, const char *name);

/* Looks at a module that has just been recorded. Returns whether it is such an interpreter. */
bool python_notice(const struct module *module);

/* Brings the path up to date. */
void python_read_path(struct python_path *path);

/* Stores an address in the C frame of each call of the evaluation loop, innermost first, and returns their number. */
size_t python_read_anchors(uintptr_t *anchors, size_t limit);

frame_id python_frame_id(const struct python_step *step);
