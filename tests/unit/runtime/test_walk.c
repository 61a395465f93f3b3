/* Walks this program's own stack. Each walk is compared with the return addresses that the frames noted, and libgcc's.
 */
#include "runtime/base/assertions.h"
#include "runtime/base/process.h"
#include "runtime/os/loader.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/predictor.h"

#include <alloca.h>
#include <check.h>
#include <execinfo.h>
#include <pthread.h>
#include <stdlib.h>

Suite *unit_suite(void);

enum { MAX_FRAMES = 1024, SHORT_DEPTH = 16 };

/* A route is a string with a letter for each frame: see follow(). */
typedef void hop(const char *route);

static struct walk walk;
static struct predictor predictor;
static void (*at_end)(struct caller caller);
static uintptr_t noted[MAX_FRAMES]; /* outermost first */
static size_t noted_count;
static volatile size_t alloca_size;
static volatile int effect;
static const char *volatile pending_route;
static uint32_t true_site, predicted_site;

/* The work after the call rules out a tail call, and the letter keeps the compiler from merging equal functions. */
#define NOTING_CALLER(letter, call)                                                                  \
	do {                                                                                         \
		noted[noted_count++] = machine_code_address((uintptr_t)__builtin_return_address(0)); \
		call;                                                                                \
		noted_count--;                                                                       \
		effect = (letter);                                                                   \
	} while (0)

static hop *volatile hops[128];

ALWAYS_INLINE void follow(const char *route)
{
	hops[(unsigned char)*route](route + 1);
}

static void plain_a(const char *route)
{
	NOTING_CALLER('a', follow(route));
}

static void plain_b(const char *route)
{
	NOTING_CALLER('b', follow(route));
}

/* Its CFA follows from the frame pointer. */
static void with_alloca(const char *route)
{
	volatile char *buffer = alloca(alloca_size);

	*buffer = 0;
	NOTING_CALLER('v', follow(route));
}

/* For gcc on x86-64, its CFA is an expression. */
static void realigned(const char *route)
{
	_Alignas(128) volatile char aligned[128];
	volatile char *buffer = alloca(alloca_size);

	*buffer = *aligned = 0;
	NOTING_CALLER('r', follow(route));
}

/* It spans pages, but stays within the 16 bits that a cached rule has for the offsets of an arm64 frame record. */
static void large(const char *route)
{
	volatile uint8_t buffer[20000];

	buffer[alloca_size] = 0;
	NOTING_CALLER('l', follow(route));
	effect = buffer[alloca_size];
}

static void on_signal(int signal)
{
	NOTING_CALLER(signal, follow(pending_route));
}

static void through_signal(const char *route)
{
	pending_route = route;
	NOTING_CALLER('s', raise(SIGUSR1));
}

/* Stands for an allocation function. */
static void wrapper(const char *route)
{
	(void)route;
	NOTING_CALLER(0, at_end(THIS_CALLER()));
}

static const struct step *step_from_inside(size_t distance)
{
	return &walk.steps[walk.depth - 1 - distance];
}

/* libc's frames lie between the noted ones where there was a signal. */
static void assert_has_noted_frames(void)
{
	size_t left = noted_count;

	ck_assert_uint_eq(step_from_inside(0)->pc, noted[left - 1]);
	for (size_t i = 0; i < walk.depth && left; i++) {
		if (step_from_inside(i)->pc == noted[left - 1])
			left--;
		else
			ck_assert_ptr_nonnull(pending_route);
	}
	ck_assert(walk.cut || !left);
}

static void assert_agrees_with_libgcc(struct caller caller)
{
	static void *frames[MAX_FRAMES];
	size_t count = (size_t)backtrace(frames, MAX_FRAMES), first = 0;

	while (first < count && (uintptr_t)frames[first] != caller.pc)
		first++;
	if (walk.cut)
		ck_assert_uint_lt(walk.depth, count - first);
	else
		ck_assert_uint_eq(walk.depth, count - first);
	for (size_t i = 0; i < walk.depth; i++)
		ck_assert_uint_eq(step_from_inside(i)->pc, (uintptr_t)frames[first + i]);
}

static void walk_and_compare(struct caller caller)
{
	walk_from_caller(&walk, caller);
	ck_assert_uint_eq(step_from_inside(0)->sp, caller.sp);
	assert_has_noted_frames();
	assert_agrees_with_libgcc(caller);
}

static void start(void)
{
	pthread_attr_t attributes;
	void *stack;
	size_t size;

	system_start();
	symbols_start();
	ck_assert_ptr_null(loader_start());
	assertions_sole_thread = &local;
	process.executable = "test_walk";
	settings.depth = MAX_DEPTH;
	frames_start();
	ck_assert_int_eq(pthread_getattr_np(pthread_self(), &attributes), 0);
	pthread_attr_getstack(&attributes, &stack, &size);
	pthread_attr_destroy(&attributes);
	walk.stack = (struct range){ (uintptr_t)stack, (uintptr_t)stack + size };
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = on_signal, .sa_flags = SA_NODEFER | SA_ONSTACK }, NULL);
	hops['a'] = plain_a;
	hops['b'] = plain_b;
	hops['v'] = with_alloca;
	hops['r'] = realigned;
	hops['l'] = large;
	hops['s'] = through_signal;
	hops['\0'] = wrapper;
	alloca_size = 100;
	at_end = walk_and_compare;
}

/* `count` frames of one function. */
static const char *recursion(size_t count)
{
	static char route[MAX_FRAMES];

	for (size_t i = 0; i < sizeof route; i++)
		route[i] = i < count ? 'a' : '\0';
	return route;
}

static uint32_t site_of(const char *route)
{
	uint32_t site = 1;

	while (*route)
		site = 31 * site + (unsigned char)*route++;
	return site;
}

static struct outcome {
	uint32_t depth, shared, site;
	bool cut;
} outcomes[8];

/* Takes all routes from one call instruction, so that they have the same outer frames. It must not be unrolled. */
static NOINLINE void follow_each(const char *const *routes, size_t count)
{
	static volatile size_t i;

	for (i = 0; i < count; i++) {
		true_site = site_of(routes[i]);
		follow(routes[i]);
		outcomes[i] = (struct outcome){ walk.depth, walk.shared, predicted_site, walk.cut };
	}
}

#define FOLLOW_EACH(...) follow_each((const char *[]){ __VA_ARGS__ }, COUNT_OF(((const char *[]){ __VA_ARGS__ })))

static const char *const shapes[] = { "", "ab", "v", "avbva", "r", "arvrb", "lal" };

START_TEST(walks_every_shape_of_frame_by_cached_rules)
{
	FOLLOW_EACH(shapes[_i], shapes[_i]);
	ck_assert(walk.checkable);
	ck_assert(!walk.cut);
	ck_assert_uint_eq(outcomes[0].shared, 0);
	ck_assert_uint_eq(outcomes[1].shared, outcomes[0].depth);
}
END_TEST

START_TEST(walks_a_stack_of_unknown_bounds)
{
	walk.stack = (struct range){ 0 };
	FOLLOW_EACH("alvrl", "alvrl", "blvrl");
}
END_TEST

/* The inner frames have the same addresses each time; only a return address further out tells the stacks apart. */
START_TEST(shares_only_the_frames_outside_a_change)
{
	FOLLOW_EACH("", "aaaa", "baaa", "baba", "ba");
	uint32_t outer = outcomes[0].depth;

	ck_assert_uint_eq(outcomes[1].depth, outer + 4);
	ck_assert_uint_eq(outcomes[2].shared, outer);
	ck_assert_uint_eq(outcomes[3].shared, outer + 2);
	ck_assert_uint_eq(outcomes[4].shared, outer + 2);
	ck_assert_uint_eq(outcomes[4].depth, outer + 2);
}
END_TEST

START_TEST(shares_nothing_once_forgotten)
{
	FOLLOW_EACH("ab");
	walk_forget(&walk);
	FOLLOW_EACH("ab");
	ck_assert_uint_eq(walk.shared, 0);
}
END_TEST

/* Each route differs from the last in a frame, its length or its allocas, so old words survive in the dead stack. */
START_TEST(is_not_misled_by_earlier_stacks)
{
	char route[] = "aaaaaaaaaaaa";
	unsigned seed = 1;

	for (int i = 0; i < 500; i++) {
		size_t place = (size_t)rand_r(&seed) % (sizeof route - 1);

		route[place] = "aabbvvr"[rand_r(&seed) % 8];
		alloca_size = rand_r(&seed) % 4 ? alloca_size : 16 + (size_t)rand_r(&seed) % 8 * 16;
		follow(route);
	}
}
END_TEST

START_TEST(gives_a_call_one_frame_id)
{
	follow("aab");
	const struct step *in_b = step_from_inside(0), *in_a = step_from_inside(1);
	struct trace_frame frame = frames_describe(in_b->frame);

	ck_assert_uint_eq(in_a->frame, step_from_inside(2)->frame);
	ck_assert_uint_ne(in_a->frame, in_b->frame);
	ck_assert_uint_eq(frame.kind, FRAME_CALL);
	ck_assert(modules_by_id(frame.module)->facts.flags & MODULE_EXECUTABLE);
	ck_assert_uint_eq(modules_by_id(frame.module)->facts.bias + frame.value, in_b->pc);
}
END_TEST

START_TEST(cuts_only_a_stack_beyond_the_limit)
{
	enum { LIMIT = SHORT_DEPTH + 3 * CUT_SLACK };

	settings.depth = SHORT_DEPTH;
	FOLLOW_EACH("");
	size_t room = LIMIT - walk.depth;

	walk_forget(&walk);
	FOLLOW_EACH(recursion(room));
	ck_assert(!walk.cut);
	ck_assert_uint_eq(walk.depth, LIMIT);
	FOLLOW_EACH(recursion(room + 1));
	ck_assert(walk.cut);
	ck_assert_uint_eq(walk.depth, SHORT_DEPTH + CUT_SLACK);
	FOLLOW_EACH("a");
	ck_assert(!walk.cut);
}
END_TEST

START_TEST(the_cut_stays_at_its_frame_within_the_slack)
{
	static const struct {
		int change;
		uint32_t depth;
	} moves[] = {
		{ CUT_SLACK, SHORT_DEPTH + 2 * CUT_SLACK },
		{ CUT_SLACK + 1, SHORT_DEPTH + CUT_SLACK },
		{ 1 - CUT_SLACK, SHORT_DEPTH + 1 },
		{ -CUT_SLACK, SHORT_DEPTH + CUT_SLACK },
	};
	const char *end = recursion(600) + 600, *route = end - 400;

	settings.depth = SHORT_DEPTH;
	FOLLOW_EACH(route, route - moves[_i].change);
	ck_assert(outcomes[0].cut && outcomes[1].cut);
	ck_assert_uint_eq(outcomes[1].depth, moves[_i].depth);
}
END_TEST

static size_t interrupted_frames(void)
{
	size_t count = 0;

	for (size_t i = 0; i < walk.depth; i++)
		count += frames_describe(walk.steps[i].frame).kind == FRAME_INSTRUCTION;
	return count;
}

START_TEST(walks_through_signal_frames)
{
	static char alternate[1 << 18];

	if (_i)
		ck_assert_int_eq(sigaltstack(&(stack_t){ .ss_sp = alternate, .ss_size = sizeof alternate }, NULL), 0);
	follow("avsbr");
	ck_assert_uint_eq(interrupted_frames(), 1);
	ck_assert(!walk.checkable);
	follow("sasv");
	ck_assert_uint_eq(interrupted_frames(), 2);
	follow("ab");
	ck_assert_uint_eq(interrupted_frames(), 0);
	ck_assert(walk.checkable);
}
END_TEST

START_TEST(ends_at_code_outside_any_module)
{
	uintptr_t words[4] = { 0 };

	walk_from_caller(&walk, (struct caller){ (uintptr_t)&words[1], (uintptr_t)words });
	ck_assert_uint_eq(walk.depth, 1);
	ck_assert_uint_eq(walk.steps[0].frame, GENERATED_FRAME);
}
END_TEST

START_TEST(ends_at_an_unreadable_frame)
{
	follow("v");
	uintptr_t pc = step_from_inside(0)->pc;

	walk_from_caller(&walk, (struct caller){ pc, (uintptr_t)&pc, 4096 });
	ck_assert_uint_eq(walk.depth, 1);
	ck_assert_uint_eq(walk.steps[0].pc, pc);
}
END_TEST

static void predict_or_learn(struct caller caller)
{
	predicted_site = predictor_find(&predictor, caller, (enum heap_function)0);
	if (predicted_site)
		return;
	walk_and_compare(caller);
	predictor_learn(&predictor, &walk, (enum heap_function)0, true_site, 0);
}

START_TEST(predicts_a_stack_that_was_walked_twice)
{
	const uint32_t a = site_of("avaa"), b = site_of("bvaa"), sites[] = { 0, 0, a, a, 0, 0, b, b };

	at_end = predict_or_learn;
	FOLLOW_EACH("avaa", "avaa", "avaa", "avaa", "bvaa", "bvaa", "bvaa", "bvaa");
	for (size_t i = 0; i < COUNT_OF(sites); i++)
		ck_assert_uint_eq(outcomes[i].site, sites[i]);
}
END_TEST

START_TEST(never_predicts_another_stack)
{
	/* These differ in several frames, so that a second try can be wrong too. */
	static const char *const choices[] = { "aaaaaaa", "baaaaaa", "aabaaaa", "babaaaa", "aaaabaa", "bababaa" };
	const char *routes[COUNT_OF(outcomes)];
	unsigned seed = 1, hits = 0;

	at_end = predict_or_learn;
	for (int round = 0; round < 50; round++) {
		for (size_t i = 0; i < COUNT_OF(routes); i++)
			routes[i] = choices[(size_t)rand_r(&seed) % COUNT_OF(choices)];
		follow_each(routes, COUNT_OF(routes));
		for (size_t i = 0; i < COUNT_OF(routes); i++) {
			ck_assert(!outcomes[i].site || outcomes[i].site == site_of(routes[i]));
			hits += outcomes[i].site != 0;
		}
	}
	ck_assert_uint_gt(hits, 100);
}
END_TEST

START_TEST(does_not_predict_across_a_signal)
{
	at_end = predict_or_learn;
	FOLLOW_EACH("sa", "sa", "sa", "sa");
	ck_assert_uint_eq(outcomes[3].site, 0);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("walk");
	TCase *tests = tcase_create("walk");

	tcase_add_checked_fixture(tests, start, NULL);
	tcase_add_loop_test(tests, walks_every_shape_of_frame_by_cached_rules, 0, COUNT_OF(shapes));
	tcase_add_test(tests, walks_a_stack_of_unknown_bounds);
	tcase_add_test(tests, shares_only_the_frames_outside_a_change);
	tcase_add_test(tests, shares_nothing_once_forgotten);
	tcase_add_test(tests, is_not_misled_by_earlier_stacks);
	tcase_add_test(tests, gives_a_call_one_frame_id);
	tcase_add_test(tests, cuts_only_a_stack_beyond_the_limit);
	tcase_add_loop_test(tests, the_cut_stays_at_its_frame_within_the_slack, 0, 4);
	tcase_add_loop_test(tests, walks_through_signal_frames, 0, 2);
	tcase_add_test(tests, ends_at_code_outside_any_module);
	tcase_add_test(tests, ends_at_an_unreadable_frame);
	tcase_add_test(tests, predicts_a_stack_that_was_walked_twice);
	tcase_add_test(tests, never_predicts_another_stack);
	tcase_add_test(tests, does_not_predict_across_a_signal);
	suite_add_tcase(suite, tests);
	return suite;
}
