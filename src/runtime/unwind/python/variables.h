/* Reads which Python variable a word of memory is. Needs the world stopped and faults caught. */
#pragma once

#include "common/text.h"
#include "runtime/blocks/block.h"

struct python_variable {
	enum { PYTHON_GLOBAL, PYTHON_LOCAL, PYTHON_ATTRIBUTE } kind;
	uintptr_t name;  /* a str; 0 if the word is no variable */
	uintptr_t scope; /* the str that names the module or the function */
};

/*
 * The variable at `place`, which lies in `holder`, or in no block if that is NULL, and points to `target`. An instance
 * keeps its attributes' values apart from their keys: if `target` has such values, `*target_keys` is set, and is to be
 * passed as `holder_keys` when it is the holder.
 */
struct python_variable python_variable_at(const struct block *holder, uintptr_t holder_keys, uintptr_t place,
					  const struct block *target, uintptr_t *target_keys);

/* Adds "module.name", "function().name" or ".name". It may fault. */
void python_variable_spell(const struct python_variable *variable, struct text *text);
