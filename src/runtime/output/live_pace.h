/*
 * Keeps a live profile up to date. Events wait in a ring until it is full, which in a quiet process may take hours. So
 * each is drained as it happens, for as long as they are few enough for that to cost nothing.
 */
#pragma once

#include "common/live_format.h"
#include "runtime/os/compiler.h"

void live_pace_start(const struct heap_totals *shared);

/* While this is not NULL, call the function after each batch that is drained. Set while there is one thread. */
extern INTERNAL const struct heap_totals *live_pace_totals;
void live_pace_note_drain(void);
