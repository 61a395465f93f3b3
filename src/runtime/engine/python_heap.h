/*
 * Makes each of CPython's objects a block of its own, with the stack that created it. By itself, the interpreter cuts
 * small objects from pools, and keeps freed ones for the next of their type. Call these outside a section.
 */
#pragma once

#include <link.h>
#include <stdbool.h>

/* For the plugin: the numbers are part of src/python/pytest_leaktrace.py. */
enum python_tracking { PYTHON_TRACKED, PYTHON_UNKNOWN_BUILD, PYTHON_HAS_HOOKS };

/* The interpreter is about to start on malloc. */
void python_heap_note_malloc(const struct link_map *interpreter);

/* After that, it may be called at once. It makes the program slower. */
void python_heap_bypass_free_lists(const struct link_map *interpreter);

/* Moves a running interpreter to malloc, for all later objects, and bypasses its free lists. Needs the GIL. */
enum python_tracking python_heap_track(const struct link_map *interpreter);
