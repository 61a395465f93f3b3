/* Address ranges, which may overlap, each with a value. Add them all, sort once, then look up. */
#pragma once

#include <glib.h>
#include <stdint.h>

GArray *ranges_new(void);
void ranges_add(GArray *ranges, uint64_t start, uint64_t end, void *value);
void ranges_sort(GArray *ranges);

/* The value of the range with the highest start that covers `address`, or NULL. Of equals, the last added wins. */
void *ranges_find(const GArray *ranges, uint64_t address);
