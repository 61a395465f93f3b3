#include "runtime/interpose/mmap.h"

#include "runtime/base/lifecycle.h"
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/blocks/allocator.h"
#include "runtime/blocks/blocks.h"
#include "runtime/engine/explaining.h"
#include "runtime/engine/injection.h"
#include "runtime/engine/tracking.h"
#include "runtime/interpose/lookups.h"
#include "runtime/interpose/wrappers.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/resources/mappings.h"

#include <errno.h>
#include <stdarg.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <unistd.h>

#define CALLER() machine_code_address((uintptr_t)__builtin_return_address(0))

/* Each call and the update of the records are one section, so that no scan comes between them. */
#define ENTER() (lifecycle_start_if_needed(), !allocator_library_at(CALLER()) && SECTION_ENTER())

#define AS_FIELD(name) __typeof__(name) *(name);

static struct {
	MAPPING_WRAPPERS(AS_FIELD)
} next;

static struct range pages_at(const void *start, size_t size)
{
	return (struct range){ (uintptr_t)start, (uintptr_t)start + align_up(size, system_page_size) };
}

static bool is_tracked(bool entered)
{
	return unlikely(tracking_kinds & FINDING_MAPPINGS) && entered;
}

static void *map(bool entered, void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
	bool replaces = is_tracked(entered) && flags & MAP_FIXED && SYSCALL(SYS_msync, address, 1, MS_ASYNC) == 0;
	void *memory = next.mmap(address, size, protection, flags, descriptor, offset);

	if (flags & MAP_FIXED && memory != MAP_FAILED)
		blocks_note_altered_pages((uintptr_t)memory);
	if (entered && memory != MAP_FAILED)
		mappings_add(pages_at(memory, size), protection, flags, descriptor);
	if (is_tracked(entered) && memory != MAP_FAILED)
		tracking_map(FUNCTION_MMAP, pages_at(memory, size), replaces);
	if (entered)
		section_leave();
	return memory;
}

/* The records are updated first: another thread may be given the addresses at once. */
static int unmap(bool entered, void *address, size_t size)
{
	if (unlikely(explain_is_on) && entered && (uintptr_t)address % system_page_size == 0)
		explaining_unmap(FUNCTION_MUNMAP, pages_at(address, size));
	struct range_set *set =
		entered && (uintptr_t)address % system_page_size == 0 ? mappings_remove(pages_at(address, size)) : NULL;
	uint64_t serial = is_tracked(entered) ? mapping_origins_serial() : 0;
	int result = next.munmap(address, size);

	if (is_tracked(entered) && result == 0)
		tracking_unmap(pages_at(address, size), serial);
	if (result != 0 && set)
		mappings_put(set, pages_at(address, size));
	if (entered)
		section_leave();
	return result;
}

static void *remap(bool entered, void *address, size_t old_size, size_t size, int flags, void *target)
{
	if (unlikely(explain_is_on) && entered && size)
		explaining_unmap(FUNCTION_MREMAP,
				 (struct range){ pages_at(address, size).end, pages_at(address, old_size).end });
	struct range_set *set = entered ? mappings_remove(pages_at(address, old_size)) : NULL;
	struct mapping_part part =
		is_tracked(entered) ? mapping_origins_at((uintptr_t)address) : (struct mapping_part){ 0 };
	uint64_t serial = is_tracked(entered) ? mapping_origins_serial() : 0;
	void *memory = next.mremap(address, old_size, size, flags, target);

	if (is_tracked(entered) && memory != MAP_FAILED)
		tracking_remap(part, pages_at(address, flags & MREMAP_DONTUNMAP ? 0 : old_size), pages_at(memory, size),
			       serial);
	if (set && (memory == MAP_FAILED || flags & MREMAP_DONTUNMAP))
		mappings_put(set, pages_at(address, old_size));
	if (entered && memory != MAP_FAILED)
		mappings_put(set, pages_at(memory, size));
	if (entered)
		section_leave();
	return memory;
}

EXPORT void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
	if (unlikely(LOAD_RELAXED(&injection_sees_other_calls)) && !allocator_library_at(CALLER()) &&
	    injection_fails_call(FUNCTION_MMAP, ENOMEM)) {
		errno = ENOMEM;
		return MAP_FAILED;
	}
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

static int after_protecting(bool entered, int result, struct range range, int protection)
{
	if (result == 0)
		blocks_note_altered_pages(range.start);
	if (entered && result == 0 && protection & PROT_WRITE)
		mappings_make_writable(range);
	if (entered)
		section_leave();
	return result;
}

EXPORT int mprotect(void *addr, size_t len, int prot)
{
	bool entered = ENTER();

	return after_protecting(entered, next.mprotect(addr, len, prot), pages_at(addr, len), prot);
}

EXPORT int pkey_mprotect(void *addr, size_t len, int prot, int pkey)
{
	bool entered = ENTER();

	return after_protecting(entered, next.pkey_mprotect(addr, len, prot, pkey), pages_at(addr, len), prot);
}

EXPORT void *sbrk(intptr_t delta)
{
	bool entered = ENTER();
	char *former = next.sbrk(delta);

	if (entered && (intptr_t)former != -1)
		mappings_move_break((uintptr_t)former, (uintptr_t)(former + delta));
	if (entered)
		section_leave();
	return former;
}

EXPORT int brk(void *addr)
{
	bool entered = ENTER();
	uintptr_t former = (uintptr_t)SYSCALL(SYS_brk, 0);
	int result = next.brk(addr);

	if (entered) {
		mappings_move_break(former, (uintptr_t)SYSCALL(SYS_brk, 0));
		section_leave();
	}
	return result;
}

EXPORT void *shmat(int shmid, const void *shmaddr, int shmflg)
{
	bool entered = ENTER();
	void *memory = next.shmat(shmid, shmaddr, shmflg);
	struct shmid_ds segment = { 0 };

	if (entered && (intptr_t)memory != -1 && SYSCALL(SYS_shmctl, shmid, IPC_STAT, &segment) == 0) {
		mappings_attach_segment((uintptr_t)memory, segment.shm_segsz);
		if (is_tracked(entered))
			tracking_map(FUNCTION_SHMAT, pages_at(memory, segment.shm_segsz), false);
	}
	if (entered)
		section_leave();
	return memory;
}

EXPORT int shmdt(const void *shmaddr)
{
	if (!ENTER())
		return next.shmdt(shmaddr);
	lock_acquire();
	int result = next.shmdt(shmaddr);
	struct range range = result == 0 ? mappings_detach_segment((uintptr_t)shmaddr) : (struct range){ 0 };

	if (is_tracked(true))
		tracking_unmap(range, UINT64_MAX);
	lock_release();
	section_leave();
	return result;
}

long mmap_system_call(uintptr_t caller, long number, const long *with)
{
	lifecycle_start_if_needed();
	bool entered = !allocator_library_at(caller) && SECTION_ENTER();

	/* From within a wrapper this may be the way that the next mmap has to the kernel. */
	if (!entered)
		return NEXT(syscall)(number, with[0], with[1], with[2], with[3], with[4], with[5]);
	if (number == SYS_mmap)
		return (long)map(true, (void *)with[0], (size_t)with[1], (int)with[2], (int)with[3], (int)with[4],
				 with[5]);
	if (number == SYS_mprotect)
		return after_protecting(true, next.mprotect((void *)with[0], (size_t)with[1], (int)with[2]),
					pages_at((void *)with[0], (size_t)with[1]), (int)with[2]);
	if (number == SYS_munmap)
		return unmap(true, (void *)with[0], (size_t)with[1]);
	return (long)remap(true, (void *)with[0], (size_t)with[1], (size_t)with[2], (int)with[3], (void *)with[4]);
}

#define AS_REDIRECTION(name) { #name, name },
static const struct redirection wrappers[] = { MAPPING_WRAPPERS(AS_REDIRECTION){ "mmap64", mmap } };

static bool redirect_mapping_functions(void)
{
	return redirect_lookups(symbols_libc(), wrappers, COUNT_OF(wrappers));
}

/* An RTLD_DEEPBIND library looks in libc first. A preload that comes later would find the wrappers there, and loop. */
void mmap_start(void)
{
#define FIND_NEXT(name) next.name = symbols_next(#name).address;
	MAPPING_WRAPPERS(FIND_NEXT)
	if (process.is_attached)
		return;
	for (size_t i = 0; i < COUNT_OF(wrappers); i++)
		if (symbols_next(wrappers[i].name).object != symbols_libc())
			return;
	lookups_redirect_when_needed(redirect_mapping_functions);
}
