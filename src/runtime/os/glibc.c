#include "runtime/os/glibc.h"

#include "runtime/os/arch.h"
#include "runtime/os/loader.h"
#include "runtime/os/seccomp.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/os/thread_layout.h"

#include <gnu/libc-version.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum { MAX_STREAMS = 1 << 22 };
enum { MAX_THREADS = 1 << 22, MAX_MAIN_STACK = 1 << 30, DTV_ENTRY = 16, MAX_DTV_ENTRIES = 1 << 16 };

extern void *libc_stack_end __asm__("__libc_stack_end");

/* Written by glibc_start(), but for the atomic fields. Those publish no other data, so relaxed order is enough. */
static struct thread_layout threads;
static struct {
	size_t tls_size, tls_alignment;
	uintptr_t main_thread;
	ptrdiff_t local_offset;
	int (*clock_gettime)(clockid_t, struct timespec *);
	_Atomic size_t stack_offset;
	const char *is_single_threaded; /* NULL before 2.32 */
	_Atomic bool has_had_threads;
} layout;

static bool is_too_old(void)
{
	const char *version = IN_LIBC(gnu_get_libc_version)();

	return IN_LIBC(strverscmp)(version, "2.28") < 0;
}

const char *glibc_start(void)
{
	void (*get_tls_info)(size_t *, size_t *) = symbols_next("_dl_get_tls_static_info").address;
	const char *lack = thread_layout_read(&threads), *lack_of_loader = loader_start();

	layout.main_thread = glibc_self();
	layout.local_offset = (ptrdiff_t)((uintptr_t)&local - layout.main_thread);
	layout.clock_gettime = symbols_in(symbols_libc(), "clock_gettime").address;
	layout.is_single_threaded = symbols_first("__libc_single_threaded").address;
	if (!symbols_libc_has_threads() && is_too_old())
		return "leaktrace needs glibc 2.28 or newer";
	if (lack || lack_of_loader)
		return lack ? lack : lack_of_loader;
	if (!get_tls_info)
		return "this C library hides its thread-local storage";
	get_tls_info(&layout.tls_size, &layout.tls_alignment);
	return IN_LIBC(pthread_self)() == layout.main_thread ? NULL
							     : "this C library's threads are not as it describes them";
}

const char *glibc_start_late(void)
{
	const char *lack = glibc_start();

	layout.main_thread = 0;
	return lack;
}

/* The runtime starts before libc has set `environ`. The loader's mark points at argc, which argv follows. */
char **glibc_startup_arguments(void)
{
	return (char **)libc_stack_end + 1;
}

uintptr_t glibc_self(void)
{
	return arch_thread_descriptor(threads.descriptor_size);
}

bool glibc_is_main_thread(uintptr_t descriptor)
{
	return descriptor == layout.main_thread;
}

static struct range main_stack(void)
{
	struct rlimit limit = { 8 << 20 };
	uintptr_t top = (uintptr_t)libc_stack_end;

	SYSCALL(SYS_prlimit64, 0, RLIMIT_STACK, NULL, &limit);
	return (struct range){ top - smaller(limit.rlim_cur, MAX_MAIN_STACK), top };
}

/*
 * pthread_getattr_np allocates and takes a lock that its own call of malloc would hold. But the descriptor lies at
 * the top of the stack's block and records the block's address and size side by side, which no other two words mimic.
 */
static bool is_stack_block(uintptr_t descriptor, size_t offset)
{
	const any_word *pair = (const any_word *)(descriptor + offset);
	struct range tls = glibc_tls_of(descriptor);
	uintptr_t end = pair[0] + pair[1];

	return pair[0] && pair[0] < tls.start && pair[1] < descriptor && end >= descriptor + threads.descriptor_size &&
	       end <= tls.end + 2 * layout.tls_alignment + system_page_size;
}

struct range glibc_stack_of(uintptr_t descriptor)
{
	if (glibc_is_main_thread(descriptor))
		return main_stack();
	for (size_t offset = LOAD_RELAXED(&layout.stack_offset); offset + 16 <= threads.descriptor_size; offset += 8) {
		if (is_stack_block(descriptor, offset)) {
			STORE_RELAXED(&layout.stack_offset, offset);
			return (struct range){ *(const any_word *)(descriptor + offset),
					       glibc_tls_of(descriptor).start };
		}
	}
	/* After a late start, the main thread is known only by having no such block. */
	return !layout.main_thread && glibc_tid_of(descriptor) == system_pid() ? main_stack() : (struct range){ 0 };
}

bool glibc_each_thread(void (*visit)(uintptr_t descriptor, void *data), void *data)
{
	const struct link_map *libpthread = symbols_libpthread();

	if (!symbols_libc_has_threads() && !libpthread) {
		visit(glibc_self(), data);
		return true;
	}
	for (size_t i = 0; i < COUNT_OF(threads.lists) && threads.lists[i]; i++) {
		uintptr_t head = threads.lists[i] + (threads.lists_are_in_libpthread ? libpthread->l_addr : 0),
			  link = head;
		/*
		 * Brent's cycle test: a thread that is joined meanwhile leads the walk astray, into the list of cached
		 * stacks.
		 */
		uintptr_t tortoise = head;

		for (size_t steps = 1; (link = *(volatile any_word *)link) != head; steps++) {
			if (link == tortoise || steps > MAX_THREADS)
				return false;
			if (!(steps & (steps - 1)))
				tortoise = link;
			visit(link - threads.list_offset, data);
		}
	}
	return true;
}

/* A debugger knows a zombie thread by the same bit. */
static bool is_exiting(uintptr_t descriptor)
{
	enum { EXITING = 0x10 };

	return *(volatile int *)(descriptor + threads.flags_offset) & EXITING;
}

/* Every thread has a list of robust mutexes, which the kernel forgets as the thread ends. */
static bool is_zombie(int tid)
{
	void *head = NULL;
	size_t size = 0;

	return SYSCALL(SYS_get_robust_list, tid, &head, &size) == 0 && !head;
}

int glibc_tid_of(uintptr_t descriptor)
{
	/* It is libpthread that fills it in. */
	if (!symbols_libc_has_threads() && !symbols_libpthread())
		return system_pid();
	int tid = *(volatile int *)(descriptor + threads.tid_offset);

	/* Since 2.43, the first thread's stays after pthread_exit. */
	if (tid > 0 && is_exiting(descriptor) && descriptor != glibc_self() && tid == system_pid() && is_zombie(tid))
		return 0;
	return tid > 0 ? tid : 0;
}

bool glibc_has_ended(uintptr_t descriptor)
{
	return !glibc_tid_of(descriptor) && is_exiting(descriptor);
}

bool glibc_is_single_threaded(void)
{
	return !LOAD_RELAXED(&layout.has_had_threads) && (!layout.is_single_threaded || *layout.is_single_threaded);
}

void glibc_note_new_thread(void)
{
	if (!layout.is_single_threaded)
		STORE_RELAXED(&layout.has_had_threads, true);
}

void glibc_expect_foreign_threads(void)
{
	char *own = symbols_in(symbols_libc(), "__libc_single_threaded").address;

	STORE_RELAXED(&layout.has_had_threads, true);
	if (own)
		*own = false;
}

/* Before 2.33 there is only the older function, whose figures are 32 bits wide. */
struct heap_figures glibc_heap_figures(void)
{
	static void *_Atomic cache, *_Atomic old_cache;
	struct heap_figures (*wide)(void) = symbols_cached_next(&cache, "mallinfo2");
	struct old_figures {
		uint32_t value[10];
	} (*narrow)(void) = symbols_cached_next(&old_cache, "mallinfo");

	if (wide)
		return wide();
	struct old_figures old = narrow();
	const uint32_t *v = old.value;

	return (struct heap_figures){ v[0], v[1], v[2], v[3], v[4], v[5], v[6], v[7], v[8], v[9] };
}

void glibc_each_stream(void (*visit)(int descriptor, void *data), void *data)
{
	FILE *const *first = symbols_first("_IO_list_all").address;
	size_t count = 0;

	for (const FILE *stream = first ? *first : NULL; stream && count++ < MAX_STREAMS; stream = stream->_chain)
		visit(stream->_fileno, data);
}

struct local *glibc_local_of(uintptr_t descriptor)
{
	return (struct local *)(descriptor + (uintptr_t)layout.local_offset);
}

struct range glibc_tls_of(uintptr_t descriptor)
{
	return arch_static_tls(descriptor, threads.descriptor_size, layout.tls_size);
}

uintptr_t glibc_tls_counterpart(uintptr_t descriptor, uintptr_t address)
{
	return descriptor + (address - layout.main_thread);
}

/* The pointer leads to entry 0; the entry before that holds the number of entries after it. */
struct range glibc_dtv_of(uintptr_t descriptor)
{
	uintptr_t vector = *(const any_word *)arch_dtv_slot(descriptor, threads.descriptor_size);
	size_t count = vector ? smaller(*(const any_word *)(vector - DTV_ENTRY), MAX_DTV_ENTRIES) + 1 : 0;

	return (struct range){ vector, vector + count * DTV_ENTRY };
}

/* The arena is not exported, and its layout varies. But it always ends with its bins, a bit map and these fields. */
enum { BINS_SIZE = 254 * sizeof(void *), BIN_SIZE = 16, BIN_MAP_SIZE = 16, MAX_OTHER_FIELDS = 256 };
struct arena_end {
	uintptr_t next, next_free, attached_threads, system_memory, most_system_memory;
};

/* The arenas are linked into a ring: before the first allocation, the main one to itself. */
static uintptr_t start_of_fresh_arena(uintptr_t end)
{
	const struct arena_end *arena = (const struct arena_end *)end;

	return end - BINS_SIZE - arena->next < MAX_OTHER_FIELDS && !arena->next_free && arena->attached_threads == 1
		       ? arena->next
		       : 0;
}

/* The last bin is never used, and an empty one points twice to a chunk that would lie just before it. */
static bool follows_last_bin(uintptr_t end)
{
	const uintptr_t *bin = (const uintptr_t *)(end - BIN_MAP_SIZE - BIN_SIZE);

	return bin[0] == (uintptr_t)bin - BIN_SIZE && bin[1] == bin[0];
}

/* The next arena, which may be this one, tells how long each is. */
static uintptr_t start_of_used_arena(uintptr_t end)
{
	uintptr_t next = ((const struct arena_end *)end)->next;

	if (!follows_last_bin(end) || !system_can_read(next) || !system_can_read(next + BINS_SIZE + MAX_OTHER_FIELDS))
		return 0;
	for (size_t length = BINS_SIZE + MAX_OTHER_FIELDS; length > BINS_SIZE; length -= sizeof(void *))
		if (follows_last_bin(next + length))
			return end - length;
	return 0;
}

struct range glibc_find_main_arena(bool is_in_use)
{
	const struct link_map *libc = symbols_libc();
	const Elf64_Ehdr *file = (const Elf64_Ehdr *)libc->l_addr;
	const Elf64_Phdr *segments = (const Elf64_Phdr *)(libc->l_addr + file->e_phoff);

	for (const Elf64_Phdr *segment = segments; segment < segments + file->e_phnum; segment++) {
		uintptr_t start = libc->l_addr + segment->p_vaddr, end = align_down(start + segment->p_filesz, 8);

		if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W))
			continue;
		for (uintptr_t at = end - sizeof(struct arena_end); at >= start + BINS_SIZE; at -= sizeof(void *)) {
			uintptr_t arena = is_in_use ? start_of_used_arena(at) : start_of_fresh_arena(at);

			if (arena)
				return (struct range){ arena, at + sizeof(struct arena_end) };
		}
	}
	return (struct range){ 0 };
}

uint64_t glibc_monotonic_time(void)
{
	struct timespec now = { 0 };

	/* In seccomp's strict mode, reading the processor's clock is a fault. */
	if (unlikely(LOAD_RELAXED(&seccomp_has_filters)))
		return system_clock(CLOCK_MONOTONIC);
	layout.clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

uint64_t glibc_coarse_time(void)
{
	struct timespec now = { 0 };

	layout.clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * SECOND + (uint64_t)now.tv_nsec;
}

/* This layout is not described, but has been the same since 2.29 brought these two actions. */
void glibc_spawn_directory(const posix_spawn_file_actions_t *actions, int *directory, const char **folder)
{
	enum { CHANGE_BY_PATH = 3, CHANGE_BY_DESCRIPTOR };
	const struct action {
		int tag;
		union {
			const char *path;
			int descriptor;
			char largest[24];
		};
	} *list = actions ? (const void *)actions->__actions : NULL;

	for (int i = 0; list && i < actions->__used; i++) {
		if (list[i].tag == CHANGE_BY_PATH && system_can_read((uintptr_t)list[i].path))
			*folder = list[i].path;
		if (list[i].tag == CHANGE_BY_DESCRIPTOR) {
			*directory = list[i].descriptor;
			*folder = NULL;
		}
	}
}

/* They only set variables, so it does no harm that the loader runs them again. */
void glibc_initialise_early(int count, char **arguments, char **environment)
{
	const struct link_map *libc = symbols_libc();
	typedef void constructor(int count, char **arguments, char **environment);
	constructor *const *constructors = NULL;
	size_t size = 0;

	if (environ)
		return;
	for (const Elf64_Dyn *entry = libc->l_ld; entry->d_tag != DT_NULL; entry++) {
		if (entry->d_tag == DT_INIT)
			((constructor *)(libc->l_addr + entry->d_un.d_ptr))(count, arguments, environment);
		else if (entry->d_tag == DT_INIT_ARRAY)
			constructors = symbols_dynamic_address(libc, entry);
		else if (entry->d_tag == DT_INIT_ARRAYSZ)
			size = entry->d_un.d_val;
	}
	for (size_t i = 0; constructors && i < size / sizeof *constructors; i++)
		constructors[i](count, arguments, environment);
}
