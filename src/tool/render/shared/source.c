#include "tool/render/shared/source.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { SOURCE_SIZE_LIMIT = 16 << 20, SHOWN_LINE_LIMIT = 160 };

static char *enclosing_repository(void)
{
	char *directory = g_canonicalize_filename(".", NULL);

	while (strcmp(directory, "/") != 0) {
		g_autofree char *marker = g_build_filename(directory, ".git", NULL);

		if (access(marker, F_OK) == 0)
			return directory;
		g_autofree char *child = directory;

		directory = g_path_get_dirname(child);
	}
	g_free(directory);
	return g_canonicalize_filename(".", NULL);
}

char *source_root(const struct options *options)
{
	const char *candidates[] = { options->source_root, g_getenv("GITHUB_WORKSPACE"), g_getenv("CI_PROJECT_DIR") };

	for (size_t i = 0; i < G_N_ELEMENTS(candidates); i++)
		if (candidates[i] && *candidates[i])
			return g_canonicalize_filename(candidates[i], NULL);
	return enclosing_repository();
}

const char *source_below(const char *directory, const char *path)
{
	size_t length = strcmp(directory, "/") == 0 ? 0 : strlen(directory);

	return strncmp(path, directory, length) == 0 && path[length] == '/' ? path + length + 1 : NULL;
}

/* A report asks for every frame, and always about one root. */
static const char *resolved(const char *root)
{
	static char given[PATH_MAX], real[PATH_MAX];

	if (strcmp(root, given) != 0) {
		g_strlcpy(given, root, sizeof given);
		if (!realpath(root, real))
			g_strlcpy(real, root, sizeof real);
	}
	return real;
}

const char *source_in_repository(const char *root, const struct frame *frame)
{
	/* Python calls code without a file "<string>" or the like. */
	if (!frame->file || *frame->file == '<' || (frame->system && *frame->file != '/'))
		return NULL;
	/* -ffile-prefix-map leaves paths that are relative already. */
	if (*frame->file != '/')
		return g_str_has_prefix(frame->file, "../") ? NULL : frame->file;
	const char *below = symbols_is_system_source(frame->file) ? NULL : source_below(root, frame->file);

	return below || frame->system ? below : source_below(resolved(root), frame->file);
}

const struct frame *source_repository_frame(const char *root, const struct stack *stack)
{
	const struct frame *origin = stack_origin_frame(stack), *inner = NULL;
	bool has_passed_origin = false;

	for (unsigned i = 0; i < stack->count; i++) {
		has_passed_origin |= stack->frames[i] == origin;
		if (!source_in_repository(root, stack->frames[i]))
			continue;
		if (has_passed_origin)
			return stack->frames[i];
		inner = stack->frames[i];
	}
	return inner;
}

const char *source_short_path(const char *path)
{
	static char directory[PATH_MAX];

	if (!*directory && !getcwd(directory, sizeof directory))
		return path;
	const char *below = strcmp(directory, "/") == 0 ? NULL : source_below(directory, path);

	return below ? below : path;
}

static bool is_current(const struct frame *frame)
{
	struct stat source, binary;

	if (stat(frame->file, &source) != 0 || !S_ISREG(source.st_mode) || source.st_size > SOURCE_SIZE_LIMIT)
		return false;
	return !frame->module || stat(frame->module->path, &binary) != 0 || source.st_mtime <= binary.st_mtime;
}

char *source_line(const struct frame *frame)
{
	g_autoptr(GMappedFile) file =
		frame->file && frame->line && is_current(frame) ? g_mapped_file_new(frame->file, false, NULL) : NULL;
	const char *at = file ? g_mapped_file_get_contents(file) : NULL;

	if (!at)
		return NULL;
	const char *end = at + g_mapped_file_get_length(file);

	for (unsigned line = 1; line < frame->line; line++) {
		at = memchr(at, '\n', (size_t)(end - at));
		if (!at++)
			return NULL;
	}
	while (at < end && (*at == ' ' || *at == '\t'))
		at++;
	char *text = g_strndup(at, MIN((size_t)(end - at), SHOWN_LINE_LIMIT));

	text[strcspn(text, "\r\n")] = '\0';
	return g_strdelimit(text, "\t", ' ');
}
