#include "tool/symbols/names.h"

#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

bool names_is_mangled(const char *symbol)
{
	return g_str_has_prefix(symbol, "_Z") || (g_str_has_prefix(symbol, "_R") && symbol[2] &&
						  strchr("NICMXY", symbol[2]) && strpbrk(symbol, "0123456789"));
}

/* Drops symbol versions, the suffixes of a compiler's clones, and the prefixes of internal aliases. */
static char *undecorate(const char *symbol)
{
	static const char *const prefixes[] = { "__GI_", "__builtin_" };
	static const char *const suffixes[] = { "@",      ".isra",     ".constprop",  ".part",   ".cold",
						".llvm.", ".lto_priv", ".localalias", ".__uniq", ".specialized" };

	for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
		if (g_str_has_prefix(symbol, prefixes[i]))
			symbol += strlen(prefixes[i]);
	char *plain = g_strdup(symbol);

	for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
		char *suffix = strstr(plain, suffixes[i]);

		/* Rust writes "::" as ".." inside a mangled name. */
		if (suffix && suffix > plain && suffix[-1] != '.')
			*suffix = '\0';
	}
	return plain;
}

static const char *take(struct symbols *symbols, char *demangled)
{
	const char *interned = symbols_intern(symbols, demangled);

	free(demangled);
	return interned;
}

void names_describe(struct symbols *symbols, const char *symbol, struct frame *frame)
{
	g_autofree char *plain = undecorate(symbol);

	frame->function = frame->name = frame->linkage = symbols_intern(symbols, plain);
	if (!names_is_mangled(plain))
		return;
	const char *rust = take(symbols, rust_demangle(plain, 0));
	const char *full = rust ? NULL : take(symbols, cplus_demangle_v3(plain, DMGL_PARAMS | DMGL_ANSI));

	if (rust) {
		frame->function = frame->name = rust;
		frame->language = LANGUAGE_RUST;
	} else if (full) {
		const char *name = take(symbols, cplus_demangle_v3(plain, DMGL_ANSI));

		frame->function = full;
		frame->name = name ? name : full;
		frame->language = LANGUAGE_CPP;
	}
}

/* The length of "operator<<" or the like at `at`, whose brackets do not nest; else 0. */
static size_t operator_length(const char *name, const char *at)
{
	static const char word[] = "operator";

	if (!g_str_has_prefix(at, word) || (at > name && at[-1] != ':'))
		return 0;
	const char *sign = at + strlen(word);

	if (g_str_has_prefix(sign, "()") || g_str_has_prefix(sign, "[]"))
		return strlen(word) + 2;
	if (g_str_has_prefix(sign, " new []") || g_str_has_prefix(sign, " delete []"))
		return 0;
	return strlen(word) + strspn(sign, "<>=-*");
}

char *names_portable(const char *name)
{
	GString *portable = g_string_new(NULL);
	unsigned depth = 0;

	for (const char *at = name; *at;) {
		size_t length = depth ? 0 : operator_length(name, at);

		/* A leading bracket is Rust's <Type as Trait>, which is the name itself. */
		if (length || (at == name && *at == '<')) {
			length = MAX(length, 1);
			g_string_append_len(portable, at, (gssize)length);
			at += length;
			continue;
		}
		if (strchr("<([", *at))
			depth++;
		else if (depth && strchr(">)]", *at))
			depth--;
		else if (!depth)
			g_string_append_c(portable, *at);
		at++;
	}
	if (strstr(portable->str, "{lambda") || strstr(portable->str, "$_") || strstr(portable->str, "{unnamed"))
		g_string_assign(portable, "{lambda}");
	g_string_replace(portable, "::::", "::", 0);
	if (g_str_has_prefix(portable->str, "::"))
		g_string_erase(portable, 0, 2);
	return g_strchomp(g_string_free(portable, false));
}
