/* Finds what the program defines but need not export. */
#pragma once

#include "runtime/os/compiler.h"

/*
 * Sets each address, or NULL. An executable exports such a function only if it was linked against a library that refers
 * to it, so this also reads the symbol table in its file.
 */
void program_symbols_find(const char *const *names, void **addresses, size_t count);

/* The same for one symbol of this STT_ type and at least this size. All zeros if there is none. */
struct range program_symbols_extent(const char *name, unsigned type, size_t least_size);
