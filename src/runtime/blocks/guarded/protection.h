/*
 * Makes pages inaccessible and accessible again. With the kernel's guard regions (Linux 6.13) that is a mark in the
 * page table. Otherwise it is mprotect, and each open range costs two of the process's limited number of mappings.
 */
#pragma once

#include "runtime/os/compiler.h"

void protection_start(void);

/* How many ranges may be open at once, leaving the program a quarter of its mappings. */
uint64_t protection_open_limit(void);

/*
 * Maps memory of which the first `open` bytes are accessible, or returns NULL. A failure does not make the verdict
 * "unchecked".
 */
void *protection_map(size_t size, size_t open);

/* An opened range holds zeros. */
bool protection_open(struct range pages);
void protection_close(struct range pages);
