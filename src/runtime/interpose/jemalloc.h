/*
 * The wrappers of jemalloc's own functions: mallocx and the like. They are not exported, because programs find out
 * whether they have jemalloc by a weak reference to one of them. Where it is loaded, its symbols are redirected here
 * instead.
 */
#pragma once

void jemalloc_start(void);
