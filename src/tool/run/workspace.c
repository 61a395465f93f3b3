#include "tool/run/workspace.h"

#include "tool/base/kernel.h"
#include "tool/base/message.h"
#include "tool/run/preload.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static char *make_parent_directory_in(const char *base)
{
	g_autofree char *real = base ? realpath(base, NULL) : NULL;
	g_autofree char *path = real ? g_build_filename(real, "leaktrace-XXXXXX", NULL) : NULL;

	return path && mkdtemp(path) ? g_steal_pointer(&path) : NULL;
}

/* Prefers a place from which every child can load a copy of the library, and else takes any. */
static char *make_parent_directory(GError **error)
{
	const char *bases[] = { g_getenv("TMPDIR"), "/tmp", "/var/tmp", "/dev/shm" };
	char *path = NULL;

	for (size_t i = 0; i < G_N_ELEMENTS(bases) && !path; i++)
		if (bases[i] && preload_can_use(bases[i]))
			path = make_parent_directory_in(bases[i]);
	for (size_t i = 0; i < G_N_ELEMENTS(bases) && !path; i++)
		path = make_parent_directory_in(bases[i]);
	if (!path)
		message_fail(error, "cannot make a temporary directory: %s; set TMPDIR to a writable one",
			     g_strerror(errno));
	return path;
}

static int remove_entry(const char *path, G_GNUC_UNUSED const struct stat *status, G_GNUC_UNUSED int type,
			G_GNUC_UNUSED struct FTW *place)
{
	remove(path);
	return 0;
}

static void remove_all(const struct workspace *workspace)
{
	/* A process that still runs may add a file meanwhile. Once the directory has moved, it no longer can. */
	g_autofree char *moved = g_build_filename(workspace->parent_directory, "ended", NULL);

	rename(workspace->path, moved);
	nftw(workspace->parent_directory, remove_entry, 4, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

/* CI systems end a job with SIGKILL. A process outside the job's session then sees its pipe close, and tidies up. */
static void start_cleanup_process(struct workspace *workspace)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) != 0)
		return;
	workspace->cleanup_pid = fork();
	if (workspace->cleanup_pid == 0) {
		char ignored = 0;

		setsid();
		dup2(ends[0], STDIN_FILENO);
		kernel_close_from(STDIN_FILENO + 1);
		while (read(STDIN_FILENO, &ignored, 1) > 0)
			;
		remove_all(workspace);
		_exit(0);
	}
	close(ends[0]);
	workspace->cleanup_pipe = ends[1];
}

static bool make_file(const struct workspace *workspace, const char *name, off_t size, mode_t mode)
{
	g_autofree char *path = g_build_filename(workspace->path, name, NULL);
	int descriptor = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);

	if (descriptor < 0)
		return false;
	int failure = fchmod(descriptor, mode) == 0 ? 0 : errno;

	/* With its disk space in place, a store to the journal's mapped header cannot fault when the disk is full. */
	if (!failure && size)
		failure = posix_fallocate(descriptor, 0, size);
	close(descriptor);
	errno = failure;
	return !failure;
}

struct workspace *workspace_new(GError **error)
{
	char *parent_directory = make_parent_directory(error);

	if (!parent_directory)
		return NULL;
	struct workspace *workspace = g_new(struct workspace, 1);
	uint64_t random[2] = { 0 };
	bool is_shared = preload_children_can_change_user(), has_secret = getentropy(random, sizeof random) == 0;
	g_autofree char *secret = g_strdup_printf("%016" PRIx64 "%016" PRIx64, random[0], random[1]);

	*workspace = (struct workspace){ g_build_filename(parent_directory, secret, NULL), parent_directory, -1, -1 };
	start_cleanup_process(workspace);
	if (has_secret && mkdir(workspace->path, 0700) == 0 &&
	    make_file(workspace, RUN_JOURNAL, JOURNAL_HEADER_SIZE, is_shared ? 0666 : 0600) &&
	    make_file(workspace, RUN_RESULTS, 0, is_shared ? 0666 : 0600) &&
	    chmod(workspace->path, is_shared ? S_ISVTX | 0733 : 0700) == 0 &&
	    chmod(parent_directory, is_shared ? 0711 : 0700) == 0)
		return workspace;
	message_fail(error, "cannot write in %s: %s; set TMPDIR to another directory", parent_directory,
		     g_strerror(errno));
	workspace_free(workspace);
	return NULL;
}

void workspace_free(struct workspace *workspace)
{
	remove_all(workspace);
	if (workspace->cleanup_pipe >= 0)
		close(workspace->cleanup_pipe);
	/* A supervisor may still have a copy of the pipe. */
	if (workspace->cleanup_pid > 0 && kill(workspace->cleanup_pid, SIGKILL) == 0)
		waitpid(workspace->cleanup_pid, NULL, 0);
	g_free(workspace->path);
	g_free(workspace->parent_directory);
	g_free(workspace);
}

static bool refuse_file(const char *path, GError **error)
{
	return message_fail(error, "cannot write %s: %s; set TMPDIR to another directory", path, g_strerror(errno));
}

static bool rewrite(const struct workspace *workspace, const char *name, const void *start, size_t size, off_t length,
		    GError **error)
{
	g_autofree char *path = g_build_filename(workspace->path, name, NULL);
	int descriptor = open(path, O_WRONLY | O_NOFOLLOW | O_CLOEXEC);
	bool is_written = (descriptor >= 0 && ftruncate(descriptor, length) == 0 &&
			   write(descriptor, start, size) == (ssize_t)size) ||
			  refuse_file(path, error);

	if (descriptor >= 0)
		close(descriptor);
	return is_written;
}

bool workspace_prepare(const struct workspace *workspace, enum run_purpose purpose, GError **error)
{
	const struct journal_header header = { .purpose = purpose };
	g_autoptr(GDir) listing = g_dir_open(workspace->path, 0, NULL);

	for (const char *name; listing && (name = g_dir_read_name(listing));) {
		g_autofree char *path = g_build_filename(workspace->path, name, NULL);

		if (!g_str_equal(name, RUN_JOURNAL) && !g_str_equal(name, RUN_RESULTS))
			unlink(path);
	}
	return rewrite(workspace, RUN_JOURNAL, &header, sizeof header, JOURNAL_HEADER_SIZE, error) &&
	       rewrite(workspace, RUN_RESULTS, "", 0, 0, error);
}

bool workspace_write_plan(const struct workspace *workspace, const void *plan, size_t size, GError **error)
{
	return (make_file(workspace, RUN_PLAN, 0, 0644) || refuse_file(workspace->path, error)) &&
	       rewrite(workspace, RUN_PLAN, plan, size, 0, error);
}
