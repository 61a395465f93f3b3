#include "runtime/base/memory.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

enum { CACHE_LINE = 64, FIRST_SLAB = 64 << 10, SLAB = 1 << 20, FIRST_VECTOR = 512 };
enum { STATIC_POOL_SIZE = 64 << 10, LARGEST_IN_STATIC_POOL = 2 << 10 };

/* A small process never needs more than the first slab, which costs no system call. */
static char first_slab[FIRST_SLAB] BULKY;
static char *slab = first_slab; /* this and the next are guarded by the lock */
static size_t slab_left = sizeof first_slab;

/* The first small mappings are cut from this, and never reused: each would cost a system call and a page. */
static char static_pool[STATIC_POOL_SIZE] BULKY;
static _Atomic size_t static_pool_used; /* relaxed: it only hands out distinct pieces */

static bool is_marked;

void memory_mark_mappings(void)
{
	is_marked = true;
}

static bool is_in_static_pool(const void *memory)
{
	return (uintptr_t)memory - (uintptr_t)static_pool < sizeof static_pool;
}

static void *cut_from_static_pool(size_t size)
{
	size = align_up(size, CACHE_LINE);
	size_t start = atomic_fetch_add_explicit(&static_pool_used, size, memory_order_relaxed);

	return start + size < sizeof static_pool ? static_pool + start : NULL;
}

static void *mapped(long result)
{
	if (result < 0 && result > -4096) {
		process_give_up(result == -EPERM
					? "its seccomp filter forbids mmap, which leaktrace needs for its records"
					: "leaktrace ran out of memory for its own records; raise the memory or "
					  "address-space limit");
		return NULL;
	}
	return (void *)result;
}

void *memory_map(size_t size)
{
	void *memory = size <= LARGEST_IN_STATIC_POOL ? cut_from_static_pool(size) : NULL;

	if (memory)
		return memory;
	memory = mapped(SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
				MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
	/* Large mappings are touched sparsely; where huge pages are the default, each touch would cost 2 MB. */
	if (memory && size >= (2 << 20))
		SYSCALL(SYS_madvise, memory, size, MADV_NOHUGEPAGE);
	/* This advice hardly affects anonymous memory, but shows in /proc. */
	if (memory && is_marked)
		SYSCALL(SYS_madvise, memory, size, MADV_RANDOM);
	return memory;
}

void *memory_remap(void *memory, size_t old_size, size_t size)
{
	long result = memory && !is_in_static_pool(memory) ? SYSCALL(SYS_mremap, memory, old_size, size, MREMAP_MAYMOVE)
							   : -EPERM;

	if (result != -EPERM)
		return mapped(result);
	void *moved = memory_map(size);

	if (moved && memory) {
		memcpy(moved, memory, smaller(old_size, size));
		memory_unmap(memory, old_size);
	}
	return moved;
}

void memory_unmap(void *memory, size_t size)
{
	if (memory && !is_in_static_pool(memory))
		SYSCALL(SYS_munmap, memory, size);
}

void memory_discard(void *memory, size_t size)
{
	/* The kernel refuses this for locked memory. */
	if (SYSCALL(SYS_madvise, memory, size, MADV_DONTNEED) != 0)
		memset(memory, 0, size);
}

void *memory_keep(size_t size)
{
	char *piece = NULL;

	size = align_up(size, CACHE_LINE);
	if (size > SLAB / 4)
		return memory_map(size);
	lock_acquire();
	if (size > slab_left) {
		slab = memory_map(SLAB);
		slab_left = slab ? SLAB : 0;
	}
	if (slab) {
		piece = slab;
		slab += size;
		slab_left -= size;
	}
	lock_release();
	return piece;
}

char *memory_keep_string(const char *string)
{
	size_t size = strlen(string) + 1;
	char *copy = memory_keep(size);

	return copy ? memcpy(copy, string, size) : NULL;
}

void *vector_push(struct vector *vector, size_t item_size)
{
	if ((vector->count + 1) * item_size > vector->capacity) {
		size_t capacity = vector->capacity ? 2 * vector->capacity : larger(FIRST_VECTOR, item_size);

		/*
		 * Past the static pool, pages cost nothing until they are touched, but each step costs a system call.
		 */
		capacity = capacity > LARGEST_IN_STATIC_POOL ? larger(capacity, STATIC_POOL_SIZE) : capacity;
		void *items = memory_remap(vector->items, vector->capacity, capacity);

		if (!items)
			return NULL;
		vector->items = items;
		vector->capacity = capacity;
	}
	return (char *)vector->items + vector->count++ * item_size;
}

void vector_free(struct vector *vector)
{
	memory_unmap(vector->items, vector->capacity);
	*vector = (struct vector){ 0 };
}
