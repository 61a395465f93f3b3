/* Finds functions that the program defines for a checker to call. */
#pragma once

#include <stddef.h>

/*
 * Sets each address, or NULL. An executable exports such a function only if it was linked against a library that refers
 * to it, so this also reads the symbol table in its file.
 */
void program_symbols_find(const char *const *names, void **addresses, size_t count);
