/* Guarded buffers. */
#include "cases.h"

#include <sys/mman.h>
#include <unistd.h>

CASE(guarding)
{
	volatile char *buffer = leaktrace_guarded_alloc(64, 0);

	buffer[64] = 1;
}

CASE(protecting)
{
	size_t page = (size_t)getpagesize();
	char *memory =
		mmap(NULL, page + leaktrace_guard_size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (leaktrace_guard_protect(memory, page) || leaktrace_guard_unprotect(memory, page))
		return;
	*(volatile char *)(memory + page) = 1;
	leaktrace_guard_protect(memory, page);
	*(volatile char *)(memory + page + 5) = 1;
}
