/* Lays out small heaps in a buffer and marks them from given roots. The kinds are Valgrind's. */
#include "runtime/base/assertions.h"
#include "runtime/os/fault.h"
#include "runtime/os/loader.h"
#include "runtime/os/pages.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/record/tree.h"
#include "runtime/scan/dead_memory.h"
#include "runtime/scan/lost_blocks.h"
#include "runtime/scan/marker.h"

#include <check.h>
#include <sys/mman.h>

Suite *unit_suite(void);

enum { WORD = sizeof(uintptr_t), ARENA_SIZE = 8 << 20, MAX_ROOTS = 64, MAX_BLOCKS = 26, MANY = 50000 };

static uintptr_t unused; /* the start of the arena's free part */
static uintptr_t roots[MAX_ROOTS];
static size_t root_count;
static struct tree tree;
static struct retention retention;
static struct marker marker;

static void start(void)
{
	void *arena = mmap(NULL, ARENA_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	ck_assert_ptr_ne(arena, MAP_FAILED);
	unused = (uintptr_t)arena;
	system_start();
	symbols_start();
	ck_assert_ptr_null(loader_start());
	assertions_sole_thread = &local;
	retention.with_reachable = true;
	marker.retention = &retention;
}

static context_id new_site(void)
{
	static frame_id frame = FIRST_CODE_FRAME;

	return tree_child(&tree, 0, frame++, ROOM_FOR_CALLERS);
}

/* No block starts where another ends. */
static uintptr_t *place(size_t size, context_id site, enum block_state state)
{
	uintptr_t address = unused;

	unused += align_up(larger(size + 1, 32), 16);
	table_insert(GRAIN_COARSE, address, size, site, state);
	return (uintptr_t *)address;
}

/* With a site of its own, by which kind_of() knows it. */
static uintptr_t *new_block(size_t size)
{
	return place(size, new_site(), BLOCK_MALLOC);
}

static void add_root(const void *block, size_t offset)
{
	ck_assert_uint_lt(root_count, MAX_ROOTS);
	roots[root_count++] = (uintptr_t)block + offset;
}

static void begin_scan(void)
{
	pages_begin();
	ck_assert(fault_catching_begin());
	block_index_build(&marker.index, tree_first_own);
	marker_admit_pool_blocks(&marker);
	dead_memory_arrange(&marker.dead);
}

static void finish_scan(void)
{
	marker_add_root(&marker, (struct trace_root){ .kind = ROOT_STACK, .tid = 7 },
			(struct range){ (uintptr_t)roots, (uintptr_t)(roots + root_count) });
	marker_mark_reachable(&marker);
	marker_mark_possible(&marker);
	lost_blocks_mark(&marker);
	marker_free(&marker);
	fault_catching_end();
	pages_end();
}

static void scan(void)
{
	begin_scan();
	finish_scan();
}

/* The node in which the one block of a site counts. */
static struct trace_retention_node node_of_site(context_id site)
{
	struct trace_retention_node found = { 0 };

	VECTOR_EACH (struct trace_retention_node, node, &retention.list) {
		if (node->site == site) {
			ck_assert_msg(!found.id, "a block counts twice");
			found = *node;
		}
	}
	ck_assert_uint_eq(found.amount.blocks, 1);
	return found;
}

static struct trace_retention_node node_of(const void *address)
{
	struct block block;

	ck_assert(block_index_find(&(struct block_index){ 0 }, (uintptr_t)address, &block));
	return node_of_site(block.site);
}

static enum leak_kind kind_of(const void *block)
{
	return node_of(block).kind;
}

static void assert_total(enum leak_kind kind, uint64_t blocks, uint64_t bytes)
{
	ck_assert_uint_eq(retention.totals[kind].blocks, blocks);
	ck_assert_uint_eq(retention.totals[kind].bytes, bytes);
}

/*
 * Blocks are a, b, c and so on, in the order of their addresses, and * is the root. "a>b" is a pointer in a to the
 * start of b, and "a~b" one to its interior. `kinds` has each block's initial: Definite, Indirect, Possible or
 * Reachable.
 */
static const struct {
	const char *pointers, *kinds;
} graphs[] = {
	/* Each way to reach a block, directly or through another. */
	{ "*>a", "R" },
	{ "*>a a>b", "RR" },
	{ "", "D" },
	{ "a>b", "DI" },
	{ "*~a", "P" },
	{ "*>a a~b", "RP" },
	{ "*~a a>b", "PP" },
	{ "*~a a~b", "PP" },
	{ "a~b", "DI" },
	/* The best path counts, whichever is found first. */
	{ "*~a *>a", "R" },
	{ "*>a *~a", "R" },
	{ "*~a *~a", "P" },
	{ "*~c *>a a>b b>c c>d", "RRRR" },
	{ "*~a a>b *>b", "PR" },
	{ "*>b a>b", "DR" },
	{ "*~b a>b", "DP" },
	/* The head of a lost structure is definite wherever it lies. */
	{ "c>b b>a", "IID" },
	{ "b>a b>c", "IDI" },
	{ "a>c b>c", "DDI" },
	{ "a>b a>c b>d c>d", "DIII" },
	/* In a cycle that nothing points to, the first block is. */
	{ "a>a", "D" },
	{ "a>b b>c c>a", "DII" },
	{ "a>b b>a c>a", "IID" },
	{ "b>c c>b c>a", "IDI" },
	{ "a>b b>a c>d d>c", "DIDI" },
	{ "a>b b>a c>d d>c d>a", "IIDI" },
	{ "*>b a>b b>a", "RR" },
	{ "*~a a>b b>a", "PP" },
	/* That block stays definite if a later one points only to another member of its cycle. */
	{ "a>b b>a c>b", "DID" },
};

START_TEST(classifies_a_graph)
{
	static const char initials[LEAK_KINDS] = {
		[LEAK_DEFINITE] = 'D', [LEAK_INDIRECT] = 'I', [LEAK_POSSIBLE] = 'P', [LEAK_REACHABLE] = 'R'
	};
	uintptr_t *blocks[MAX_BLOCKS];
	char kinds[MAX_BLOCKS + 1] = "";

	for (size_t i = 0; i < MAX_BLOCKS; i++)
		blocks[i] = new_block(64);
	for (const char *pointer = graphs[_i].pointers; *pointer; pointer += pointer[3] ? 4 : 3) {
		size_t target = (size_t)(pointer[2] - 'a'), offset = pointer[1] == '~' ? 2 * WORD : 0;

		if (*pointer == '*')
			add_root(blocks[target], offset);
		else
			blocks[*pointer - 'a'][target] = (uintptr_t)blocks[target] + offset;
	}
	scan();
	for (size_t i = 0; graphs[_i].kinds[i]; i++)
		kinds[i] = initials[kind_of(blocks[i])];
	ck_assert_str_eq(kinds, graphs[_i].kinds);
}
END_TEST

static const size_t sizes[] = { 2, 24, 63, INDEX_REACH, INDEX_REACH + 1, 5000, 1 << 20 };

START_TEST(a_block_ends_at_its_last_byte)
{
	size_t size = sizes[_i];
	uintptr_t *first = new_block(size), *last = new_block(size), *past = new_block(size), *before = new_block(size);

	add_root(first, 0);
	add_root(last, size - 1);
	add_root(past, size);
	add_root((char *)before - 1, 0);
	scan();
	ck_assert_int_eq(kind_of(first), LEAK_REACHABLE);
	ck_assert_int_eq(kind_of(last), LEAK_POSSIBLE);
	assert_total(LEAK_DEFINITE, 2, 2 * size);
}
END_TEST

START_TEST(an_empty_block_is_reached_by_its_address)
{
	uintptr_t *kept = new_block(0), *lost = new_block(0);

	add_root(kept, 0);
	add_root(lost, 1);
	scan();
	ck_assert_int_eq(kind_of(kept), LEAK_REACHABLE);
	ck_assert_int_eq(kind_of(lost), LEAK_DEFINITE);
}
END_TEST

START_TEST(only_whole_aligned_words_are_pointers)
{
	uintptr_t *holder = new_block(4 * WORD + 7), *unaligned = new_block(32), *last = new_block(32),
		  *beyond = new_block(32);

	*(any_word *)((char *)holder + 4) = (uintptr_t)unaligned;
	holder[3] = (uintptr_t)last;
	holder[4] = (uintptr_t)beyond;
	add_root(holder, 0);
	scan();
	ck_assert_int_eq(kind_of(unaligned), LEAK_DEFINITE);
	ck_assert_int_eq(kind_of(last), LEAK_REACHABLE);
	ck_assert_int_eq(kind_of(beyond), LEAK_DEFINITE);
}
END_TEST

static const struct {
	size_t size, offset;
	uintptr_t words[2];
	enum block_state state;
	enum leak_kind kind;
} layouts[] = {
	/* An array after its length. */
	{ 8 + 5 * 12, 8, { 5 }, BLOCK_NEW_ARRAY, LEAK_REACHABLE },
	{ 8 + 5 * 12, 8, { 7 }, BLOCK_NEW_ARRAY, LEAK_POSSIBLE },
	{ 8 + 5 * 12, 8, { 0 }, BLOCK_NEW_ARRAY, LEAK_POSSIBLE },
	/* An empty one, where the pointer is past the end. */
	{ 8, 8, { 0 }, BLOCK_NEW_ARRAY, LEAK_REACHABLE },
	{ 8, 8, { 1 }, BLOCK_NEW_ARRAY, LEAK_DEFINITE },
	{ 8, 8, { 0 }, BLOCK_MALLOC, LEAK_DEFINITE },
	/* A string after its length, capacity and reference count. */
	{ 24 + 10 + 1, 24, { 4, 10 }, BLOCK_NEW, LEAK_REACHABLE },
	{ 24 + 10 + 1, 24, { 11, 10 }, BLOCK_NEW, LEAK_POSSIBLE },
	{ 24 + 10 + 2, 24, { 4, 10 }, BLOCK_NEW, LEAK_POSSIBLE },
};

START_TEST(knows_the_interior_pointers_of_cxx)
{
	uintptr_t *block = place(layouts[_i].size, new_site(), layouts[_i].state);

	block[0] = layouts[_i].words[0];
	block[1] = layouts[_i].words[1];
	add_root(block, layouts[_i].offset);
	scan();
	ck_assert_int_eq(kind_of(block), layouts[_i].kind);
}
END_TEST

START_TEST(freed_and_untracked_blocks_do_not_count)
{
	uintptr_t *freed = new_block(32), *held_by_freed = new_block(40);
	struct block taken;

	place(32, UNTRACKED_SITE, BLOCK_MALLOC);
	add_root(place(32, UNTRACKED_SITE, BLOCK_MALLOC), 0);
	*freed = (uintptr_t)held_by_freed;
	add_root(freed, 0);
	ck_assert(table_take((uintptr_t)freed, BLOCK_MALLOC, &taken));
	scan();
	assert_total(LEAK_DEFINITE, 1, 40);
	assert_total(LEAK_INDIRECT, 0, 0);
	assert_total(LEAK_REACHABLE, 0, 0);
}
END_TEST

/* Bit 0 of the case says whether the list runs towards higher addresses; the rest is how its head is held. */
START_TEST(follows_a_long_list)
{
	static const enum leak_kind kinds[] = { LEAK_REACHABLE, LEAK_POSSIBLE, LEAK_INDIRECT };
	enum leak_kind kind = kinds[_i / 2];
	context_id site = new_site();
	uintptr_t *first = place(24, site, BLOCK_MALLOC), *last = first;
	uint64_t lost_heads = kind == LEAK_INDIRECT;

	for (int i = 1; i < MANY; i++) {
		uintptr_t *next = place(24, site, BLOCK_MALLOC);

		*(_i % 2 ? last : next) = (uintptr_t)(_i % 2 ? next : last);
		last = next;
	}
	if (!lost_heads)
		add_root(_i % 2 ? first : last, kind == LEAK_POSSIBLE);
	scan();
	assert_total(LEAK_DEFINITE, lost_heads, 24 * lost_heads);
	assert_total(kind, MANY - lost_heads, 24 * (MANY - lost_heads));
	ck_assert_uint_eq(retention.list.count, 1 + lost_heads);
}
END_TEST

START_TEST(follows_a_wide_array)
{
	uintptr_t *array = new_block((size_t)MANY * WORD);
	context_id site = new_site();

	for (size_t i = 0; i < MANY; i++) {
		uintptr_t element = (uintptr_t)place(16, site, BLOCK_MALLOC);

		array[i] = i % 10 ? element : 0;
	}
	add_root(array, 0);
	scan();
	assert_total(LEAK_DEFINITE, MANY / 10, 16UL * (MANY / 10));
	assert_total(LEAK_REACHABLE, 1 + MANY - MANY / 10, (size_t)MANY * WORD + 16UL * (MANY - MANY / 10));
}
END_TEST

START_TEST(skips_an_unreadable_page)
{
	size_t page = system_page_size;
	uintptr_t *holder = new_block(3 * page), *targets[3];

	for (size_t i = 0; i < COUNT_OF(targets); i++)
		holder[i * page / WORD] = (uintptr_t)(targets[i] = new_block(32));
	ck_assert_int_eq(mprotect((char *)holder + page, page, PROT_NONE), 0);
	add_root(holder, 0);
	scan();
	ck_assert_int_eq(kind_of(targets[0]), LEAK_REACHABLE);
	ck_assert_int_eq(kind_of(targets[1]), LEAK_DEFINITE);
	ck_assert_int_eq(kind_of(targets[2]), LEAK_REACHABLE);
}
END_TEST

START_TEST(skips_the_dead_part_of_a_stack)
{
	static const size_t slots[] = { 99, 100, 299, 300 };
	uintptr_t *stack = new_block(4096), *targets[COUNT_OF(slots)];

	for (size_t i = 0; i < COUNT_OF(slots); i++)
		stack[slots[i]] = (uintptr_t)(targets[i] = new_block(32));
	dead_memory_add(&marker.dead, (struct range){ (uintptr_t)&stack[150], (uintptr_t)&stack[300] });
	dead_memory_add(&marker.dead, (struct range){ (uintptr_t)&stack[100], (uintptr_t)&stack[200] });
	add_root(stack, 0);
	scan();
	ck_assert_int_eq(kind_of(targets[0]), LEAK_REACHABLE);
	ck_assert_int_eq(kind_of(targets[1]), LEAK_DEFINITE);
	ck_assert_int_eq(kind_of(targets[2]), LEAK_DEFINITE);
	ck_assert_int_eq(kind_of(targets[3]), LEAK_REACHABLE);
}
END_TEST

START_TEST(keeps_a_block_by_any_address_inside)
{
	uintptr_t *kept = new_block(64), *child = new_block(32);

	*kept = (uintptr_t)child;
	begin_scan();
	ck_assert(!marker_has_reached_all(&marker));
	marker_keep(&marker, (struct trace_root){ .kind = ROOT_REGION }, (uintptr_t)kept + 33);
	ck_assert(marker_has_reached_all(&marker));
	finish_scan();
	assert_total(LEAK_REACHABLE, 2, 96);
}
END_TEST

START_TEST(records_who_holds_whom)
{
	uintptr_t *top = new_block(32), *child = new_block(32), *lost = new_block(32), *other = new_block(32),
		  *shared = new_block(32);

	*top = (uintptr_t)child;
	*lost = *other = (uintptr_t)shared;
	add_root(top, 0);
	scan();
	const struct trace_root *root = retention.roots.items;
	const struct trace_link *link = retention.links.items;

	ck_assert_uint_eq(retention.roots.count, 1);
	ck_assert(root->kind == ROOT_STACK && root->tid == 7);
	ck_assert_uint_eq(node_of(top).root, root->id);
	ck_assert_uint_eq(node_of(child).parent, node_of(top).id);
	ck_assert(!node_of(lost).parent && !node_of(lost).root);
	ck_assert_uint_eq(node_of(shared).parent, node_of(lost).id);
	ck_assert_uint_eq(retention.links.count, 1);
	ck_assert_uint_eq(link->retention_node, node_of(other).id);
	ck_assert_uint_eq(link->site, node_of(shared).site);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("marker");
	TCase *tests = tcase_create("marker");

	tcase_add_checked_fixture(tests, start, NULL);
	tcase_add_loop_test(tests, classifies_a_graph, 0, COUNT_OF(graphs));
	tcase_add_loop_test(tests, a_block_ends_at_its_last_byte, 0, COUNT_OF(sizes));
	tcase_add_test(tests, an_empty_block_is_reached_by_its_address);
	tcase_add_test(tests, only_whole_aligned_words_are_pointers);
	tcase_add_loop_test(tests, knows_the_interior_pointers_of_cxx, 0, COUNT_OF(layouts));
	tcase_add_test(tests, freed_and_untracked_blocks_do_not_count);
	tcase_add_loop_test(tests, follows_a_long_list, 0, 6);
	tcase_add_test(tests, follows_a_wide_array);
	tcase_add_test(tests, skips_an_unreadable_page);
	tcase_add_test(tests, skips_the_dead_part_of_a_stack);
	tcase_add_test(tests, keeps_a_block_by_any_address_inside);
	tcase_add_test(tests, records_who_holds_whom);
	suite_add_tcase(suite, tests);
	return suite;
}
