/*
 * The calling thread's Python stack, read straight from CPython's memory. Only a thread itself changes its frames, so
 * this needs no GIL. Call inside a section.
 */
#pragma once

#include "runtime/unwind/frames.h"
#include "runtime/unwind/modules.h"

/* Deeper Python stacks keep their innermost frames. */
enum { PYTHON_FRAME_LIMIT = 256 };

struct python_frame {
	uintptr_t code, position;
	uint64_t digest;  /* tells this place in the code from any other */
	uintptr_t anchor; /* an address in the C frame of the evaluation loop that runs it */
};

/* The interpreter's module while there is one that can be read, or NULL. */
extern INTERNAL const struct module *_Atomic python_module;

/* Looks at a module that has just been recorded. Returns whether it is such an interpreter. */
bool python_notice(const struct module *module);

/* Tells one stack from another; 0 if there are no frames. */
uint64_t python_stack_digest(void);

/* Stores the frames, innermost first, and returns their number. */
size_t python_read_stack(struct python_frame *frames);

frame_id python_frame_id(const struct python_frame *frame);
