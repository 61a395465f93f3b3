/*
 * As it shuts down, CPython drops whatever daemon threads and extensions' globals still refer to. So the objects that
 * have really leaked are found just before, by a scan that only adds them to scan/seen_leaks.h.
 */
#pragma once

#include <link.h>

/* Registers that scan with Python's atexit. Needs the GIL; call it outside a section. */
void python_exit_register(const struct link_map *interpreter);
