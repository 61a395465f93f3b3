#include "tool/base/output_file.h"

#include "tool/base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct draft {
	char *target;
	char *temporary; /* NULL when the target is written to directly */
	int descriptor;
};

static bool refuse(const char *path, int cause, GError **error)
{
	return message_fail(error, "cannot write %s: %s", path, g_strerror(cause));
}

static bool is_stream(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* Leaves the descriptor negative, and errno set, on failure. */
static struct draft draft_open(const char *path)
{
	struct draft draft = { .target = realpath(path, NULL), .descriptor = -1 };
	struct stat old;

	if (!draft.target)
		draft.target = g_strdup(path);
	if (is_stream(path)) {
		draft.descriptor = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
		return draft;
	}
	bool exists = stat(path, &old) == 0;

	if (!exists && errno != ENOENT)
		return draft;
	if (exists && S_ISDIR(old.st_mode)) {
		errno = EISDIR;
		return draft;
	}
	g_autofree char *directory = g_path_get_dirname(draft.target);

	draft.temporary = g_build_filename(directory, ".leaktrace-XXXXXX", NULL);
	draft.descriptor = g_mkstemp_full(draft.temporary, O_WRONLY | O_CLOEXEC, 0666);
	if (exists && draft.descriptor >= 0)
		fchmod(draft.descriptor, old.st_mode & 0777);
	return draft;
}

static void draft_release(struct draft *draft, bool discard)
{
	if (discard && draft->temporary && draft->descriptor >= 0)
		unlink(draft->temporary);
	g_free(draft->target);
	g_free(draft->temporary);
}

/* Returns 0 or an errno. */
static int draft_fill(const struct draft *draft, output_writer *writer, const void *data)
{
	FILE *out = fdopen(draft->descriptor, "w");
	int cause = 0;

	if (!out) {
		close(draft->descriptor);
		return ENOMEM;
	}
	writer(out, data);
	if (fflush(out) != 0 || ferror(out))
		cause = errno ? errno : EIO;
	/* Only a file that replaces another has something to lose in a power cut. */
	if (!cause && draft->temporary && access(draft->target, F_OK) == 0)
		fdatasync(draft->descriptor);
	if (fclose(out) != 0 && !cause)
		cause = errno;
	if (!cause && draft->temporary && rename(draft->temporary, draft->target) != 0)
		cause = errno;
	return cause;
}

bool output_file_write(const char *path, output_writer *writer, const void *data, GError **error)
{
	struct draft draft = draft_open(path);
	int cause = draft.descriptor < 0 ? errno : draft_fill(&draft, writer, data);

	draft_release(&draft, cause != 0);
	return !cause || refuse(path, cause, error);
}

bool output_file_check(const char *path, GError **error)
{
	/* Opening a pipe just to close it would tell its reader that the report is over. */
	if (is_stream(path))
		return access(path, W_OK) == 0 || refuse(path, errno, error);
	struct draft draft = draft_open(path);
	int cause = draft.descriptor < 0 ? errno : 0;

	if (draft.descriptor >= 0)
		close(draft.descriptor);
	draft_release(&draft, true);
	return !cause || refuse(path, cause, error);
}
