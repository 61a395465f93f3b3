#include "tool/inject/causes.h"

#include "tool/model/roles.h"

#include <inttypes.h>
#include <string.h>

/* Where two stacks part: a function, at the line of each. Any may be NULL. */
struct parting {
	const struct frame *finding, *failure, *failure_callee;
};

static bool is_same_function(const struct frame *one, const struct frame *other)
{
	return one->module == other->module && one->function == other->function;
}

static bool is_same_place(const struct frame *one, const struct frame *other)
{
	return is_same_function(one, other) && one->line == other->line && (one->line || one->offset == other->offset);
}

static const struct frame *from_outside(const GPtrArray *frames, unsigned depth)
{
	return depth < frames->len ? frames->pdata[frames->len - 1 - depth] : NULL;
}

static struct parting find_parting(const GPtrArray *finding, const GPtrArray *failure)
{
	struct parting parting = { 0 };

	for (unsigned depth = 0; depth < MIN(finding->len, failure->len); depth++) {
		const struct frame *one = from_outside(finding, depth), *other = from_outside(failure, depth);

		if (!is_same_function(one, other))
			break;
		parting = (struct parting){ one, other, from_outside(failure, depth + 1) };
		if (!is_same_place(one, other))
			break;
	}
	return parting;
}

static bool mentions_tests(const char *text)
{
	return text && g_regex_match_simple("(?<![a-z])[Tt]est|[a-z]Test|TEST", text, G_REGEX_RAW, 0);
}

/* By the file's name or its own directory's. Those further up may be the whole project's. */
static bool is_file_of_tests(const char *path)
{
	return path &&
	       (mentions_tests(strrchr(path, '/')) ||
		g_regex_match_simple("(^|[/_-])(unit)?test(s|suite)?/[^/]+$", path, G_REGEX_RAW | G_REGEX_CASELESS, 0));
}

/* Whether a function only drives the code under test. There are many such, and which of them leaked says little. */
static bool is_driver(const struct frame *frame, const struct stack *finding)
{
	unsigned length = stack_test_length(finding);

	return !frame || roles_of(frame) == ROLE_FRAMEWORK || !g_strcmp0(frame->name, "main") ||
	       (length < finding->count && is_same_function(frame, finding->frames[length - 1])) ||
	       mentions_tests(frame->name) || is_file_of_tests(frame->file);
}

struct namer {
	struct fingerprints *fingerprints;
	GString *identity, *functions;
};

static void add_place(const struct namer *namer, const struct frame *frame)
{
	if (frame)
		g_string_append_printf(namer->identity, " %s:%s:%" PRIu64, frame->module ? frame->module->name : "",
				       fingerprints_name(namer->fingerprints, frame),
				       frame->line ? frame->line : frame->offset);
}

static void add_name(const struct namer *namer, const char *before, const struct frame *frame, const char *otherwise)
{
	g_string_append_printf(namer->functions, "%s%s", before,
			       frame       ? fingerprints_name(namer->fingerprints, frame)
			       : otherwise ? otherwise
					   : "[unknown]");
}

/* The names of libc's functions depend on whether its debug information is installed. */
static const struct frame *unless_in_libc(const struct frame *frame)
{
	return frame && !roles_is_language_runtime(frame->module) ? frame : NULL;
}

/* A crash within libc is its caller's, also where all code is the system's. */
static const struct frame *marked_frame(const struct stack *stack)
{
	const struct frame *origin = stack_origin_frame(stack);

	for (unsigned i = 0; !unless_in_libc(origin) && i < stack->count; i++)
		origin = stack->frames[i];
	return origin;
}

static void name_error_path(const struct namer *namer, struct parting parting, const struct stack *failure)
{
	add_place(namer, parting.failure);
	add_name(namer, "", parting.failure, NULL);
	add_name(namer, FINGERPRINT_AFTER, unless_in_libc(parting.failure_callee), failure->heap_function);
}

struct cause causes_find(struct contexts *contexts, struct fingerprints *fingerprints, enum cause_sort sort,
			 unsigned kind, const struct context *finding, const struct context *failure)
{
	g_autoptr(GPtrArray) finding_frames = contexts_whole_stack(contexts, finding, false);
	g_autoptr(GPtrArray) failure_frames = contexts_whole_stack(contexts, failure, false);
	const struct stack *found = contexts_stack(contexts, finding), *failed = contexts_stack(contexts, failure);
	struct parting parting = find_parting(finding_frames, failure_frames);

	if (sort != CAUSE_HANG && finding != failure && parting.finding && !unless_in_libc(parting.finding))
		return (struct cause){ 0 };
	while (failure_frames->len && !unless_in_libc(failure_frames->pdata[0]))
		g_ptr_array_remove_index(failure_frames, 0);
	parting = find_parting(finding_frames, failure_frames);

	bool is_in_driver = sort == CAUSE_LEFT_BEHIND ? is_driver(parting.finding, found)
						      : sort != CAUSE_REPLACED && is_driver(marked_frame(found), found);
	struct namer namer = { fingerprints, g_string_new(NULL), g_string_new(NULL) };

	g_string_printf(namer.identity, "%d %u", sort, kind);
	if (sort == CAUSE_REPLACED || sort == CAUSE_HANG) {
		add_place(&namer, marked_frame(failed));
		add_name(&namer, "", marked_frame(failed), NULL);
		add_name(&namer, sort == CAUSE_HANG ? " hangs" FINGERPRINT_AFTER : FINGERPRINT_AFTER, NULL,
			 failed->heap_function);
	} else if (sort == CAUSE_LEFT_BEHIND && !is_in_driver) {
		name_error_path(&namer, parting, failed);
	} else {
		const struct frame *marked = marked_frame(found);

		add_place(&namer, marked);
		add_name(&namer, "", marked, NULL);
		if (!is_driver(parting.finding, found) && marked && !is_same_function(marked, parting.finding)) {
			add_place(&namer, parting.finding);
			add_name(&namer, FINGERPRINT_SEPARATOR, parting.finding, NULL);
		}
		add_name(&namer, FINGERPRINT_AFTER, NULL, "a failure");
	}
	return (struct cause){ g_string_free(namer.identity, false), g_string_free(namer.functions, false),
			       is_in_driver, sort == CAUSE_FAULT && is_driver(parting.finding, found) };
}

void causes_clear(struct cause *cause)
{
	g_free(cause->identity);
	g_free(cause->functions);
}
