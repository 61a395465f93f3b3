/*
 * The wrappers of tcmalloc's and mimalloc's own functions. Like jemalloc's, they are not exported: where such a library
 * is loaded at the start, its symbols are redirected here.
 */
#pragma once

void libraries_start(void);
