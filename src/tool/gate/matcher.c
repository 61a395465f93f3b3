#include "tool/gate/matcher.h"

#include "tool/base/table.h"
#include "tool/gate/patterns.h"
#include "tool/model/roles.h"

#include <stdlib.h>
#include <string.h>

struct state {
	struct state *ellipsis; /* where "..." leads from here */
	bool repeats;           /* it was reached by "...", and so stays on any frame */
	GSList *entries;        /* that end here */
	uint64_t round;         /* in which it was last reached */
};

struct matcher {
	struct contexts *contexts;
	struct patterns *patterns[STEP_ELLIPSIS];
	struct state *start;
	GPtrArray *states;
	GHashTable *edges;   /* state, by state and pattern */
	GHashTable *matches; /* the patterns that a frame matches, by frame or heap function */
	GHashTable *answers; /* entry or &no_entry, by context and targets */
	uint64_t round;
};

/* The state of matching one stack against the trie. */
struct walk {
	struct matcher *matcher;
	unsigned targets;
	GPtrArray *active;
	struct suppression *found;
};

static struct suppression no_entry;

/* Valgrind's names for each heap function, or for those that its versions implement the function with. */
#define LIBC_NAMES(id, symbol, call, ...) { __VA_ARGS__ },
#define OTHER_NAMES(id, name, family, call, ...) { __VA_ARGS__ },
static const char *const valgrind_names[HEAP_FUNCTIONS][7] = { HEAP_FUNCTION_TABLE(LIBC_NAMES, OTHER_NAMES) };

const char *matcher_valgrind_name(enum heap_function function)
{
	return valgrind_names[function][0] ? valgrind_names[function][0] : heap_function_names[function];
}

static void free_state(void *state)
{
	g_slist_free(((struct state *)state)->entries);
	g_free(state);
}

static struct state *new_state(struct matcher *matcher, bool repeats)
{
	struct state *state = g_new0(struct state, 1);

	state->repeats = repeats;
	g_ptr_array_add(matcher->states, state);
	return state;
}

static struct state *extend(struct matcher *matcher, struct state *state, const struct step *step)
{
	if (step->type == STEP_ELLIPSIS) {
		if (!state->repeats && !state->ellipsis)
			state->ellipsis = new_state(matcher, true);
		return state->repeats ? state : state->ellipsis;
	}
	struct key edge = KEY(state, patterns_add(matcher->patterns[step->type], step->pattern));
	struct state *next = table_find(matcher->edges, edge);

	return next ? next : table_put(matcher->edges, edge, new_state(matcher, false));
}

struct matcher *matcher_new(const GPtrArray *entries, struct contexts *contexts)
{
	struct matcher *matcher = g_new0(struct matcher, 1);

	matcher->contexts = contexts;
	for (int type = 0; type < STEP_ELLIPSIS; type++)
		matcher->patterns[type] = patterns_new();
	matcher->states = g_ptr_array_new_with_free_func(free_state);
	matcher->edges = table_new(NULL);
	matcher->matches = table_new((GDestroyNotify)g_ptr_array_unref);
	matcher->answers = table_new(NULL);
	matcher->start = new_state(matcher, false);
	/* Backwards, so that of equal entries the first is found. */
	for (unsigned i = entries->len; i--;) {
		struct suppression *entry = entries->pdata[i];
		struct state *state = matcher->start;

		for (unsigned step = 0; step < entry->steps->len; step++)
			state = extend(matcher, state, &g_array_index(entry->steps, struct step, step));
		state->entries = g_slist_prepend(state->entries, entry);
	}
	return matcher;
}

void matcher_free(struct matcher *matcher)
{
	for (int type = 0; type < STEP_ELLIPSIS; type++)
		patterns_free(matcher->patterns[type]);
	g_ptr_array_unref(matcher->states);
	g_hash_table_unref(matcher->edges);
	g_hash_table_unref(matcher->matches);
	g_hash_table_unref(matcher->answers);
	g_free(matcher);
}

static void match_function(struct matcher *matcher, const char *name, GPtrArray *matches)
{
	patterns_match(matcher->patterns[STEP_FUNCTION], name, matches);
	patterns_match(matcher->patterns[STEP_ANYTHING], name, matches);
}

/* One function of glibc's has many names, and which of them a checker shows depends on the symbols at hand. */
static void match_libc_aliases(struct matcher *matcher, const char *name, GPtrArray *matches)
{
	static const char *const prefixes[] = { "__GI___libc_", "__GI__IO_", "__GI___", "__GI__", "__GI_", "_IO_new_",
						"_IO_",         "__libc_",   "__new_",  "__",     "" };
	size_t own = 0;

	while (!g_str_has_prefix(name, prefixes[own]))
		own++;
	g_autofree char *base = g_strdup(name + strlen(prefixes[own]));

	base[strcspn(base, "@")] = '\0';
	if (g_str_has_suffix(base, "64"))
		base[strlen(base) - strlen("64")] = '\0';
	for (size_t i = 0; i < 2 * G_N_ELEMENTS(prefixes); i++) {
		g_autofree char *alias = g_strconcat(prefixes[i / 2], base, i % 2 ? "64" : "", NULL);

		patterns_match(matcher->patterns[STEP_FUNCTION], alias, matches);
	}
	patterns_match(matcher->patterns[STEP_ANYTHING], base, matches);
}

static void match_names(struct matcher *matcher, const struct frame *frame, GPtrArray *matches)
{
	match_function(matcher, frame->function, matches);
	if (frame->name != frame->function)
		match_function(matcher, frame->name, matches);
	/* LeakSanitizer sees no mangled names: parts of them would match by accident. */
	patterns_match(matcher->patterns[STEP_FUNCTION], frame->linkage ? frame->linkage : "???", matches);
	patterns_match(matcher->patterns[STEP_FUNCTION], frame->alias, matches);
	if (frame->name && roles_is_c_library(frame->module))
		match_libc_aliases(matcher, frame->name, matches);
	/* LeakSanitizer's name for code that is gone. */
	if (frame->language != LANGUAGE_PYTHON && (!frame->module || frame->module->was_unloaded))
		patterns_match(matcher->patterns[STEP_ANYTHING], "<unknown module>", matches);
	if (frame->name && (g_str_has_prefix(frame->name, "__libc_start_") || strcmp(frame->name, "_start") == 0))
		patterns_match(matcher->patterns[STEP_FUNCTION], "(below main)", matches);
}

static void match_source(struct matcher *matcher, const struct frame *frame, GPtrArray *matches)
{
	g_autofree char *name = g_path_get_basename(frame->file);
	g_autofree char *with_line = g_strdup_printf("%s:%u", name, frame->line);

	patterns_match(matcher->patterns[STEP_ANYTHING], frame->file, matches);
	patterns_match(matcher->patterns[STEP_SOURCE], frame->file, matches);
	patterns_match(matcher->patterns[STEP_SOURCE], name, matches);
	patterns_match(matcher->patterns[STEP_SOURCE], with_line, matches);
}

/* The other tools know a library by the file that its name leads to. */
static const GPtrArray *module_matches(struct matcher *matcher, const struct module *module)
{
	GPtrArray *matches = table_find(matcher->matches, KEY(module));

	if (matches)
		return matches;
	g_autofree char *real = realpath(module->path, NULL);
	const char *paths[] = { module->path, real };

	matches = g_ptr_array_new();
	for (size_t i = 0; i < G_N_ELEMENTS(paths); i++) {
		patterns_match(matcher->patterns[STEP_OBJECT], paths[i], matches);
		patterns_match(matcher->patterns[STEP_ANYTHING], paths[i], matches);
	}
	return table_put(matcher->matches, KEY(module), matches);
}

static const GPtrArray *frame_matches(struct matcher *matcher, const struct frame *frame)
{
	GPtrArray *matches = table_find(matcher->matches, KEY(frame));

	if (matches)
		return matches;
	matches = g_ptr_array_new();
	match_names(matcher, frame, matches);
	if (frame->file)
		match_source(matcher, frame, matches);
	if (frame->module)
		g_ptr_array_extend(matches, (GPtrArray *)module_matches(matcher, frame->module), NULL, NULL);
	else
		patterns_match(matcher->patterns[STEP_OBJECT], "???", matches);
	return table_put(matcher->matches, KEY(frame), matches);
}

static const GPtrArray *heap_function_matches(struct matcher *matcher, enum heap_function function)
{
	GPtrArray *matches = table_find(matcher->matches, KEY(NULL, function));

	if (matches)
		return matches;
	matches = g_ptr_array_new();
	match_function(matcher, heap_function_names[function], matches);
	for (const char *const *name = valgrind_names[function]; *name; name++)
		patterns_match(matcher->patterns[STEP_FUNCTION], *name, matches);
	patterns_match(matcher->patterns[STEP_OBJECT], "/usr/libexec/valgrind/vgpreload_memcheck-amd64-linux.so",
		       matches);
	patterns_match(matcher->patterns[STEP_OBJECT], "/usr/lib/valgrind/vgpreload_memcheck-amd64-linux.so", matches);
	patterns_match(matcher->patterns[STEP_SOURCE], "vg_replace_malloc.c", matches);
	return table_put(matcher->matches, KEY(NULL, function), matches);
}

static void reach(struct walk *walk, struct state *state)
{
	for (; state && state->round != walk->matcher->round; state = state->ellipsis) {
		state->round = walk->matcher->round;
		g_ptr_array_add(walk->active, state);
		for (const GSList *link = state->entries; link && !walk->found; link = link->next)
			if (((struct suppression *)link->data)->targets & walk->targets)
				walk->found = link->data;
	}
}

/* Moves over one frame. An optional frame is one that the entry's author may never have seen. */
static void advance(struct walk *walk, const GPtrArray *matches, bool optional)
{
	g_autoptr(GPtrArray) before = walk->active;

	walk->active = g_ptr_array_new();
	walk->matcher->round++;
	for (unsigned i = 0; i < before->len; i++) {
		struct state *state = before->pdata[i];

		if (state->repeats || optional)
			reach(walk, state);
		for (unsigned match = 0; match < matches->len; match++)
			reach(walk, table_find(walk->matcher->edges, KEY(state, matches->pdata[match])));
	}
}

/* Valgrind may show one heap function calling another, as posix_memalign does memalign. */
static void advance_over_heap_function(struct walk *walk, enum heap_function function)
{
	const GPtrArray *matches = heap_function_matches(walk->matcher, function);

	advance(walk, matches, heap_function_is_request(function));
	if (heap_function_family(function) == FAMILY_MALLOC && valgrind_names[function][1]) {
		g_autoptr(GPtrArray) outer = g_ptr_array_new();

		patterns_match(walk->matcher->patterns[STEP_FUNCTION], heap_function_names[function], outer);
		advance(walk, outer, true);
	}
}

static struct suppression *walk_stack(struct matcher *matcher, const struct context *context, unsigned targets)
{
	struct walk walk = { .matcher = matcher, .targets = targets, .active = g_ptr_array_new() };

	matcher->round++;
	reach(&walk, matcher->start);
	if (context->location->kind == FRAME_FUNCTION)
		advance_over_heap_function(&walk, (enum heap_function)context->location->value);
	if (walk.active->len && !walk.found) {
		g_autoptr(GPtrArray) frames = contexts_whole_stack(matcher->contexts, context, true);

		for (unsigned i = 0; i < frames->len && walk.active->len && !walk.found; i++) {
			const struct frame *frame = frames->pdata[i];

			advance(&walk, frame_matches(matcher, frame),
				frame->inlined || frame->tail_call || frame->language == LANGUAGE_PYTHON);
		}
	}
	g_ptr_array_unref(walk.active);
	return walk.found;
}

const struct suppression *matcher_find(struct matcher *matcher, const struct context *context, unsigned targets)
{
	struct suppression *entry = table_find(matcher->answers, KEY(context, targets));

	if (!entry) {
		entry = walk_stack(matcher, context, targets);
		entry = table_put(matcher->answers, KEY(context, targets), entry ? entry : &no_entry);
	}
	if (entry == &no_entry)
		return NULL;
	entry->used = true;
	return entry;
}
