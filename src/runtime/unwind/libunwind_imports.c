#include "runtime/unwind/libunwind_imports.h"

#include "runtime/os/arch.h"
#include "runtime/os/local.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/unwind/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <string.h>

enum { MAX_LOCKS = 16, PAGE = 4096, READABLE_PAGES = 4, INVALID = -8 /* UNW_EINVAL */ };

typedef int memory_accessor(void *address_space, uintptr_t address, uintptr_t *value, int is_write, void *cursor);

/* The start of unw_accessors_t. */
struct accessors {
	void *find_proc_info, *put_unwind_info, *get_dyn_info_list_addr;
	memory_accessor *access_memory;
};

static _Thread_local struct {
	uintptr_t section; /* the one in which the runtime is calling libunwind, or 0 */
	struct range stack;
	uintptr_t readable[READABLE_PAGES]; /* pages that were probed during this call */
	uint64_t former_mask;
	bool signals_are_blocked;
	uint8_t held_locks;
} this_thread __attribute__((tls_model("initial-exec")));

/* Every lock that libunwind has taken so far. They are all static. */
static pthread_mutex_t *_Atomic locks[MAX_LOCKS];

static memory_accessor *usual_accessor;

void libunwind_imports_enter(struct range stack, bool blocks_signals)
{
	this_thread.stack = stack;
	memset(this_thread.readable, 0, sizeof this_thread.readable);
	if (blocks_signals)
		this_thread.former_mask = system_set_signal_mask(UINT64_MAX);
	this_thread.signals_are_blocked = blocks_signals;
	this_thread.section = local.section;
}

void libunwind_imports_leave(void)
{
	this_thread.section = 0;
	if (this_thread.signals_are_blocked) {
		this_thread.signals_are_blocked = false;
		system_set_signal_mask(this_thread.former_mask);
	}
}

static bool is_our_call(void)
{
	return this_thread.section && this_thread.section == local.section;
}

static bool can_read(uintptr_t address)
{
	uintptr_t page = align_down(address, PAGE), *known = &this_thread.readable[page / PAGE % READABLE_PAGES];
	uintptr_t sp = (uintptr_t)__builtin_dwarf_cfa();

	if (range_holds(this_thread.stack, sp) && range_holds((struct range){ sp, this_thread.stack.end }, address))
		return true;
	if (!page || (*known != page && !system_can_read(page)))
		return false;
	*known = page;
	return true;
}

/* libunwind's own tests only a word's first byte, and trusts pages that it tested long ago. */
static int access_memory(void *address_space, uintptr_t address, uintptr_t *value, int is_write, void *cursor)
{
	if (is_write || !is_our_call())
		return usual_accessor(address_space, address, value, is_write, cursor);
	if (!can_read(address) || (address % sizeof *value && !can_read(address + sizeof *value - 1)))
		return INVALID;
	__builtin_memcpy(value, (const void *)address, sizeof *value);
	return 0;
}

static long with_errno(long result)
{
	if (result >= 0)
		return result;
	errno = (int)-result;
	return -1;
}

/* libunwind searches for the module that holds an address, and has always kept that address first in `search`. */
static int visit_modules(int (*visit)(struct dl_phdr_info *, size_t, void *), void *search)
{
	if (!is_our_call())
		return dl_iterate_phdr(visit, search);
	const struct module *module = modules_at(*(const any_word *)search);

	if (!module)
		return 0;
	struct dl_phdr_info info = { module->facts.bias, module->path, module->segments,
				     (Elf64_Half)module->segment_count };

	return visit(&info, offsetof(struct dl_phdr_info, dlpi_adds), search);
}

static int mask_signals(int how, const sigset_t *mask, sigset_t *former)
{
	if (this_thread.signals_are_blocked)
		return 0;
	return (int)with_errno(SYSCALL(SYS_rt_sigprocmask, how, mask, former, sizeof(uint64_t)));
}

/* The pipe serves only to test addresses: libunwind reads one byte to empty it, and writes one from the address. */
static int open_no_pipe(int *ends)
{
	ends[0] = ends[1] = -1;
	return 0;
}

static long read_unless_pipe(int descriptor, void *buffer, size_t size)
{
	return size == 1 ? 1 : with_errno(SYSCALL(SYS_read, descriptor, buffer, size));
}

static long call_unless_pipe(long number, long a, long b, long c, long d, long e, long f)
{
	if (number == SYS_write && c == 1)
		return with_errno(system_can_read(align_down((uintptr_t)b, sizeof(uint64_t))) ? 1 : -EFAULT);
	return with_errno(system_make_call(number, a, b, c, d, e, f));
}

static long write_unless_pipe(int descriptor, const void *bytes, size_t size)
{
	return call_unless_pipe(SYS_write, descriptor, (long)bytes, (long)size, 0, 0, 0);
}

/* libc's are cancellation points, and a build that reads .debug_frame calls them under its lock. */
static long open_file(const char *path, int flags)
{
	return with_errno(SYSCALL(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC, 0));
}

static long close_file(int descriptor)
{
	return with_errno(SYSCALL(SYS_close, descriptor));
}

/* For mincore and msync, which come before that test and add nothing to it. */
static int assume_mapped(void)
{
	return 0;
}

/* Its caches are neither roots nor mappings of the program's. */
static long map(void *address, size_t size, int protection, int flags, int descriptor, off_t offset)
{
	return with_errno(SYSCALL(SYS_mmap, address, size, protection, flags, descriptor, offset));
}

static long unmap(void *address, size_t size)
{
	return with_errno(SYSCALL(SYS_munmap, address, size));
}

static int take_lock(pthread_mutex_t *lock)
{
	for (size_t i = 0; i < MAX_LOCKS; i++) {
		pthread_mutex_t *found = LOAD_RELAXED(&locks[i]);

		if ((!found && atomic_compare_exchange_strong(&locks[i], &found, lock)) || found == lock)
			break;
	}
	this_thread.held_locks++;
	return pthread_mutex_lock(lock);
}

static int release_lock(pthread_mutex_t *lock)
{
	int error = pthread_mutex_unlock(lock);

	this_thread.held_locks--;
	return error;
}

bool libunwind_imports_hold_lock(void)
{
	return this_thread.held_locks;
}

bool libunwind_imports_release_locks(void)
{
	bool any = false;

	for (size_t i = 0; i < MAX_LOCKS && locks[i]; i++) {
		any |= IN_LIBC(pthread_mutex_trylock) && IN_LIBC(pthread_mutex_trylock)(locks[i]) != 0;
		pthread_mutex_init(locks[i], NULL);
	}
	return any;
}

bool libunwind_imports_replace(const struct link_map *library, void *address_space)
{
	struct accessors *(*accessors_of)(void *) = symbols_in(library, "_U" MACHINE_NAME "_get_accessors").address;
	const struct redirection list[] = {
		{ "dl_iterate_phdr", visit_modules },
		{ "sigprocmask", mask_signals },
		{ "pipe", open_no_pipe },
		{ "pipe2", open_no_pipe },
		{ "read", read_unless_pipe },
		{ "write", write_unless_pipe },
		{ "syscall", call_unless_pipe },
		{ "open", open_file },
		{ "close", close_file },
		{ "mincore", assume_mapped },
		{ "msync", assume_mapped },
		{ "mmap", map },
		{ "munmap", unmap },
		{ "pthread_mutex_lock", take_lock },
		{ "pthread_mutex_unlock", release_lock },
	};

	/* The first call sets libunwind up, which would open the pipe. */
	if (!accessors_of || !redirect_imports(library, list, COUNT_OF(list)))
		return false;
	struct accessors *accessors = accessors_of(address_space);

	usual_accessor = accessors->access_memory;
	accessors->access_memory = access_memory;
	return true;
}
