#include "tool/base/output_file.h"

#include "tool/base/message.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LINK_LIMIT = 40 }; /* the kernel's */

struct draft {
	char *target;
	char *temporary; /* NULL when the target is written to directly */
	int descriptor;
};

static bool refuse(const char *path, int cause, GError **error)
{
	return message_fail(error, "cannot write %s: %s", path, g_strerror(cause));
}

/* The descriptor that a path such as /dev/fd/1 names, or -1. */
static int descriptor_named(const char *path)
{
	static const char *const directories[] = { "/dev/fd/", "/proc/self/fd/" };
	guint64 number = 0;

	for (size_t i = 0; i < G_N_ELEMENTS(directories); i++)
		if (g_str_has_prefix(path, directories[i]) &&
		    g_ascii_string_to_unsigned(path + strlen(directories[i]), 10, 0, G_MAXINT, &number, NULL))
			return (int)number;
	return -1;
}

/*
 * Unlike realpath(), this follows a link to a file that is yet to be made, and stops at a descriptor: replacing the
 * file behind /dev/stdout would lose all else that is written there.
 */
static char *follow_links(const char *path)
{
	char *target = g_strdup(path);

	for (int hops = 0; hops < LINK_LIMIT && descriptor_named(target) < 0; hops++) {
		g_autofree char *link = g_file_read_link(target, NULL);
		g_autofree char *directory = g_path_get_dirname(target);

		if (!link)
			break;
		g_free(target);
		target = *link == '/' ? g_strdup(link) : g_build_filename(directory, link, NULL);
	}
	return target;
}

static bool is_stream(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && !S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode);
}

/* Leaves the descriptor negative, and errno set, on failure. */
static struct draft draft_open(const char *path)
{
	struct draft draft = { .target = follow_links(path), .descriptor = -1 };
	int named = descriptor_named(draft.target);
	struct stat old;

	if (is_stream(path) || named >= 0) {
		draft.descriptor =
			named >= 0 ? fcntl(named, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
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
		cause = errno;
		close(draft->descriptor);
		return cause;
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
	g_autofree char *target = follow_links(path);

	/* Opening a pipe just to close it would tell its reader that the report is over. */
	if (is_stream(path) && descriptor_named(target) < 0)
		return access(path, W_OK) == 0 || refuse(path, errno, error);
	struct draft draft = draft_open(path);
	int cause = draft.descriptor < 0 ? errno : 0;

	if (draft.descriptor >= 0)
		close(draft.descriptor);
	draft_release(&draft, true);
	return !cause || refuse(path, cause, error);
}
