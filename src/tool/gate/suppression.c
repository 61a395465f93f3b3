#include "tool/gate/suppression.h"

#include "common/trace_format.h"

#include <string.h>

enum { MOST_NOTICES = 10 };

static void clear_step(void *step)
{
	g_free(((struct step *)step)->pattern);
}

static struct suppression *add_entry(GPtrArray *entries, const struct lines *lines)
{
	struct suppression *entry = g_new0(struct suppression, 1);

	entry->file = g_strdup(lines->name);
	entry->line = lines->number;
	entry->steps = g_array_new(false, false, sizeof(struct step));
	g_array_set_clear_func(entry->steps, clear_step);
	g_ptr_array_add(entries, entry);
	return entry;
}

void suppression_free(struct suppression *suppression)
{
	g_free(suppression->name);
	g_free(suppression->file);
	g_array_unref(suppression->steps);
	g_free(suppression->description);
	g_free(suppression);
}

static void add_step(struct suppression *entry, enum step_type type, const char *pattern)
{
	struct step step = { type, g_strdup(pattern) };

	g_array_append_val(entry->steps, step);
}

static char *next_line(struct lines *lines)
{
	char *line = lines_next(lines);

	while (line && *line == '#')
		line = lines_next(lines);
	return line;
}

/* What follows "KEYWORD:" on a line, or NULL. */
static const char *value_of(const char *line, const char *keyword)
{
	if (g_ascii_strncasecmp(line, keyword, strlen(keyword)) != 0)
		return NULL;
	line += strlen(keyword);
	line += strspn(line, " \t");
	return *line == ':' ? line + 1 + strspn(line + 1, " \t") : NULL;
}

static bool is_for_another_sanitizer(const char *line)
{
	static const char *const types[] = {
		"race",
		"race_top",
		"mutex",
		"signal",
		"deadlock",
		"called_from_lib",
		"interceptor_name",
		"interceptor_via_fun",
		"interceptor_via_lib",
		"odr_violation",
		"alloc_dealloc_mismatch",
		"alignment",
		"vptr",
		"vptr_check",
		"null",
		"bounds",
		"shift-base",
		"shift-exponent",
		"signed-integer-overflow",
		"unsigned-integer-overflow",
		"float-divide-by-zero",
		"function",
		"enum",
		"bool",
	};

	for (size_t i = 0; i < G_N_ELEMENTS(types); i++)
		if (value_of(line, types[i]))
			return true;
	return false;
}

/* LeakSanitizer's pattern may match any part of a name, unless ^ and $ tie it to the ends. */
static bool read_sanitizer_entry(struct lines *lines, const char *line, GPtrArray *entries, GError **error)
{
	const char *keyword = "leak", *pattern = value_of(line, keyword);
	unsigned targets = SUPPRESS_LEAKS | FINDING_RESOURCES;

	/* ThreadSanitizer's `thread:` is for the same finding. */
	for (int kind = 0; !pattern && kind < RESOURCE_KINDS; kind++) {
		keyword = resource_kind_names[kind];
		pattern = value_of(line, keyword);
		targets = FINDING_OF_RESOURCE(kind);
	}
	if (!pattern)
		return is_for_another_sanitizer(line) ||
		       lines_fail(lines, error, "expected 'leak:PATTERN' or '{', but found '%.80s'", line);
	if (!*pattern)
		return lines_fail(lines, error, "'%s:' needs a function, source file or library after it", keyword);
	struct suppression *entry = add_entry(entries, lines);
	bool starts = *pattern == '^', ends = g_str_has_suffix(pattern, "$");
	g_autofree char *glob = g_strdup_printf("%s%.*s%s", starts ? "" : "*", (int)strlen(pattern) - starts - ends,
						pattern + starts, ends ? "" : "*");

	entry->name = g_strconcat(keyword, ":", pattern, NULL);
	entry->targets = targets;
	entry->description = targets & SUPPRESS_LEAKS ? NULL : g_strdup(glob);
	add_step(entry, STEP_ELLIPSIS, NULL);
	add_step(entry, STEP_ANYTHING, glob);
	return true;
}

static bool names_tool(const char *tools, size_t length, const char *tool)
{
	g_autofree char *list = g_strndup(tools, length);
	g_auto(GStrv) names = g_strsplit(list, ",", -1);

	for (char **name = names; *name; name++)
		if (g_ascii_strcasecmp(g_strstrip(*name), tool) == 0)
			return true;
	return false;
}

/* Valgrind has no types for the other resources, and ignores an entry for another tool. */
static bool read_resource_type(struct lines *lines, const char *type, struct suppression *entry, GError **error)
{
	for (int kind = 0; kind < RESOURCE_KINDS; kind++)
		if (g_ascii_strcasecmp(type, resource_kind_names[kind]) == 0)
			entry->targets = FINDING_OF_RESOURCE(kind);
	return entry->targets ||
	       lines_fail(lines, error, "'%.80s' is not one of Descriptor, Stream, Mapping, Thread and Child", type);
}

static unsigned core_targets(const char *type)
{
	if (g_ascii_strcasecmp(type, "FdNotClosed") == 0)
		return FINDING_DESCRIPTORS | FINDING_STREAMS;
	return !g_ascii_strcasecmp(type, "FdBadClose") || !g_ascii_strcasecmp(type, "FdBadUse") ? SUPPRESS_CLOSE : 0;
}

/* Reads "Memcheck:Leak". The entry's targets stay 0 if it is not for leaktrace. */
static bool read_type(struct lines *lines, const char *line, struct suppression *entry, GPtrArray *notices,
		      GError **error)
{
	static const struct {
		const char *name;
		unsigned targets;
	} types[] = {
		{ "Leak", SUPPRESS_LEAKS },
		{ "Free", SUPPRESS_FREE },
		{ "Addr", SUPPRESS_ACCESS },
		{ "Cond" },
		{ "Value" },
		{ "Param" },
		{ "User" },
		{ "CoreMem" },
		{ "Jump" },
		{ "Overlap" },
		{ "Mempool" },
		{ "UnsafeZeroSize", SUPPRESS_REQUEST },
		{ "FishyValue", SUPPRESS_REQUEST },
		{ "ReallocZero", SUPPRESS_REQUEST },
		{ "BadAlign", SUPPRESS_REQUEST },
		{ "BadSize", SUPPRESS_REQUEST },
		{ "SizeMismatch", SUPPRESS_FREE },
		{ "AlignMismatch", SUPPRESS_FREE },
	};
	const char *colon = strchr(line, ':');

	if (!colon || value_of(line, "fun") || value_of(line, "obj") || value_of(line, "src") ||
	    value_of(line, "match-leak-kinds"))
		return lines_fail(lines, error,
				  "expected a type such as Memcheck:Leak after the entry's name, but found '%.80s'",
				  line);
	const char *type = colon + 1 + strspn(colon + 1, " \t");

	if (names_tool(line, (size_t)(colon - line), "leaktrace"))
		return read_resource_type(lines, type, entry, error);
	if (names_tool(line, (size_t)(colon - line), "CoreError"))
		entry->targets = core_targets(type);
	if (!names_tool(line, (size_t)(colon - line), "Memcheck"))
		return true;
	for (size_t i = 0; i < G_N_ELEMENTS(types); i++) {
		size_t length = strlen(types[i].name);

		entry->targets = types[i].targets;
		if (g_ascii_strncasecmp(type, types[i].name, length) == 0 &&
		    !type[length + strspn(type + length, "0123456789")])
			return true;
	}
	entry->targets = 0;
	if (notices->len < MOST_NOTICES)
		g_ptr_array_add(
			notices,
			g_strdup_printf(
				"%s:%u: the entry is skipped: '%.80s' is no type of Memcheck's that leaktrace knows",
				lines->name, lines->number, type));
	return true;
}

static bool read_kinds(struct lines *lines, const char *list, struct suppression *entry, GError **error)
{
	char cause[1];
	struct text unused = TEXT_OVER(cause);
	unsigned kinds = 0;

	if (!*list || !options_parse_findings(list, &kinds, &unused) ||
	    (kinds != FINDING_ALL && kinds > SUPPRESS_LEAKS))
		return lines_fail(
			lines, error,
			"match-leak-kinds takes all, none, or a list of definite, indirect, possible and reachable, "
			"not '%.80s'",
			list);
	entry->targets = kinds & SUPPRESS_LEAKS;
	return true;
}

static bool read_step(struct lines *lines, const char *line, struct suppression *entry, GError **error)
{
	static const char *const keywords[] = { [STEP_FUNCTION] = "fun", [STEP_OBJECT] = "obj", [STEP_SOURCE] = "src" };
	const char *kinds = value_of(line, "match-leak-kinds");

	if (kinds && entry->targets & SUPPRESS_LEAKS)
		return read_kinds(lines, kinds, entry, error);
	/* FishyValue names the argument, as in "malloc(size)". */
	if (entry->targets == SUPPRESS_REQUEST && !entry->steps->len && !strchr(line, ':') &&
	    g_str_has_suffix(line, ")"))
		return true;
	if (strcmp(line, "...") == 0) {
		add_step(entry, STEP_ELLIPSIS, NULL);
		return true;
	}
	for (enum step_type type = 0; type < G_N_ELEMENTS(keywords); type++) {
		const char *pattern = value_of(line, keywords[type]);

		if (pattern) {
			/* Valgrind shows a symbol's version, as in realpath@@GLIBC_2.3. */
			g_autofree char *plain =
				g_strndup(pattern, type == STEP_FUNCTION ? strcspn(pattern, "@") : strlen(pattern));

			add_step(entry, type, plain);
			return *pattern || lines_fail(lines, error, "'%s:' needs a pattern after it", keywords[type]);
		}
	}
	return lines_fail(lines, error, "expected fun:, obj:, src:, ... or '}', but found '%.80s'", line);
}

static bool has_frame(const struct suppression *entry)
{
	for (unsigned i = 0; i < entry->steps->len; i++)
		if (g_array_index(entry->steps, struct step, i).type != STEP_ELLIPSIS)
			return true;
	return false;
}

/* The function of resources that a name such as "__fopen_internal" or "open64" belongs to, or NULL. */
static const char *resource_function_in(const char *pattern)
{
	const char *name = pattern + strspn(pattern, "_"), *found = NULL;

	for (enum heap_function function = FUNCTION_OPEN; function < HEAP_FUNCTIONS; function++) {
		const char *candidate = heap_function_names[function];
		const char *place =
			name == pattern ? (g_str_has_prefix(name, candidate) ? name : NULL) : strstr(name, candidate);
		const char *rest = place ? place + strlen(candidate) : NULL;

		if (rest && name == pattern && *rest && *rest != '@' && !g_str_has_prefix(rest, "64") &&
		    !g_str_equal(rest, "_tail"))
			continue;
		if (rest && (!found || strlen(candidate) > strlen(found)))
			found = candidate;
	}
	return found;
}

/*
 * Valgrind's stack of a descriptor starts at the system call, within libc. leaktrace's starts at the function that the
 * program called, so that one step replaces those before it.
 */
static void skip_libc_steps(struct suppression *entry)
{
	const char *outermost = NULL;
	unsigned count = 0;

	for (unsigned i = 0; i < entry->steps->len; i++) {
		const struct step *step = &g_array_index(entry->steps, struct step, i);
		bool is_function = step->type == STEP_FUNCTION && !g_str_has_prefix(step->pattern, "_Z");
		const char *function = is_function ? resource_function_in(step->pattern) : NULL;

		if (!function && !(is_function && *step->pattern == '_') &&
		    !(step->type == STEP_OBJECT && strstr(step->pattern, "libc.so")))
			break;
		outermost = function ? function : outermost;
		count = function || step->type == STEP_OBJECT ? i + 1 : count;
	}
	if (!outermost)
		return;
	struct step first = { STEP_FUNCTION, g_strdup(outermost) };

	g_array_prepend_val(g_array_remove_range(entry->steps, 0, count), first);
}

static bool read_valgrind_entry(struct lines *lines, GPtrArray *entries, GPtrArray *notices, GError **error)
{
	struct suppression *entry = add_entry(entries, lines);
	const char *line = NULL;
	unsigned count = 0;

	for (; (line = next_line(lines)) && strcmp(line, "}") != 0 && strcmp(line, "{") != 0; count++) {
		if (count == 0)
			entry->name = g_strdup(line);
		else if (count == 1 ? !read_type(lines, line, entry, notices, error)
				    : entry->targets && !read_step(lines, line, entry, error))
			return false;
	}
	if (!line || *line == '{') {
		lines->number = entry->line;
		return lines_fail(lines, error, "the entry that starts here has no closing '}'");
	}
	if (count < 2 || (entry->targets && !has_frame(entry)))
		return lines_fail(lines, error,
				  "an entry needs a name, a type and at least one fun:, obj: or src: line");
	if (entry->targets & (FINDING_DESCRIPTORS | FINDING_STREAMS | SUPPRESS_CLOSE))
		skip_libc_steps(entry);
	if (!entry->targets)
		g_ptr_array_remove_index(entries, entries->len - 1);
	return true;
}

bool suppression_read_all(struct lines *lines, GPtrArray *entries, GPtrArray *notices, GError **error)
{
	for (const char *line; (line = next_line(lines));)
		if (strcmp(line, "{") == 0 ? !read_valgrind_entry(lines, entries, notices, error)
					   : !read_sanitizer_entry(lines, line, entries, error))
			return false;
	return true;
}
