#include "tool/model/roles.h"

#include "tool/symbols/names.h"

#include <string.h>

enum { WORD_LIMIT = 8, WORD_SIZE = 24, SHORT_PREFIX = 4, SHORTEST_PART = 3 };

/* Each of these lists has a blank before and after every word. */
static const char wrapper_endings[] = " malloc malloc0 calloc realloc zalloc reallocarray memalign strdup strndup "
				      "wcsdup memdup asprintf ";
static const char allocation_verbs[] = " alloc alloc0 allocate reallocate xalloc palloc xnew ";
static const char growth_verbs[] = " ensure grow reserve resize expand enlarge rehash ";
static const char container_verbs[] = " append cat clone concat copy cpy dup duplicate emplace extend insert "
				      "prepend printf push put sprintf ";
static const char containers[] = " allocator arena array buf buffer bytes darray deque dict dynarray hash hashmap "
				 "hashtable list map mem memory mempool obstack pool queue slab slist vec vector ";
static const char strings[] = " dstr sds str strbuf strbuffer string strings wstring ";
static const char fillers[] = " aligned at back capacity char checked default die do dynamic for front if impl "
			      "internal last len make many maybe multiple n needed or raw safe size small space "
			      "table try usable x zero zeroed ";

static bool is_listed(const char *list, const char *word)
{
	size_t length = strlen(word);

	for (const char *at = list; length && (at = strstr(at + 1, word));)
		if (at[-1] == ' ' && at[length] == ' ')
			return true;
	return false;
}

static bool starts_with_any(const char *text, const char *const *prefixes)
{
	while (text && *prefixes && !g_str_has_prefix(text, *prefixes))
		prefixes++;
	return text && *prefixes;
}

static bool contains_any(const char *text, const char *const *parts)
{
	while (text && *parts && !strstr(text, *parts))
		parts++;
	return text && *parts;
}

bool roles_is_c_library(const struct module *module)
{
	static const char *const names[] = { "libc.so", "libpthread.so", "libdl.so", "librt.so", "libutil.so", NULL };

	return module && starts_with_any(module->name, names);
}

bool roles_is_language_runtime(const struct module *module)
{
	static const char *const names[] = { "ld-linux", "libstdc++.so", "libc++abi.so", "libgcc_s.so", NULL };

	return roles_is_c_library(module) || (module && starts_with_any(module->name, names));
}

bool roles_is_system_library(const struct module *module)
{
	return module && module->system && strstr(module->name, ".so");
}

static bool is_rust_harness(const struct frame *frame)
{
	return frame->file && g_str_has_prefix(frame->file, "/rustc/") && strstr(frame->file, "/library/test/");
}

static bool is_framework(const struct frame *frame)
{
	static const char *const names[] = { "testing::",       "Catch::",    "doctest::",     "srunner_",
					     "tcase_run_",      "cmocka_run", "_cmocka_run",   "UnityDefaultTestRun",
					     "UnityTestRunner", "UnityMain",  "RUN_ALL_TESTS", NULL };
	static const char *const modules[] = { "libgtest", "libgmock", "libCatch2", "libcheck.so", "libcmocka", NULL };

	/* A test may be declared in the framework's namespace. */
	if (frame->name && g_str_has_suffix(frame->name, "::TestBody"))
		return false;
	return starts_with_any(frame->name, names) || is_rust_harness(frame) ||
	       (frame->module && starts_with_any(frame->module->name, modules));
}

bool roles_runs_tests(const struct frame *frame)
{
	/* Of the names that start like these, only the runners count. */
	static const char *const others[] = { "testing::", "Catch::", "doctest::", "UnityMain", NULL };
	static const char *const runners[] = { "testing::Test::",
					       "testing::TestInfo::Run",
					       "testing::TestSuite::Run",
					       "testing::TestCase::Run",
					       "testing::UnitTest::Run",
					       "testing::internal::UnitTestImpl::RunAllTests",
					       "testing::internal::HandleExceptionsInMethod",
					       "testing::internal::HandleSehExceptionsInMethod",
					       "Catch::RunContext::run",
					       "Catch::RunContext::invoke",
					       "Catch::Session::run",
					       "doctest::Context::run",
					       NULL };

	return is_framework(frame) && (!starts_with_any(frame->name, others) || starts_with_any(frame->name, runners));
}

/* Rust names a method of a trait "<Type as Trait>::method". It is the library's if the type is, or is a plain one. */
static bool is_rust_library(const char *name)
{
	static const char *const crates[] = { "alloc::", "core::", "std::", "hashbrown::", "__rustc::", NULL };
	const char *type = name + strspn(name, "<&*[("), *trait = strstr(type, " as ");

	if (g_str_has_prefix(type, "mut "))
		type += strlen("mut ");
	if (starts_with_any(type, crates))
		return true;
	const char *path = strstr(type, "::");

	return *name == '<' && (!trait || starts_with_any(trait + strlen(" as "), crates)) &&
	       (!path || path > (trait ? trait : strchr(type, '>')));
}

static bool is_library(const struct frame *frame)
{
	static const char *const names[] = { "std::", "__gnu_cxx::", "__rust_", "__rdl_", "operator new", NULL };
	static const char *const header_libraries[] = { "boost::", "absl::", "fmt::", "nlohmann::", "Eigen::", NULL };
	static const char *const directories[] = { "/usr/local/include/",
						   "/.cargo/registry/",
						   "/rust/deps/",
						   "/lib/rustlib/",
						   "/.conan",
						   "/vcpkg_installed/",
						   NULL };

	if (frame->system || contains_any(frame->file, directories) || starts_with_any(frame->name, names))
		return true;
	/* With a file, that decides: these may be the project that is being checked. */
	if (!frame->file && starts_with_any(frame->name, header_libraries))
		return true;
	return frame->language == LANGUAGE_RUST && frame->name && is_rust_library(frame->name);
}

enum role roles_of(const struct frame *frame)
{
	if (is_framework(frame))
		return ROLE_FRAMEWORK;
	return is_library(frame) ? ROLE_LIBRARY : ROLE_OWN;
}

struct name_words {
	unsigned count; /* 0 if there are too many */
	char word[WORD_LIMIT][WORD_SIZE];
};

/* Splits at punctuation and where a capital follows a small letter, and makes all letters small. */
static struct name_words split(const char *name, size_t size)
{
	struct name_words words = { 0 };
	size_t length = 0;

	for (size_t i = 0; i < size; i++) {
		if (!g_ascii_isalnum(name[i]) || (i && g_ascii_isupper(name[i]) && g_ascii_islower(name[i - 1])))
			length = 0;
		if (!g_ascii_isalnum(name[i]))
			continue;
		if (!length && words.count++ == WORD_LIMIT)
			return (struct name_words){ 0 };
		if (length < WORD_SIZE - 1)
			words.word[words.count - 1][length++] = g_ascii_tolower(name[i]);
	}
	return words;
}

/* "xmalloc" and "sdsrealloc" are one word each. */
static bool ends_like_wrapper(const char *word)
{
	for (; *word; word++)
		if (is_listed(wrapper_endings, word))
			return true;
	return false;
}

/* The function with its class, but without namespaces. */
static const char *last_two_parts(const char *name)
{
	const char *last = g_strrstr(name, "::"), *before = last ? g_strrstr_len(name, last - name, "::") : NULL;

	return before ? before + strlen("::") : name;
}

enum meaning {
	ALLOCATES = 1 << 0,
	GROWS = 1 << 1,
	FILLS = 1 << 2,
	CREATES = 1 << 3,
	CONTAINER = 1 << 4,
	STRING = 1 << 5,
	ROOM = 1 << 6,
	FILLER = 1 << 7,
};

static unsigned meaning_of_word(const char *word)
{
	static const struct {
		const char *words;
		unsigned meaning;
	} table[] = { { allocation_verbs, ALLOCATES },
		      { growth_verbs, GROWS },
		      { container_verbs, FILLS },
		      { " room ", ROOM },
		      { " new ", CREATES },
		      { containers, CONTAINER },
		      { strings, CONTAINER | STRING },
		      { fillers, FILLER } };

	for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
		if (is_listed(table[i].words, word))
			return table[i].meaning;
	return 0;
}

/* A set of enum meaning; 0 if it is no general word. Several may be run together, as in "sdscatlen". */
static unsigned meaning_of(const char *word)
{
	unsigned meaning = meaning_of_word(word);
	size_t length = strlen(word);

	for (size_t cut = SHORTEST_PART; !meaning && cut + SHORTEST_PART <= length; cut++) {
		char start[WORD_SIZE];

		g_strlcpy(start, word, cut + 1);
		unsigned first = meaning_of_word(start), rest = first ? meaning_of(word + cut) : 0;

		meaning = rest ? first | rest : 0;
	}
	return meaning;
}

/*
 * A helper's name is made of general words alone, but for the first, which may be the project's: archive_string_ensure,
 * Vector::push_back, ngx_alloc. Constructors such as list_new and session_alloc make one kind of thing, and are none,
 * unless that thing is a string.
 */
static bool has_helper_name(const char *name)
{
	g_autofree char *portable = names_portable(name);
	const char *own = last_two_parts(portable);
	struct name_words words = split(own, strlen(own));
	bool has_long_prefix = false;
	unsigned all = 0;

	for (unsigned i = 0; i < words.count; i++)
		if (ends_like_wrapper(words.word[i]) && (i + 1 == words.count || is_listed(fillers, words.word[i + 1])))
			return true;
	for (unsigned i = 0; i < words.count; i++) {
		unsigned meaning = meaning_of(words.word[i]);

		if (!meaning && i)
			return false;
		has_long_prefix |= !meaning && strlen(words.word[i]) > SHORT_PREFIX;
		all |= meaning;
	}
	if (all & CREATES)
		return all & STRING;
	return all & CONTAINER ? all & (ALLOCATES | GROWS | FILLS | ROOM)
			       : all & (ALLOCATES | GROWS) && !has_long_prefix;
}

/* archive_string.c, sds.c, memory_utils.c, SmallVector.h; but not test_string.c. */
static bool has_helper_file(const char *path)
{
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
	struct name_words words = split(name, strcspn(name, "."));

	if (!words.count || words.count > 3 || is_listed(" test tests check bench ", words.word[0]))
		return false;
	const char *last = words.word[words.count - 1];

	if (words.count > 1 && (is_listed(container_verbs, last) || is_listed(" util utils helper helpers ", last)))
		last = words.word[words.count - 2];
	else if (words.count == 3)
		return false;
	return meaning_of_word(last) & (CONTAINER | ALLOCATES) || ends_like_wrapper(last);
}

static bool has_only_fillers(const char *text, size_t size)
{
	struct name_words words = split(text, size);

	for (unsigned i = 0; i < words.count; i++)
		if (words.word[i][1] && !is_listed(fillers, words.word[i]) && !is_listed(" mem memory ", words.word[i]))
			return false;
	return words.count || strspn(text, "_:") >= size;
}

bool roles_wraps(const struct frame *frame, const char *function)
{
	g_autofree char *portable = frame->name ? names_portable(frame->name) : NULL;
	const char *name = portable ? last_two_parts(portable) : "", *found = strcasestr(name, function);
	const char *rest = found ? found + strlen(function) : NULL;

	return found && !g_ascii_islower(*rest) && has_only_fillers(name, (size_t)(found - name)) &&
	       has_only_fillers(rest, strlen(rest));
}

bool roles_is_helper(const struct frame *frame)
{
	if (!frame->name)
		return false;
	/* Wrappers are common in the system's programs, and their files are seldom known. */
	if (frame->system && strstr(frame->name, "alloc"))
		return true;
	return has_helper_name(frame->name) ||
	       (frame->file && frame->language != LANGUAGE_PYTHON && has_helper_file(frame->file));
}
