/* The program's own buffers that guards_protect() has given a guard page. */
#pragma once

#include "runtime/blocks/block.h"

/* Finds the buffer whose guard holds an address. Call inside a section. */
bool buffers_find(uintptr_t address, struct block_history *buffer);
