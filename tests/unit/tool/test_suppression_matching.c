/* The trie and the pattern index must agree with trying every entry in the plainest way. */
#include "unit.h"

#include "tool/gate/matcher.h"

#include <fnmatch.h>
#include <string.h>

enum { SEEDS = 40, ENTRIES = 12, STACKS = 200, LONGEST = 6 };

static const char *const names[] = { "parse", "parse_line", "load", "reload", "main", "x" };
static const char *const patterns[] = { "parse", "parse*", "*load", "lo?d", "*", "main", "*e_li*", "x", "none" };

#define PICK(random, array) ((array)[g_rand_int_range(random, 0, COUNT_OF(array))])

static char *random_entries(GRand *random)
{
	GString *text = g_string_new(NULL);

	for (int entry = 0; entry < ENTRIES; entry++) {
		g_string_append(text, "{\nname\nMemcheck:Leak\n");
		for (int steps = g_rand_int_range(random, 2, LONGEST); steps; steps--)
			g_string_append_printf(text, "%sfun:%s\n", g_rand_int_range(random, 0, 4) ? "" : "...\n",
					       PICK(random, patterns));
		g_string_append(text, "}\n");
	}
	return g_string_free(text, false);
}

static bool plainly_matches(const GArray *steps, unsigned at, const char *const *stack)
{
	if (at == steps->len)
		return true;
	const struct step *step = &g_array_index(steps, struct step, at);

	if (step->type == STEP_ELLIPSIS)
		return plainly_matches(steps, at + 1, stack) || (*stack && plainly_matches(steps, at, stack + 1));
	return *stack && fnmatch(step->pattern, *stack, 0) == 0 && plainly_matches(steps, at + 1, stack + 1);
}

static void check_random_stack(GRand *random, struct contexts *contexts, struct matcher *matcher,
			       const GPtrArray *entries)
{
	const char *stack[LONGEST + 1] = { NULL };
	const struct context *context = NULL;
	bool expected = false;

	for (int i = g_rand_int_range(random, 1, LONGEST + 1); i--;) {
		stack[i] = PICK(random, names);
		context = contexts_enter(contexts, context,
					 &(struct location){ .kind = FRAME_INSTRUCTION, .function = stack[i] });

		struct frames *frames = g_malloc0(sizeof *frames + sizeof(struct frame));

		frames->count = 1;
		frames->frame[0].function = frames->frame[0].name = frames->frame[0].linkage = stack[i];
		if (context->location->frames)
			g_free(frames);
		else
			context->location->frames = frames;
	}
	for (unsigned i = 0; i < entries->len; i++)
		expected |= plainly_matches(((struct suppression *)entries->pdata[i])->steps, 0, stack);

	const struct suppression *found = matcher_find(matcher, context, FINDING_DEFINITE);

	ck_assert_int_eq(found != NULL, expected);
	ck_assert(!found || plainly_matches(found->steps, 0, stack));
}

START_TEST(agrees_with_plain_matching)
{
	static struct options options;
	g_autoptr(GRand) random = g_rand_new_with_seed((guint32)_i);
	g_autoptr(GPtrArray) entries = g_ptr_array_new_with_free_func((GDestroyNotify)suppression_free);
	g_autofree char *text = random_entries(random);
	struct contexts *contexts = contexts_new(NULL, &options);
	struct lines lines;

	ck_assert(lines_over(&lines, "random", text, strlen(text), NULL) &&
		  suppression_read_all(&lines, entries, NULL, NULL));

	struct matcher *matcher = matcher_new(entries, contexts);

	for (int i = 0; i < STACKS; i++)
		check_random_stack(random, contexts, matcher, entries);
	matcher_free(matcher);
	contexts_free(contexts);
	lines_close(&lines);
}
END_TEST

Suite *unit_suite(void)
{
	Suite *suite = suite_create("suppression matching");
	TCase *tests = tcase_create("all");

	tcase_add_loop_test(tests, agrees_with_plain_matching, 0, SEEDS);
	suite_add_tcase(suite, tests);
	return suite;
}
