#include "runtime/blocks/builtin/runs.h"

#include "runtime/base/assertions.h"
#include "runtime/blocks/builtin/classes.h"
#include "runtime/blocks/builtin/page_map.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <time.h>

enum { LISTS = 192, TRIES_IN_LIST = 8, MOST_REFUSALS = 64, DESCRIPTORS_SIZE = 64 << 10 };
enum { SMALLEST_MAPPING = 1 << 20, LARGEST_MAPPING = 32 << 20, HUGE_PAGE = 2 << 20, HUGE_PAGES_FROM = 8 << 20 };
enum { SLOW_HUGE_PAGE = MILLISECOND };
enum { WORTH_UNMAPPING = 4 << 20, NEVER_KEPT = 32 << 20, LEAST_KEPT = 8 << 20, MOST_LEARNT = 64 << 20 };

struct free_run {
	struct range pages;
	size_t dirty; /* bytes */
	enum arena arena;
	struct free_run *next, **link;
};

struct run_figures runs_figures;
_Atomic size_t runs_peak;
struct range_set runs_mapped;
_Atomic bool runs_are_forbidden;

/* All guarded by the lock. */
static struct arena_lists {
	size_t mapped;
	uint64_t filled[LISTS / 64];   /* a bit for each list that may not be empty */
	struct free_run *lists[LISTS]; /* by the rank of their number of pages, rounded down */
} arenas[ARENAS];
static struct free_run *unused_descriptors;
/* What was given back as surplus, and how much of that the program turned out to need again. */
static size_t given_back, learnt;
/* How often in a row the kernel has refused to drop pages. With mlockall it always does. */
static unsigned refusals;
/* Then the program's own mappings may need the room. */
static bool has_address_limit;
static bool huge_pages_are_slow;

static size_t length_of(struct range range)
{
	return range.end - range.start;
}

static unsigned list_for(size_t size)
{
	return (unsigned)smaller(rank_of(size / PAGE + 1) - 1, LISTS - 1);
}

static struct free_run *new_descriptor(void)
{
	static struct free_run first[64];
	static struct free_run *fresh = first, *end = first + COUNT_OF(first);
	struct free_run *run = unused_descriptors;

	if (run) {
		unused_descriptors = run->next;
		return run;
	}
	if (fresh == end && (run = page_map_new_memory(DESCRIPTORS_SIZE))) {
		fresh = run;
		end = run + DESCRIPTORS_SIZE / sizeof *run;
	}
	return fresh == end ? NULL : fresh++;
}

static void note_mapped(enum arena arena, struct range pages)
{
	range_set_add(&runs_mapped, pages);
	arenas[arena].mapped += length_of(pages);
	runs_figures.mapped += length_of(pages);
}

static void note_unmapped(enum arena arena, struct range pages)
{
	page_map_set_dirty(pages, false);
	range_set_remove(&runs_mapped, pages);
	arenas[arena].mapped -= length_of(pages);
	runs_figures.mapped -= length_of(pages);
}

static struct range whole_pages_in(struct range range)
{
	uintptr_t start = smaller(align_up(range.start, system_page_size), range.end);

	return (struct range){ start, larger(start, align_down(range.end, system_page_size)) };
}

/* There is no memory for a descriptor at the limit of the address space. Unmapping the pages makes room for some. */
static void drop(enum arena arena, struct range pages)
{
	struct range whole = whole_pages_in(pages);

	if (length_of(whole) && SYSCALL(SYS_munmap, whole.start, length_of(whole)) == 0)
		note_unmapped(arena, whole);
}

static void list(enum arena arena, struct range pages, size_t dirty)
{
	struct free_run *run = pages.start < pages.end ? new_descriptor() : NULL;

	if (!run)
		return drop(arena, pages);
	unsigned index = list_for(length_of(pages));
	struct free_run **first = &arenas[arena].lists[index];

	*run = (struct free_run){ pages, dirty, arena, *first, first };
	if (run->next)
		run->next->link = &run->next;
	*first = *page_map_run(pages.start) = *page_map_run(pages.end - PAGE) = run;
	arenas[arena].filled[index / 64] |= 1UL << index % 64;
	runs_figures.dirty += dirty;
}

static struct free_run unlist(struct free_run *run)
{
	struct free_run former = *run;

	if ((*run->link = run->next))
		run->next->link = run->link;
	*page_map_run(run->pages.start) = *page_map_run(run->pages.end - PAGE) = NULL;
	runs_figures.dirty -= run->dirty;
	run->next = unused_descriptors;
	unused_descriptors = run;
	return former;
}

/* The free run that starts or ends with this page, or NULL. */
static struct free_run *run_at(enum arena arena, uintptr_t page)
{
	struct free_run **place = page_map_run(page);

	return place && *place && (*place)->arena == arena ? *place : NULL;
}

static void join(enum arena arena, struct range pages, size_t dirty)
{
	struct free_run *before = run_at(arena, pages.start - PAGE), *after = run_at(arena, pages.end);

	if (before) {
		pages.start = before->pages.start;
		dirty += unlist(before).dirty;
	}
	if (after) {
		pages.end = after->pages.end;
		dirty += unlist(after).dirty;
	}
	list(arena, pages, dirty);
}

static void clear_if_dirty(struct range pages)
{
	if (page_map_dirty_bytes(pages))
		memset((void *)pages.start, 0, length_of(pages));
}

/* Where the kernel's pages are larger, a run may share its first and last with others. Those parts are only zeroed. */
static void purge(struct free_run *run, size_t unmapped_from)
{
	struct range pages = run->pages, whole = whole_pages_in(pages);
	bool unmaps = length_of(whole) >= unmapped_from && SYSCALL(SYS_munmap, whole.start, length_of(whole)) == 0;

	if (!unmaps && !run->dirty)
		return;
	/* The kernel refuses this for locked memory, and a program may have freed a block without unlocking it. */
	if (!unmaps) {
		refusals = SYSCALL(SYS_madvise, whole.start, length_of(whole), MADV_DONTNEED) == 0 ? 0 : refusals + 1;
		if (refusals && !(unmaps = SYSCALL(SYS_munmap, whole.start, length_of(whole)) == 0))
			return;
	}
	clear_if_dirty((struct range){ pages.start, whole.start });
	clear_if_dirty((struct range){ whole.end, pages.end });
	page_map_set_dirty(pages, false);
	runs_figures.dirty -= run->dirty;
	run->dirty = 0;
	if (unmaps) {
		enum arena arena = unlist(run).arena;

		note_unmapped(arena, whole);
		list(arena, (struct range){ pages.start, whole.start }, 0);
		list(arena, (struct range){ whole.end, pages.end }, 0);
	}
}

/* The longest runs go first: they take the fewest system calls, and are the last to be used again. */
static void purge_down_to(size_t dirty)
{
	for (unsigned index = LISTS; index--;)
		for (enum arena arena = 0; arena < ARENAS; arena++)
			for (struct free_run *run = arenas[arena].lists[index], *next; run; run = next) {
				if (runs_figures.dirty <= dirty || refusals >= MOST_REFUSALS)
					return;
				next = run->next;
				if (run->dirty)
					purge(run, has_address_limit ? SMALLEST_MAPPING : WORTH_UNMAPPING);
			}
}

static void unmap_free_runs(size_t from_size)
{
	for (unsigned index = list_for(from_size); index < LISTS; index++)
		for (enum arena arena = 0; arena < ARENAS; arena++)
			for (struct free_run *run = arenas[arena].lists[index], *next; run; run = next) {
				next = run->next;
				purge(run, from_size);
			}
}

void runs_unmap_free(void)
{
	unmap_free_runs(system_page_size);
}

bool runs_trim(void)
{
	size_t dirty = runs_figures.dirty;

	purge_down_to(0);
	given_back = learnt = 0;
	return runs_figures.dirty < dirty;
}

/*
 * How much free memory may stay resident while an arena takes fresh pages, and so add to the heap's peak. Large blocks
 * of many sizes leave gaps that will be used again; slabs fit into any.
 */
static size_t dirty_limit(enum arena arena, size_t in_use)
{
	size_t gaps = arena == ARENA_SPARSE ? arenas[arena].mapped / 4 : 0;

	return larger(LOAD_RELAXED(&runs_peak), in_use) - in_use + gaps + (1 << 20);
}

static void note_taken(enum arena arena, size_t size, size_t fresh)
{
	size_t again = smaller(fresh, given_back);

	runs_figures.in_use += size;
	STORE_RELAXED(&runs_peak, larger(LOAD_RELAXED(&runs_peak), runs_figures.in_use));
	given_back -= again;
	learnt = has_address_limit ? 0 : smaller(learnt + again, MOST_LEARNT);
	if (fresh && runs_figures.dirty > dirty_limit(arena, runs_figures.in_use))
		purge_down_to(dirty_limit(arena, runs_figures.in_use) - (1 << 19));
}

static uintptr_t carve(struct free_run *listed, uintptr_t start, size_t size)
{
	struct free_run run = unlist(listed);
	struct range before = { run.pages.start, start }, pages = { start, start + size };
	size_t dirty_before = run.dirty ? page_map_dirty_bytes(before) : 0;
	size_t dirty = run.dirty ? page_map_dirty_bytes(pages) : 0;

	list(run.arena, before, dirty_before);
	list(run.arena, (struct range){ pages.end, run.pages.end }, run.dirty - dirty_before - dirty);
	note_taken(run.arena, size, size - dirty);
	return start;
}

/* Nearly the best fit. */
static struct free_run *find(enum arena arena, size_t size)
{
	struct arena_lists *own = &arenas[arena];
	unsigned index = list_for(size), tries = 0;

	for (struct free_run *run = own->lists[index]; run && tries++ < TRIES_IN_LIST; run = run->next)
		if (length_of(run->pages) >= size)
			return run;
	for (index++; index < LISTS;) {
		uint64_t above = own->filled[index / 64] >> index % 64;

		index = above ? index + (unsigned)__builtin_ctzl(above) : (unsigned)align_up(index + 1, 64);
		if (above && own->lists[index])
			return own->lists[index];
		if (above)
			own->filled[index / 64] &= ~(1UL << index % 64);
	}
	return NULL;
}

/* Pages that are resident already cost neither arena anything. */
static struct free_run *find_dirty(enum arena first, size_t size)
{
	for (enum arena i = 0; i < ARENAS; i++) {
		struct free_run *run = runs_figures.dirty >= size ? find((first + i) % ARENAS, size) : NULL;

		if (run && run->dirty >= size / 2)
			return run;
	}
	return NULL;
}

bool runs_have_dirty(size_t size)
{
	return find_dirty(ARENA_SPARSE, size);
}

/* Like glibc's, the mappings count against the kernel's limit on committed memory, so the same requests fail. */
static long map(uintptr_t address, size_t size, int flags)
{
	long result =
		SYSCALL(SYS_mmap, address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	if (result < 0 && result != -ENOMEM && result != -EAGAIN && !flags)
		runs_are_forbidden = true;
	return result;
}

static void unmap(struct range pages)
{
	if (pages.start < pages.end)
		SYSCALL(SYS_munmap, pages.start, length_of(pages));
}

/*
 * A huge page can cost many times its small ones: the kernel may have to compact memory for it, and a virtual machine
 * may have given its free ones back to the host. So the first of each mapping is timed, and a slow one is the last.
 */
static void try_huge_pages(struct range pages)
{
	SYSCALL(SYS_madvise, pages.start, length_of(pages), MADV_HUGEPAGE);
	uint64_t start = system_clock(CLOCK_MONOTONIC);

	*(volatile char *)pages.start = 0;
	huge_pages_are_slow = system_clock(CLOCK_MONOTONIC) - start > SLOW_HUGE_PAGE;
	if (huge_pages_are_slow)
		SYSCALL(SYS_madvise, pages.start, length_of(pages), MADV_NOHUGEPAGE);
}

static bool add_mapping(enum arena arena, size_t size, bool is_huge)
{
	size_t alignment = is_huge ? HUGE_PAGE : system_page_size, padding = alignment - system_page_size;
	long start = map(0, (size = align_up(size, alignment)) + padding, 0);

	if (start < 0)
		return false;
	struct range pages = { align_up((uintptr_t)start, alignment), align_up((uintptr_t)start, alignment) + size };

	unmap((struct range){ (uintptr_t)start, pages.start });
	unmap((struct range){ pages.end, (uintptr_t)start + size + padding });
	if (!page_map_cover(pages)) {
		unmap(pages);
		return false;
	}
	if (is_huge && !huge_pages_are_slow)
		try_huge_pages(pages);
	note_mapped(arena, pages);
	join(arena, pages, 0);
	return true;
}

/* Near a limit on the address space, it asks for no more than it needs, and then gives up its free pages for that. */
static bool grow(enum arena arena, size_t size)
{
	size_t mapped = arenas[arena].mapped, step = smaller(larger(mapped / 4, SMALLEST_MAPPING), LARGEST_MAPPING);
	struct rlimit space = { RLIM_INFINITY };

	if (mapped >= LEAST_KEPT && SYSCALL(SYS_prlimit64, 0, RLIMIT_AS, NULL, &space) == 0)
		has_address_limit = space.rlim_cur != RLIM_INFINITY;
	if (add_mapping(arena, larger(size, step), arena == ARENA_DENSE && mapped >= HUGE_PAGES_FROM) ||
	    add_mapping(arena, size, false))
		return true;
	if (runs_figures.mapped - runs_figures.in_use < size / 1024)
		return false;
	unmap_free_runs(system_page_size);
	return add_mapping(arena, size, false);
}

uintptr_t runs_take(enum arena *arena, size_t size, size_t alignment)
{
	ASSERT_LOCKED();
	size_t room = size + alignment - PAGE;
	struct free_run *run = find_dirty(*arena, room);

	if (!run && !(run = find(*arena, room)) && grow(*arena, room))
		run = find(*arena, room);
	if (!run)
		return 0;
	*arena = run->arena;
	return carve(run, align_up(run->pages.start, alignment), size);
}

bool runs_extend(enum arena arena, struct range run, size_t size)
{
	struct free_run *after = run_at(arena, run.end);
	size_t more = size - length_of(run);

	return after && length_of(after->pages) >= more && carve(after, run.end, more);
}

/* A block that grows once tends to grow again, so it gets free pages behind it. */
uintptr_t runs_remap(struct range run, size_t size)
{
	size_t room = align_up(size + size / 8, system_page_size);
	long start = -ENOMEM;

	if (!page_map_reserve(room))
		return 0;
	if ((start = SYSCALL(SYS_mremap, run.start, length_of(run), room, MREMAP_MAYMOVE)) == -ENOMEM) {
		unmap_free_runs(system_page_size);
		start = SYSCALL(SYS_mremap, run.start, length_of(run), room = size, MREMAP_MAYMOVE);
	}
	if (start < 0)
		return 0;
	struct range pages = { (uintptr_t)start, (uintptr_t)start + room };

	note_unmapped(ARENA_SPARSE, run);
	page_map_cover(pages);
	note_mapped(ARENA_SPARSE, pages);
	join(ARENA_SPARSE, (struct range){ pages.start + size, pages.end }, 0);
	note_taken(ARENA_SPARSE, size - length_of(run), size - length_of(run));
	return pages.start;
}

bool runs_take_again(struct range pages)
{
	long start = map(pages.start, length_of(pages), MAP_FIXED_NOREPLACE);

	if ((uintptr_t)start != pages.start) {
		/* Before Linux 4.17, the address is only a hint. */
		if (start >= 0)
			SYSCALL(SYS_munmap, start, length_of(pages));
		return false;
	}
	note_mapped(ARENA_SPARSE, pages);
	note_taken(ARENA_SPARSE, length_of(pages), 0);
	return true;
}

bool runs_give(enum arena arena, struct range pages)
{
	ASSERT_LOCKED();
	size_t size = length_of(pages);

	if (!size)
		return false;
	runs_figures.in_use -= size;
	if (size >= NEVER_KEPT && SYSCALL(SYS_munmap, pages.start, size) == 0) {
		note_unmapped(arena, pages);
		return true;
	}
	page_map_set_dirty(pages, true);
	join(arena, pages, size);

	size_t kept = LEAST_KEPT + runs_figures.in_use / 2 + learnt, dirty = runs_figures.dirty;

	if (dirty <= kept)
		return false;
	purge_down_to(kept - LEAST_KEPT / 2);
	given_back += dirty - runs_figures.dirty;
	return runs_figures.dirty < dirty;
}
