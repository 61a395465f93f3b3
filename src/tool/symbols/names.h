/* Turns linker symbols into readable function names. */
#pragma once

#include "tool/symbols/symbols.h"

bool names_is_mangled(const char *symbol);

/* Sets a frame's function, name and linkage, and its language if the mangling tells it. */
void names_describe(struct symbols *symbols, const char *symbol, struct frame *frame);

/*
 * A frame's `name` reduced to what every compiler agrees on: no template arguments, ABI tags, anonymous namespaces
 * or numbering of lambdas. The caller frees it.
 */
char *names_portable(const char *name);
