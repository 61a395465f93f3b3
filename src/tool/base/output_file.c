#include "tool/base/output_file.h"

#include "common/output_path.h"
#include "tool/base/kernel.h"
#include "tool/base/message.h"
#include "tool/base/rights.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

struct pending_file {
	const char *target;
	char *temporary; /* NULL when the target is written to directly */
	int descriptor;
};

static bool refuse(const char *path, int cause, GError **error)
{
	return message_fail(error, "cannot write %s: %s", path, g_strerror(cause));
}

/* Leaves the descriptor negative, and errno set, on failure. */
static struct pending_file pending_open(const struct output_path *output)
{
	struct pending_file pending = { .target = output->target, .descriptor = -1 };

	if (output->kind != OUTPUT_PATH_FILE) {
		pending.descriptor = output->descriptor >= 0
					     ? fcntl(output->descriptor, F_DUPFD_CLOEXEC, 0)
					     : open(output->target, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
		return pending;
	}
	if (output->error ? output->error != -ENOENT : S_ISDIR(output->status.st_mode)) {
		errno = output->error ? -output->error : EISDIR;
		return pending;
	}
	g_autofree char *directory = g_path_get_dirname(pending.target);

	pending.temporary = g_build_filename(directory, ".leaktrace-XXXXXX", NULL);
	pending.descriptor = g_mkstemp_full(pending.temporary, O_WRONLY | O_CLOEXEC, 0666);
	if (!output->error && pending.descriptor >= 0)
		fchmod(pending.descriptor, output->status.st_mode & 0777);
	return pending;
}

static void pending_release(struct pending_file *pending, bool discard)
{
	if (discard && pending->temporary && pending->descriptor >= 0)
		unlink(pending->temporary);
	g_free(pending->temporary);
}

/* Rights are lowered because a writer looks up symbols and reads source lines. */
static void call_writer(output_writer *writer, FILE *out, const void *data)
{
	WITH_LIMITED_RIGHTS;

	writer(out, data);
}

/* Returns 0 or an errno. */
static int pending_write(const struct pending_file *pending, output_writer *writer, const void *data)
{
	FILE *out = fdopen(pending->descriptor, "w");
	int cause = 0;

	if (!out) {
		cause = errno;
		close(pending->descriptor);
		return cause;
	}
	call_writer(writer, out, data);
	if (fflush(out) != 0 || ferror(out))
		cause = errno ? errno : EIO;
	/* Sync only when replacing a file: otherwise a power cut has nothing to destroy. */
	if (!cause && pending->temporary && access(pending->target, F_OK) == 0)
		fdatasync(pending->descriptor);
	if (fclose(out) != 0 && !cause)
		cause = errno;
	if (!cause && pending->temporary && rename(pending->temporary, pending->target) != 0)
		cause = errno;
	return cause;
}

bool output_file_write(const char *path, output_writer *writer, const void *data, GError **error)
{
	WITH_OWN_RIGHTS;
	struct output_path output;

	output_path_resolve(&output, path, kernel_call);

	struct pending_file pending = pending_open(&output);
	int cause = pending.descriptor < 0 ? errno : pending_write(&pending, writer, data);

	pending_release(&pending, cause != 0);
	return !cause || refuse(path, cause, error);
}

bool output_file_check(const char *path, GError **error)
{
	WITH_OWN_RIGHTS;
	struct output_path output;

	output_path_resolve(&output, path, kernel_call);
	/* Opening a pipe just to close it would tell its reader that the report is over. */
	if (output.kind != OUTPUT_PATH_FILE && output.descriptor < 0)
		return access(path, W_OK) == 0 || refuse(path, errno, error);
	struct pending_file pending = pending_open(&output);
	int cause = pending.descriptor < 0 ? errno : 0;

	if (pending.descriptor >= 0)
		close(pending.descriptor);
	pending_release(&pending, true);
	return !cause || refuse(path, cause, error);
}
