/*
 * Keeps a live profile up to date. Events wait in a ring until it is full, which in a quiet process may take hours. So
 * each is drained as it happens, for as long as they are few enough for that to cost nothing.
 */
#pragma once

#include "common/live_format.h"

void live_pace_start(const struct heap_totals *shared);
