/* What the program wants kept alive: root regions, ignored blocks, and the memory of its pools. */
#pragma once

#include "runtime/scan/marker.h"

void exemptions_mark(struct marker *marker);

/*
 * As in Valgrind, a heap block is no leak while a client request has declared blocks in it. Call it after
 * marker_mark_reachable().
 */
void exemptions_keep_containers(struct marker *marker);
