#include "runtime/api/event_file.h"

#include "common/event_format.h"
#include "runtime/api/errand.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"
#include "runtime/os/write_guard.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

/* Guarded by the lock, or written while there is one thread. */
static char path[PATH_MAX] BULKY;
static bool has_failed;

const char *event_file_path(void)
{
	return path;
}

/* Without O_NONBLOCK, a pipe that nobody reads would hang the program here. */
static int open_file(int flags)
{
	int descriptor = system_open(path, flags | O_APPEND | O_NONBLOCK | O_NOCTTY, 0666);

	if (descriptor >= 0)
		SYSCALL(SYS_fcntl, descriptor, F_SETFL, O_APPEND);
	return descriptor;
}

/* Writes all or nothing. A fatal signal in between would have the same rows written again. */
static int write_whole(int descriptor, const char *bytes, size_t size)
{
	struct write_guard guard = write_guard_begin();

	system_set_signal_mask(UINT64_MAX);
	long length = SYSCALL(SYS_lseek, descriptor, 0, SEEK_END);
	int error = system_write(descriptor, bytes, size);

	if (error && length >= 0)
		SYSCALL(SYS_ftruncate, descriptor, length);
	write_guard_end(guard);
	return error;
}

void event_file_fail(int error)
{
	static const char prefix[] = "leaktrace: ";
	static char buffer[PATH_MAX + 128] BULKY;
	struct text line = TEXT_OVER(buffer);

	if (has_failed)
		return;
	has_failed = true;
	text_format(&line, "%sthe event log ", prefix);
	text_add_printable(&line, path, strlen(path));
	text_format(&line, " is incomplete: %s", system_error_text(error));
	/* QUIET drops the report that would say so. */
	if (settings.quiet)
		errand_print(&line);
	process_add_notice(buffer + strlen(prefix));
}

/*
 * Whoever logs to the file holds a shared lock on it. A mapping keeps that lock for the life of the process, and of its
 * forked children, without a descriptor.
 */
int event_file_claim(void)
{
	char wanted[PATH_MAX];
	struct text text = TEXT_OVER(wanted);

	text_add_pattern(&text, settings.events, strlen(settings.events), process.pid, process.executable);
	if (strcmp(wanted, path) == 0)
		return 0;
	memcpy(path, wanted, text.length + 1);
	has_failed = false;
	int descriptor = text.cut ? -ENAMETOOLONG : open_file(O_RDWR | O_CREAT);

	if (descriptor < 0)
		return descriptor;
	if (SYSCALL(SYS_flock, descriptor, LOCK_EX | LOCK_NB) != -EWOULDBLOCK) {
		SYSCALL(SYS_ftruncate, descriptor, 0);
		int error = write_whole(descriptor, EVENT_LOG_HEADER, strlen(EVENT_LOG_HEADER));

		if (error)
			event_file_fail(error);
	}
	/* This waits only while another process writes the header. */
	for (int naps = 0; naps < 1000 && SYSCALL(SYS_flock, descriptor, LOCK_SH | LOCK_NB) == -EWOULDBLOCK; naps++)
		system_sleep(MILLISECOND);
	SYSCALL(SYS_mmap, NULL, process.page_size, PROT_NONE, MAP_SHARED, descriptor, 0);
	system_close(descriptor);
	return 0;
}

enum event_file_result event_file_append(const char *rows, size_t size, bool is_last_chance)
{
	if (has_failed)
		return FILE_FAILED;
	int descriptor = open_file(O_WRONLY), error = descriptor;

	if ((error == -EMFILE || error == -ENFILE) && !is_last_chance)
		return FILE_BUSY;
	if (descriptor >= 0) {
		error = write_whole(descriptor, rows, size);
		system_close(descriptor);
	}
	if (error)
		event_file_fail(error);
	return error ? FILE_FAILED : FILE_WRITTEN;
}
