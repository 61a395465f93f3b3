#include "runtime/blocks/builtin/page_map.h"

#include "runtime/base/assertions.h"
#include "runtime/os/system.h"

#include <sys/mman.h>

enum { LEAF_SPAN = 1 << MAP_LEAF_SHIFT, REGION = 1 << REGION_SHIFT, WORD_SPAN = 64 * PAGE };

map_branch *_Atomic page_map_trunk[MAP_FANOUT] BULKY;
map_branch page_map_shortcuts BULKY;

/* Memory for a leaf, and for a branch in case it is the first of one. */
struct node {
	map_branch branch;
	struct map_leaf leaf;
	struct node *next_spare;
};

/* Guarded by the lock. */
static struct node *spares;
static size_t spare_count;

void *page_map_new_memory(size_t size)
{
	long address = SYSCALL(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
			       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	return address < 0 ? NULL : (void *)address;
}

bool page_map_reserve(size_t size)
{
	ASSERT_LOCKED();
	for (; spare_count < size / LEAF_SPAN + 2; spare_count++) {
		struct node *node = page_map_new_memory(sizeof *node);

		if (!node)
			return false;
		node->next_spare = spares;
		spares = node;
	}
	return true;
}

static bool add_leaf(uintptr_t address)
{
	map_branch *_Atomic *branch = &page_map_trunk[(address >> MAP_LEAF_SHIFT) / MAP_FANOUT % MAP_FANOUT];
	struct node *node = spares ? spares : page_map_new_memory(sizeof *node);

	if (!node)
		return false;
	if (spares) {
		spares = node->next_spare;
		spare_count--;
	}
	if (!LOAD_RELAXED(branch))
		STORE_RELEASE(branch, &node->branch);
	STORE_RELEASE(&(*LOAD_RELAXED(branch))[(address >> MAP_LEAF_SHIFT) % MAP_FANOUT], &node->leaf);
	STORE_RELEASE(&page_map_shortcuts[(address >> MAP_LEAF_SHIFT) % MAP_FANOUT], &node->leaf);
	return true;
}

bool page_map_cover(struct range pages)
{
	ASSERT_LOCKED();
	for (uintptr_t at = align_down(pages.start, LEAF_SPAN); at < pages.end; at += LEAF_SPAN)
		if (!page_map_leaf(at) && !add_leaf(at))
			return false;
	return true;
}

void page_map_enter(struct range pages, uintptr_t starts_end, struct slab *slab)
{
	uintptr_t at = pages.start;

	for (; at < pages.end && (at < starts_end || at % REGION); at += PAGE)
		STORE_RELEASE(&page_map_leaf(at)->slabs[page_map_index(at)], slab);
	for (; at < pages.end; at += REGION)
		STORE_RELEASE(&page_map_leaf(at)->regions[(at >> REGION_SHIFT) % LEAF_REGIONS], slab);
}

struct free_run **page_map_run(uintptr_t address)
{
	struct map_leaf *leaf = page_map_leaf(address);

	return leaf ? &leaf->runs[page_map_index(address)] : NULL;
}

static _Atomic uint64_t *dirty_word(uintptr_t address)
{
	return &page_map_leaf(address)->dirty[page_map_index(address) / 64];
}

/* The bits, in the word of `at`, of the pages from there to `end`. */
static uint64_t bits_from(uintptr_t at, uintptr_t end)
{
	size_t first = at % WORD_SPAN / PAGE, count = smaller((end - at) / PAGE, 64 - first);

	return UINT64_MAX >> (64 - count) << first;
}

static uintptr_t next_word(uintptr_t at)
{
	return align_down(at, WORD_SPAN) + WORD_SPAN;
}

size_t page_map_dirty_bytes(struct range pages)
{
	size_t count = 0;

	for (uintptr_t at = pages.start; at < pages.end; at = next_word(at))
		count += count_bits(LOAD_RELAXED(dirty_word(at)) & bits_from(at, pages.end));
	return count * PAGE;
}

void page_map_set_dirty(struct range pages, bool is_dirty)
{
	ASSERT_LOCKED();
	for (uintptr_t at = pages.start; at < pages.end; at = next_word(at)) {
		uint64_t word = LOAD_RELAXED(dirty_word(at)), bits = bits_from(at, pages.end);

		if (is_dirty || word & bits)
			STORE_RELAXED(dirty_word(at), is_dirty ? word | bits : word & ~bits);
	}
}

static uintptr_t first_with(struct range pages, bool is_dirty)
{
	for (uintptr_t at = pages.start; at < pages.end; at = next_word(at)) {
		uint64_t word = LOAD_RELAXED(dirty_word(at)),
			 bits = (is_dirty ? word : ~word) & bits_from(at, pages.end);

		if (bits)
			return align_down(at, WORD_SPAN) + (uintptr_t)__builtin_ctzl(bits) * PAGE;
	}
	return pages.end;
}

struct range page_map_first_dirty(struct range pages)
{
	pages.start = first_with(pages, true);
	return (struct range){ pages.start, first_with(pages, false) };
}
