/*
 * Shared mappings can hold pointers where the search of the roots has not looked: in pages that are not resident, and
 * in rings that are shared with the kernel, which libraries such as liburing map by inline system calls.
 */
#pragma once

#include "runtime/scan/marker.h"

/* The live profile, or empty. It lists the addresses of mappings, and keeps none of them. */
extern INTERNAL struct range shared_memory_of_runtime;

/* It may read from disk, so call it only if some block has yet to be reached. */
void shared_memory_mark(struct marker *marker);
