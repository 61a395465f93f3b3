#include "tool/model/test_lists.h"

#include <jansson.h>
#include <string.h>
#include <sys/stat.h>

#define CTEST_FILE "CTestTestfile.cmake"
#define MESON_FILE "meson-info/intro-tests.json"

/* Symbolic links can give a file any number of names. */
enum { FILE_SIZE_LIMIT = 64 << 20, FILE_LIMIT = 100000 };

void test_lists_free_test(void *data)
{
	struct listed_test *test = data;

	g_free(test->name);
	g_strfreev(test->command);
	g_free(test->directory);
	g_free(test);
}

static bool is_readable(const char *path)
{
	struct stat facts;

	return stat(path, &facts) == 0 && S_ISREG(facts.st_mode) && facts.st_size <= FILE_SIZE_LIMIT;
}

bool test_lists_has_ctest(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, CTEST_FILE, NULL);

	return is_readable(path);
}

bool test_lists_has_meson(const char *directory)
{
	g_autofree char *path = g_build_filename(directory, MESON_FILE, NULL);

	return is_readable(path);
}

static void add_command(GPtrArray *tests, const char *name, char **command, const char *directory)
{
	struct listed_test *test = g_new(struct listed_test, 1);

	*test = (struct listed_test){ g_strdup(name), g_strdupv(command), g_strdup(directory) };
	g_ptr_array_add(tests, test);
}

static bool is_shell_command(char **command)
{
	static const char *const shells[] = { "bash", "dash", "sh", NULL };
	const char *slash = strrchr(*command, '/');

	return g_strv_length(command) == 3 && g_strv_contains(shells, slash ? slash + 1 : *command) &&
	       strcmp(command[1], "-c") == 0;
}

/* A shell that is given a single command may replace itself with that, so such a test is listed both ways. */
static void add_test(GPtrArray *tests, const char *name, char **command, const char *directory)
{
	char **words;

	add_command(tests, name, command, directory);
	if (!is_shell_command(command) || !g_shell_parse_argv(command[2], NULL, &words, NULL))
		return;
	char **first = words;

	while (first[1] && (strchr(*first, '=') || strcmp(*first, "exec") == 0))
		first++;
	add_command(tests, name, first, directory);
	g_strfreev(words);
}

void test_lists_read_meson(const char *directory, GPtrArray *tests)
{
	g_autofree char *path = g_build_filename(directory, MESON_FILE, NULL);
	json_t *list = is_readable(path) ? json_load_file(path, 0, NULL) : NULL;

	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *test = json_array_get(list, i), *words = json_object_get(test, "cmd");
		const char *name = json_string_value(json_object_get(test, "name"));
		const char *workdir = json_string_value(json_object_get(test, "workdir"));
		const char **command = g_new0(const char *, json_array_size(words) + 1);

		for (size_t word = 0; word < json_array_size(words); word++)
			command[word] = json_string_value(json_array_get(words, word));
		if (name && *command)
			add_test(tests, name, (char **)command, workdir ? workdir : directory);
		g_free((void *)command);
	}
	json_decref(list);
}

/* Reads [[text]] or [==[text]==] if it comes next. */
static bool read_bracket(const char **at, GString *word)
{
	size_t signs = **at == '[' ? strspn(*at + 1, "=") : 0;

	if (**at != '[' || (*at)[signs + 1] != '[')
		return false;
	g_autofree char *closing = g_strdup_printf("]%.*s]", (int)signs, *at + 1);
	const char *start = *at + signs + 2, *end = strstr(start, closing);

	g_string_append_len(word, start, end ? end - start : -1);
	*at = end ? end + strlen(closing) : start + strlen(start);
	return true;
}

static char *read_argument(const char **at)
{
	GString *word = g_string_new(NULL);
	bool is_quoted = **at == '"';

	if (read_bracket(at, word))
		return g_string_free(word, false);
	for (*at += is_quoted; **at && !strchr(is_quoted ? "\"" : " \t\r\n)", **at); ++*at) {
		char letter = **at;

		if (letter == '\\' && (*at)[1]) {
			letter = *++*at;
			letter = (char)(letter == 'n' ? '\n' : letter == 't' ? '\t' : letter == 'r' ? '\r' : letter);
		}
		g_string_append_c(word, letter);
	}
	*at += is_quoted && **at;
	return g_string_free(word, false);
}

/* The next command's name and arguments, or NULL. Generated files need no variables and no conditions. */
static char **read_command(const char **at)
{
	for (*at += strspn(*at, " \t\r\n"); **at == '#'; *at += strspn(*at, " \t\r\n"))
		*at += strcspn(*at, "\n");
	size_t length = strcspn(*at, "(");

	if (!(*at)[length])
		return NULL;
	GPtrArray *words = g_ptr_array_new();

	g_ptr_array_add(words, g_strstrip(g_ascii_strdown(*at, (gssize)length)));
	for (*at += length + 1; *(*at += strspn(*at, " \t\r\n")) && **at != ')';)
		g_ptr_array_add(words, read_argument(at));
	*at += **at != '\0';
	g_ptr_array_add(words, NULL);
	return (char **)g_ptr_array_free(words, false);
}

/* The properties of a test follow it at once. */
static void set_properties(GPtrArray *tests, char **words)
{
	char **key = words;

	while (*key && strcmp(*key, "WORKING_DIRECTORY") != 0)
		key++;
	for (unsigned i = tests->len; i && *key && key[1]; i--) {
		struct listed_test *test = tests->pdata[i - 1];

		if (strcmp(*words, test->name) != 0)
			break;
		g_free(test->directory);
		test->directory = g_strdup(key[1]);
	}
}

static void add_file(GPtrArray *files, const char *directory, const char *name)
{
	g_ptr_array_add(files, g_strdup(directory));
	g_ptr_array_add(files, g_canonicalize_filename(name, directory));
}

void test_lists_parse_ctest(const char *text, const char *directory, GPtrArray *tests, GPtrArray *files)
{
	for (char **words; (words = read_command(&text)); g_strfreev(words)) {
		if (strcmp(*words, "add_test") == 0 && words[1] && words[2])
			add_test(tests, words[1], words + 2, directory);
		else if (strcmp(*words, "set_tests_properties") == 0)
			set_properties(tests, words + 1);
		else if (strcmp(*words, "include") == 0 && words[1])
			add_file(files, directory, words[1]);
		for (char **word = words + 1; strcmp(*words, "subdirs") == 0 && *word; word++) {
			g_autofree char *below = g_canonicalize_filename(*word, directory);

			add_file(files, below, CTEST_FILE);
		}
	}
}

void test_lists_read_ctest(const char *directory, GPtrArray *tests)
{
	g_autoptr(GHashTable) visited = g_hash_table_new(g_str_hash, g_str_equal);
	g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);

	add_file(files, directory, CTEST_FILE);
	for (unsigned i = 0; i < MIN(files->len, 2 * FILE_LIMIT); i += 2) {
		char *path = files->pdata[i + 1];
		g_autofree char *text = NULL;

		if (g_hash_table_add(visited, path) && is_readable(path) &&
		    g_file_get_contents(path, &text, NULL, NULL))
			test_lists_parse_ctest(text, files->pdata[i], tests, files);
	}
}
