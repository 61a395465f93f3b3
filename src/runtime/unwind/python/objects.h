/* Recognises CPython's objects among the heap's blocks, for the scan. Needs the world stopped and faults caught. */
#pragma once

#include "runtime/blocks/block.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/python/layout.h"

/* Written by the thread that has the GIL; what follows the flags, before `are_tracked`. */
struct python_objects {
	bool are_tracked; /* each is a block of its own; otherwise the scan knows nothing of Python */
	bool has_users_extension;
	bool has_ended_alone; /* no other thread had a state when the interpreter began to shut down */
	const struct python_layout *layout;
	struct range interpreter;
	uintptr_t type_type, string_type, code_type;
};

extern INTERNAL struct python_objects python_objects;

struct python_object {
	uintptr_t address; /* past the block's start if the object has a header; 0 if there is no object */
	uintptr_t type;
	uint32_t references;
	bool is_immortal;
	bool is_collected; /* it is in one of the cycle collector's lists */
};

struct python_object python_object_in(const struct block *block);

/*
 * Normalises a pointer into a block: to the block's address if it refers to an object, and to 0 if it is only one of
 * the collector's links. Any other stays as it is.
 */
uintptr_t python_objects_resolve(const struct block *block, uintptr_t pointer);

/* Also true if it has been unloaded. */
bool python_objects_has_shut_down(void);

/* The module may be NULL. */
bool python_objects_is_interpreter(const struct module *module);

/* Whether any word is the address of an object of exactly this type. */
bool python_objects_is(uintptr_t word, uintptr_t type);
