#include "tool/commands/valgrind_defaults.h"

#include "tool/base/lines.h"
#include "tool/base/message.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FILE_NAME ".valgrindrc"
#define OWN_PREFIX "memcheck:"

static void clear_default(void *data)
{
	g_free(((struct valgrind_default *)data)->name);
	g_free(((struct valgrind_default *)data)->value);
}

static void add_word(GArray *defaults, const char *word, const char *source)
{
	const char *name = word + strspn(word, "-");

	name += g_str_has_prefix(name, OWN_PREFIX) ? strlen(OWN_PREFIX) : 0;
	if (g_str_equal(word, "-q"))
		name = "quiet";
	else if (g_str_equal(word, "-v") || g_str_equal(word, "-s"))
		name = "verbose";
	size_t length = strcspn(name, "=");

	if (!length || memchr(name, ':', length))
		return;
	struct valgrind_default flag = { g_strndup(name, length), name[length] ? g_strdup(name + length + 1) : NULL,
					 source };

	g_array_append_val(defaults, flag);
}

static void add_words(GArray *defaults, const char *text, const char *source)
{
	g_auto(GStrv) words = g_strsplit_set(text, " \t\r\n", -1);

	for (char **word = words; *word; word++)
		add_word(defaults, *word, source);
}

/* As in Valgrind, nobody else may have had the chance to write it. */
static void add_file(GArray *defaults, const char *path, const char *source)
{
	g_autoptr(GError) error = NULL;
	struct stat file;
	struct lines lines;

	if (stat(path, &file) != 0)
		return;
	if (!S_ISREG(file.st_mode) || file.st_uid != geteuid() || file.st_mode & S_IWOTH)
		return message_print("note: %s is not read: it is no regular file of yours, or all may write it",
				     source);
	if (!lines_open(&lines, path, source, &error))
		message_print("note: %s", error->message);
	for (const char *line; !error && (line = lines_next(&lines));)
		add_words(defaults, *line == '#' ? "" : line, source);
	lines_close(&lines);
}

GArray *valgrind_defaults_read(void)
{
	GArray *defaults = g_array_new(false, false, sizeof(struct valgrind_default));
	const char *home = g_getenv("HOME"), *variable = g_getenv("VALGRIND_OPTS");
	g_autofree char *in_home = home ? g_build_filename(home, FILE_NAME, NULL) : NULL;
	g_autofree char *directory = g_get_current_dir();

	g_array_set_clear_func(defaults, clear_default);
	if (in_home)
		add_file(defaults, in_home, "~/" FILE_NAME);
	add_words(defaults, variable ? variable : "", "VALGRIND_OPTS");
	if (g_strcmp0(home, directory) != 0)
		add_file(defaults, FILE_NAME, "./" FILE_NAME);
	return defaults;
}
