#include "tool/run/launch.h"

#include "common/injection_format.h"

#include <string.h>

static char **copy_words(const GPtrArray *words, size_t first, size_t end)
{
	char **copy = g_new0(char *, end - first + 1);

	for (size_t i = first; i < end; i++)
		copy[i - first] = g_strdup(words->pdata[i]);
	return copy;
}

struct launch *launch_read(const char *directory, uint64_t image)
{
	g_autofree char *path = g_strdup_printf(LAUNCH_FILE, directory, image);
	g_autofree char *bytes = NULL;
	g_autoptr(GPtrArray) words = g_ptr_array_new();
	struct launch_header header;
	size_t size = 0;

	if (!g_file_get_contents(path, &bytes, &size, NULL) || size < sizeof header)
		return NULL;
	memcpy(&header, bytes, sizeof header);
	for (char *word = bytes + sizeof header; word < bytes + size; word += strlen(word) + 1)
		g_ptr_array_add(words, word);
	if (words->len < 2 || !header.argument_count || header.argument_count > words->len - 2)
		return NULL;
	size_t variables = 2 + header.argument_count;
	struct launch launch = { header.confinement, g_strdup(words->pdata[0]), g_strdup(words->pdata[1]),
				 copy_words(words, 2, variables), copy_words(words, variables, words->len) };

	return g_memdup2(&launch, sizeof launch);
}

void launch_free(struct launch *launch)
{
	g_free(launch->executable);
	g_free(launch->directory);
	g_strfreev(launch->arguments);
	g_strfreev(launch->variables);
	g_free(launch);
}
