/* Notes the memory that the program maps for itself, since it may keep pointers there. An allocator's is left out. */
#pragma once

#include <stdint.h>

/* Call before anything can reach the wrappers. */
void mmap_start(void);

/* syscall() for SYS_mmap, SYS_mprotect, SYS_munmap and SYS_mremap, with its six arguments. */
long mmap_system_call(uintptr_t caller, long number, const long *with);
