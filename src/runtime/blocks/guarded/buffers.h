/* The buffers of the program's own that guards_protect() has put a guard after. */
#pragma once

#include "runtime/blocks/block.h"

/* The one whose guard holds an address. Call inside a section. */
bool buffers_find(uintptr_t address, struct block_history *buffer);
