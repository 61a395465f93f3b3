/* What the debug information says about the layout of types. */
#pragma once

#include <elfutils/libdw.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/* The type that an entry has or returns, without typedefs and qualifiers. False for void. */
bool types_of(Dwarf_Die *entry, Dwarf_Die *type);

/* 0 if it is not known. */
uint64_t types_size(Dwarf_Die *type);

/* Pointers include references. */
bool types_is_pointer(Dwarf_Die *type);
bool types_is_structure(Dwarf_Die *type);

/*
 * Appends the way to the pointer that lies at `offset`, such as ".items[2].name", and nothing if the type is one
 * itself. It leaves out the members that are private to the language's library. In a union it may end with several
 * choices: ".as.(link.title or text)". False if no pointer lies there.
 */
bool types_append_path(Dwarf_Die *type, uint64_t offset, GString *path);

/* The same, and gives the pointer's type; or that of the union, if several of its members could be the pointer. */
bool types_find_pointer(Dwarf_Die *type, uint64_t offset, GString *path, Dwarf_Die *pointer);
