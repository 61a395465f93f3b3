#include "runtime/output/event_file.h"

#include "common/event_format.h"
#include "runtime/base/assertions.h"
#include "runtime/base/exclusive.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"
#include "runtime/os/write_guard.h"
#include "runtime/output/command.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <time.h>

#define PREFIX "leaktrace: "
#define ENDING_SIGNALS (SIGNAL_BIT(SIGTERM) | SIGNAL_BIT(SIGINT) | SIGNAL_BIT(SIGHUP) | SIGNAL_BIT(SIGQUIT))

/*
 * How long a batch waits for a reader, in ms. The writer holds the lock and blocks signals, so this must be less than
 * other threads wait for it, and short once the program has been told to end.
 */
enum { READER_TIMEOUT = 5000, READER_TIMEOUT_WHEN_ENDING = 500, WAIT_SLICE = 50 };

/* Guarded by the lock, or written while there is one thread. */
static char path[PATH_MAX] BULKY;
static struct output_path destination BULKY;
static char message[2 * PATH_MAX] BULKY;
static bool has_failed, has_had_reader;

/* Without O_NONBLOCK, a pipe that nobody reads would hang the program. */
static int open_file(int flags)
{
	return system_open(path, flags | O_APPEND | O_NONBLOCK | O_NOCTTY, 0666);
}

/* A pipe takes so much in one piece, so that the rows of different processes do not run into each other. */
static size_t next_piece(const char *rows, size_t size)
{
	for (size_t length = PIPE_BUF; size > PIPE_BUF && length > 1; length--)
		if (rows[length - 2] == '\r' && rows[length - 1] == '\n')
			return length;
	return size;
}

/* `blocked` are the signals that the program itself holds back. */
static bool wait_for_reader(int descriptor, uint64_t blocked, unsigned *waited)
{
	uint64_t pending = 0;
	struct pollfd ready = { descriptor, POLLOUT };
	uint64_t start = system_clock(CLOCK_MONOTONIC);

	SYSCALL(SYS_ppoll, &ready, 1, (&(struct timespec){ 0, (long)WAIT_SLICE * MILLISECOND }));
	/* A process that was suspended meanwhile loses no more than the slice. */
	*waited += (unsigned)smaller((system_clock(CLOCK_MONOTONIC) - start) / MILLISECOND + 1, WAIT_SLICE);
	SYSCALL(SYS_rt_sigpending, &pending, sizeof pending);
	return *waited < (pending & ~blocked & ENDING_SIGNALS ? READER_TIMEOUT_WHEN_ENDING : READER_TIMEOUT);
}

static int write_to_stream(int descriptor, const char *rows, size_t size, uint64_t blocked)
{
	for (unsigned waited = 0; size;) {
		long written = SYSCALL(SYS_write, descriptor, rows, next_piece(rows, size));

		if (written > 0) {
			rows += written;
			size -= (size_t)written;
		} else if (written != -EAGAIN) {
			return written ? (int)written : -EIO;
		} else if (!wait_for_reader(descriptor, blocked, &waited)) {
			return -EAGAIN;
		}
	}
	return 0;
}

/* Half a batch is taken back, unless the file is not the log's alone. */
static int write_to_file(int descriptor, const char *rows, size_t size)
{
	long length = SYSCALL(SYS_lseek, descriptor, 0, SEEK_END);
	int error = system_write(descriptor, rows, size);

	if (error && length >= 0 && destination.kind == OUTPUT_PATH_FILE)
		SYSCALL(SYS_ftruncate, descriptor, length);
	return error;
}

/* A fatal signal in between would have the same rows written again. */
static int write_rows(int descriptor, const char *rows, size_t size)
{
	struct write_guard guard = write_guard_begin();

	system_set_signal_mask(UINT64_MAX);
	int error = S_ISREG(destination.status.st_mode) ? write_to_file(descriptor, rows, size)
							: write_to_stream(descriptor, rows, size, guard.mask);

	write_guard_end(guard);
	return error;
}

static struct text start_message(void)
{
	struct text line = TEXT_OVER(message);

	text_add(&line, PREFIX);
	return line;
}

static void add_path(struct text *line)
{
	text_add_printable(line, path, strlen(path));
}

static void end_log(struct text *line)
{
	has_failed = true;
	/* QUIET drops the report that would say so. */
	if (settings.quiet)
		command_print(line);
	process_add_notice(message + strlen(PREFIX));
}

static void fail(int error)
{
	struct text line = start_message();
	const char *cause = error == -EAGAIN ? "its reader did not keep up" : system_error_text(error);

	text_add(&line, "the event log ");
	add_path(&line);
	text_format(&line, " is incomplete: %s", error == -EBADF ? "the program closed or redirected it" : cause);
	end_log(&line);
}

/*
 * Whoever logs to the file holds a shared lock on it. A mapping keeps that lock for the life of the process, and of its
 * forked children, without a descriptor.
 */
static void start_log(int descriptor)
{
	SYSCALL(SYS_fstat, descriptor, &destination.status);
	/* Otherwise the program's own output would be written over the rows. */
	if (destination.descriptor >= 0 && S_ISREG(destination.status.st_mode))
		SYSCALL(SYS_fcntl, destination.descriptor, F_SETFL,
			SYSCALL(SYS_fcntl, destination.descriptor, F_GETFL) | O_APPEND);
	if (SYSCALL(SYS_flock, descriptor, LOCK_EX | LOCK_NB) != -EWOULDBLOCK) {
		if (destination.kind == OUTPUT_PATH_FILE)
			SYSCALL(SYS_ftruncate, descriptor, 0);
		int error = write_rows(descriptor, EVENT_LOG_HEADER, strlen(EVENT_LOG_HEADER));

		if (error)
			fail(error);
	}
	/* This waits only while another process writes the header. */
	for (int tries = 0; tries < 1000 && SYSCALL(SYS_flock, descriptor, LOCK_SH | LOCK_NB) == -EWOULDBLOCK; tries++)
		system_sleep(MILLISECOND);
	SYSCALL(SYS_mmap, NULL, system_page_size, PROT_NONE, MAP_SHARED, descriptor, 0);
	system_close(descriptor);
}

static void claim(void *is_required)
{
	struct run_files files = process_files();
	struct output log = { settings.events, strlen(settings.events), FORMAT_EVENT_LOG };
	char wanted[PATH_MAX];
	struct text text = TEXT_OVER(wanted);

	output_rule_expand(&files, log, &text);
	if (strcmp(wanted, path) == 0)
		return;
	memcpy(path, wanted, text.length + 1);
	has_failed = has_had_reader = false;
	output_path_resolve(&destination, path, files.call);

	struct text line = start_message();
	bool is_allowed = output_rule_allows(&files, log, &line);
	int descriptor = text.cut || !is_allowed ? -ENAMETOOLONG : open_file(O_RDWR | O_CREAT);

	if (descriptor >= 0)
		return start_log(descriptor);
	if (!*(bool *)is_required)
		return is_allowed ? fail(descriptor) : end_log(&line);
	if (is_allowed) {
		text_add(&line, "cannot write the event log ");
		add_path(&line);
		text_format(&line, ": %s", system_error_text(descriptor));
	}
	text_add(&line, "\n");
	process_refuse(message);
}

/* On the check's stack: the thread that forked may have too little for several paths. */
void event_file_claim(bool is_required)
{
	exclusive_call(claim, &is_required);
}

/* The program may have closed its standard output, and opened a file of its own under that number. */
static bool is_still_the_log(int descriptor)
{
	struct stat status = { 0 };

	return destination.kind != OUTPUT_PATH_DESCRIPTOR ||
	       (SYSCALL(SYS_fstat, descriptor, &status) == 0 && status.st_dev == destination.status.st_dev &&
		status.st_ino == destination.status.st_ino);
}

static int open_to_append(void)
{
	int descriptor = open_file(O_WRONLY);

	has_had_reader |= descriptor >= 0;
	/* `leaktrace run` keeps a named pipe open, so the rows can wait in it for a reader that is yet to come. */
	if (descriptor == -ENXIO && process.run_directory && !has_had_reader)
		return open_file(O_RDWR);
	if (descriptor == -ENOENT && destination.descriptor >= 0)
		return -EBADF;
	return descriptor == -ENXIO && S_ISFIFO(destination.status.st_mode) ? -EPIPE : descriptor;
}

enum event_file_result event_file_append(const char *rows, size_t size, bool is_last_chance)
{
	ASSERT_LOCKED();
	if (has_failed)
		return FILE_FAILED;
	int descriptor = open_to_append(), error = descriptor;

	if ((error == -EMFILE || error == -ENFILE) && !is_last_chance)
		return FILE_BUSY;
	if (descriptor >= 0) {
		error = is_still_the_log(descriptor) ? write_rows(descriptor, rows, size) : -EBADF;
		system_close(descriptor);
	}
	if (error)
		fail(error);
	return error ? FILE_FAILED : FILE_WRITTEN;
}
