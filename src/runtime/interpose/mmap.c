/* Notes the memory that the program maps for itself, since it may keep pointers there. An allocator's is left out. */
#include "runtime/heap/heap.h"
#include "runtime/interpose/start.h"
#include "runtime/os/process.h"
#include "runtime/os/section.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/record/mappings.h"

#include <stdarg.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define CALLER() machine_code_address((uintptr_t)__builtin_return_address(0))

/* Each call and its note are one section, so that no scan comes between them. */
#define ENTER() (start_if_needed(), !range_holds(heap.image, CALLER()) && SECTION_ENTER())

static struct range pages_at(const void *start, size_t size)
{
	return (struct range){ (uintptr_t)start, (uintptr_t)start + align_up(size, process.page_size) };
}

/* Reserved memory may be made writable later. Reading a device's may have side effects. */
static bool can_hold_pointers(int protection, int flags, int descriptor)
{
	struct stat file = { 0 };

	if (flags & MAP_ANONYMOUS)
		return true;
	return protection & PROT_WRITE && SYSCALL(SYS_fstat, descriptor, &file) == 0 &&
	       (S_ISREG(file.st_mode) || (S_ISCHR(file.st_mode) && file.st_rdev == 0x105 /* /dev/zero */));
}

static void *map(bool entered, void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
	void *memory = NEXT(mmap)(address, size, protection, flags, descriptor, offset);

	if (!entered)
		return memory;
	if (memory != MAP_FAILED && can_hold_pointers(protection, flags, descriptor))
		range_set_add(&mappings, pages_at(memory, size));
	else if (memory != MAP_FAILED)
		range_set_remove(&mappings, pages_at(memory, size));
	section_leave();
	return memory;
}

/* The note goes first: another thread may be given the addresses at once. */
static int unmap(bool entered, void *address, size_t size)
{
	bool was_noted = entered && (uintptr_t)address % process.page_size == 0 &&
			 range_set_remove(&mappings, pages_at(address, size));
	int result = NEXT(munmap)(address, size);

	if (result != 0 && was_noted)
		range_set_add(&mappings, pages_at(address, size));
	if (entered)
		section_leave();
	return result;
}

static void *remap(bool entered, void *address, size_t old_size, size_t size, int flags, void *target)
{
	bool was_noted = entered && range_set_remove(&mappings, pages_at(address, old_size));
	void *memory = NEXT(mremap)(address, old_size, size, flags, target);

	if (was_noted && (memory == MAP_FAILED || flags & MREMAP_DONTUNMAP))
		range_set_add(&mappings, pages_at(address, old_size));
	if (was_noted && memory != MAP_FAILED)
		range_set_add(&mappings, pages_at(memory, size));
	if (entered)
		section_leave();
	return memory;
}

EXPORT void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	return map(ENTER(), addr, len, prot, flags, fd, offset);
}

EXPORT void *mmap64(void *addr, size_t len, int prot, int flags, int fd, off64_t offset) __attribute__((alias("mmap")));

EXPORT int munmap(void *addr, size_t len)
{
	return unmap(ENTER(), addr, len);
}

EXPORT void *mremap(void *addr, size_t old_len, size_t new_len, int flags, ...)
{
	va_list arguments;

	va_start(arguments, flags);
	void *target = flags & MREMAP_FIXED ? va_arg(arguments, void *) : NULL;

	va_end(arguments);
	return remap(ENTER(), addr, old_len, new_len, flags, target);
}

EXPORT void *sbrk(intptr_t delta)
{
	bool entered = ENTER();
	char *former = NEXT(sbrk)(delta);

	if (entered && (intptr_t)former != -1 && delta > 0)
		range_set_add(&mappings, (struct range){ (uintptr_t)former, (uintptr_t)(former + delta) });
	else if (entered && (intptr_t)former != -1)
		range_set_remove(&mappings, (struct range){ (uintptr_t)(former + delta), (uintptr_t)former });
	if (entered)
		section_leave();
	return former;
}

static NOINLINE long memory_call(uintptr_t caller, long number, const long *with)
{
	start_if_needed();
	bool entered = !range_holds(heap.image, caller) && SECTION_ENTER();

	/* From within a wrapper this may be the way that the next mmap has to the kernel. */
	if (!entered)
		return NEXT(syscall)(number, with[0], with[1], with[2], with[3], with[4], with[5]);
	if (number == SYS_mmap)
		return (long)map(true, (void *)with[0], (size_t)with[1], (int)with[2], (int)with[3], (int)with[4],
				 with[5]);
	if (number == SYS_munmap)
		return unmap(true, (void *)with[0], (size_t)with[1]);
	return (long)remap(true, (void *)with[0], (size_t)with[1], (size_t)with[2], (int)with[3], (void *)with[4]);
}

static NOINLINE long memory_call_with(long number, long a, long b, long c, long d, long e, long f, uintptr_t caller)
{
	return memory_call(caller, number, (const long[]){ a, b, c, d, e, f });
}

/* Any other call must be a jump, since one that switches stacks could not return through a frame of ours. */
EXPORT long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f) __asm__("syscall");
long wrapped_syscall(long number, long a, long b, long c, long d, long e, long f)
{
	if (unlikely(number == SYS_mmap || number == SYS_munmap || number == SYS_mremap))
		return memory_call_with(number, a, b, c, d, e, f, CALLER());
	if (unlikely(number == SYS_exit_group))
		_exit((int)a);
	return NEXT(syscall)(number, a, b, c, d, e, f);
}
