#include "tool/gate/fingerprint.h"

#include "tool/base/message.h"
#include "tool/symbols/names.h"

#include <string.h>

/* Keeps a baseline's lines well within what its reader takes. */
enum { NAME_LIMIT = 1000 };

struct fingerprints {
	struct contexts *contexts;
	GHashTable *by_functions, *by_context;
	GHashTable *names; /* by a frame's name, or by its module if it has none */
};

static void free_fingerprint(void *fingerprint)
{
	g_free(((struct fingerprint *)fingerprint)->functions);
	g_free(fingerprint);
}

struct fingerprints *fingerprints_new(struct contexts *contexts)
{
	struct fingerprints *fingerprints = g_new(struct fingerprints, 1);

	*fingerprints = (struct fingerprints){
		.contexts = contexts,
		.by_functions = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, free_fingerprint),
		.by_context = g_hash_table_new(NULL, NULL),
		.names = g_hash_table_new_full(NULL, NULL, NULL, g_free),
	};
	return fingerprints;
}

void fingerprints_free(struct fingerprints *fingerprints)
{
	g_hash_table_unref(fingerprints->by_functions);
	g_hash_table_unref(fingerprints->by_context);
	g_hash_table_unref(fingerprints->names);
	g_free(fingerprints);
}

const struct fingerprint *fingerprints_of_functions(struct fingerprints *fingerprints, const char *functions)
{
	struct fingerprint *fingerprint = g_hash_table_lookup(fingerprints->by_functions, functions);

	if (!fingerprint) {
		g_autofree char *hash = g_compute_checksum_for_string(G_CHECKSUM_SHA256, functions, -1);

		fingerprint = g_new(struct fingerprint, 1);
		g_strlcpy(fingerprint->digits, hash, sizeof fingerprint->digits);
		fingerprint->functions = g_strdup(functions);
		fingerprint->is_injected = strstr(functions, FINGERPRINT_AFTER) != NULL;
		g_hash_table_insert(fingerprints->by_functions, fingerprint->functions, fingerprint);
	}
	return fingerprint;
}

/* Rust's two manglings differ in "<Type>::method", "function::" and "{closure#1}". This gives the older spelling. */
static char *as_in_older_rust(const char *functions)
{
	static const char *const changes[][2] = { { "\\{(?:closure|async_fn|async_block)_[0-9]+\\}", "{{closure}}" },
						  { "\\{(impl|shim:\\w+)_[0-9]+\\}", "{{\\1}}" },
						  { "(^| )<([\\w:]+)>::", "\\1\\2::" },
						  { "::($| )", "\\1" } };
	static GRegex *regexes[G_N_ELEMENTS(changes)];
	char *text = g_strdup(functions);

	for (size_t i = 0; strstr(functions, "::") && i < G_N_ELEMENTS(changes); i++) {
		regexes[i] = regexes[i] ? regexes[i] : g_regex_new(changes[i][0], G_REGEX_RAW, 0, NULL);

		char *changed = g_regex_replace(regexes[i], text, -1, 0, changes[i][1], 0, NULL);

		g_free(changed ? text : NULL);
		text = changed ? changed : text;
	}
	return text;
}

/*
 * Catch2 and doctest number the functions, classes and namespaces of tests. The function that runs a file's
 * constructors is named after the file's first symbol, which may be a test's.
 */
char *fingerprints_drop_numbers(const char *functions)
{
	static const char pattern[] = "(?:C_A_T_C_H_[A-Z_]*|CATCH2_INTERNAL_[A-Z_]*|DOCTEST_ANON_[A-Z_]*)\\K[0-9]+|"
				      "__cxx_global_var_init\\K\\.[0-9]+|_GLOBAL__sub_I_\\K[^ ]+";
	static GRegex *regex;

	if (!strstr(functions, "C_A_T_C_H_") && !strstr(functions, "CATCH2_") && !strstr(functions, "DOCTEST_") &&
	    !strstr(functions, "__cxx_") && !strstr(functions, "_GLOBAL_"))
		return as_in_older_rust(functions);
	regex = regex ? regex : g_regex_new(pattern, G_REGEX_RAW, 0, NULL);

	char *plain = g_regex_replace_literal(regex, functions, -1, 0, "", 0, NULL);

	return plain ? plain : g_strdup(functions);
}

/* A function without a name is given its module's name, without the version. */
static char *spell(const struct frame *frame)
{
	const char *module = frame->module ? frame->module->name : "unknown", *version = strstr(module, ".so.");
	g_autofree char *portable = frame->name ? names_portable(frame->name) : NULL;
	/* In a baseline, '#' starts a comment. */
	g_autofree char *name = portable ? fingerprints_drop_numbers(g_strdelimit(portable, "#", '_')) : NULL;

	if (!name || !*name) {
		g_free(name);
		name = g_strdup_printf(
			"[%.*s]", (int)(version ? (size_t)(version - module) + strlen(".so") : strlen(module)), module);
	}
	name[MIN(strlen(name), NAME_LIMIT)] = '\0';
	return g_strstrip(g_strdelimit(message_printable(name), "#", '_'));
}

const char *fingerprints_name(struct fingerprints *fingerprints, const struct frame *frame)
{
	void *key = frame->name ? (void *)frame->name : (void *)frame->module;
	char *name = g_hash_table_lookup(fingerprints->names, key);

	if (!name) {
		name = spell(frame);
		g_hash_table_insert(fingerprints->names, key, name);
	}
	return name;
}

/* Without debug information, only its name tells that a template came from the C++ library. */
static bool is_own(const struct frame *frame)
{
	return !frame->system && !(frame->name && (g_str_has_prefix(frame->name, "std::") ||
						   g_str_has_prefix(frame->name, "__gnu_cxx::")));
}

/* A name counts once, so that the depth of a recursion, and the halves of a split function, make no difference. */
static void collect_names(struct fingerprints *fingerprints, const GPtrArray *frames, bool only_own, GPtrArray *names)
{
	for (unsigned i = 0; i < frames->len && names->len < FINGERPRINT_FUNCTIONS; i++) {
		const char *name = !only_own || is_own(frames->pdata[i])
					   ? fingerprints_name(fingerprints, frames->pdata[i])
					   : NULL;

		if (name && !g_ptr_array_find_with_equal_func(names, name, g_str_equal, NULL))
			g_ptr_array_add(names, (char *)name);
	}
}

const struct fingerprint *fingerprints_of_context(struct fingerprints *fingerprints, const struct context *context)
{
	const struct fingerprint *fingerprint = g_hash_table_lookup(fingerprints->by_context, context);

	if (fingerprint)
		return fingerprint;
	g_autoptr(GPtrArray) frames = contexts_whole_stack(fingerprints->contexts, context, false);
	g_autoptr(GPtrArray) names = g_ptr_array_new();

	collect_names(fingerprints, frames, true, names);
	if (!names->len)
		collect_names(fingerprints, frames, false, names);
	g_ptr_array_add(names, NULL);

	g_autofree char *functions = g_strjoinv(FINGERPRINT_SEPARATOR, (char **)names->pdata);

	fingerprint = fingerprints_of_functions(fingerprints, *functions ? functions : "[unknown]");
	g_hash_table_insert(fingerprints->by_context, (void *)context, (void *)fingerprint);
	return fingerprint;
}

const struct fingerprint *fingerprints_of_finding(struct fingerprints *fingerprints, const struct context *context,
						  const struct injection *injection)
{
	return injection && injection->functions ? fingerprints_of_functions(fingerprints, injection->functions)
						 : fingerprints_of_context(fingerprints, context);
}
