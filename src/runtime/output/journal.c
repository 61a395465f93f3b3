#include "runtime/output/journal.h"

#include "common/text.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/os/kept_file.h"
#include "runtime/os/system.h"
#include "runtime/output/trace_stream.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>
#include <unistd.h>

static struct journal_header *header;
static const char *journal_path = "";

void journal_note_failure(int pid, const char *executable, int error)
{
	uint32_t index = header ? atomic_fetch_add(&header->failure_count, 1) : JOURNAL_FAILURES;

	if (index < JOURNAL_FAILURES) {
		struct journal_failure *failure = &header->failures[index];
		struct text name = TEXT_OVER(failure->executable);

		text_add(&name, executable);
		failure->error = -error;
		failure->pid = pid;
	}
}

/* For a seccomp filter that allows write but not writev. */
static long write_joined(int journal, const struct journal_entry *entry, const void *content, size_t size)
{
	char *joined = memory_map(entry->size);

	if (!joined)
		return -ENOMEM;
	memcpy(joined, entry, sizeof *entry);
	memcpy(joined + sizeof *entry, content, size);
	long written = SYSCALL(SYS_write, journal, joined, entry->size);

	memory_unmap(joined, entry->size);
	return written;
}

static int append(int journal, struct journal_entry *entry, const void *content, size_t size)
{
	static const char padding[8];
	struct rlimit limit = { RLIM_INFINITY };

	entry->size = (uint32_t)align_up(sizeof *entry + size, 8);
	struct iovec parts[] = { { entry, sizeof *entry },
				 { (void *)content, size },
				 { (void *)padding, entry->size - sizeof *entry - size } };

	/* Writing past the file size limit would raise SIGXFSZ in the program. */
	SYSCALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	if (limit.rlim_cur != RLIM_INFINITY &&
	    (rlim_t)SYSCALL(SYS_lseek, journal, 0, SEEK_END) + entry->size + JOURNAL_HEADER_SIZE > limit.rlim_cur)
		return -EFBIG;
	long written = SYSCALL(SYS_writev, journal, parts, COUNT_OF(parts));

	written = written == -EPERM ? write_joined(journal, entry, content, size) : written;
	return written == entry->size ? 0 : written < 0 ? (int)written : -ENOSPC;
}

static int open_and_append(struct journal_entry *entry, const void *content, size_t size)
{
	int kept = kept_file_descriptor(), journal = kept >= 0 ? kept : system_open(journal_path, O_RDWR | O_APPEND, 0);

	if (journal < 0)
		return journal;
	if (!header) {
		long mapped =
			SYSCALL(SYS_mmap, NULL, JOURNAL_HEADER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, journal, 0);

		header = mapped > 0 ? (struct journal_header *)mapped : NULL;
	}
	int error = append(journal, entry, content, size);

	if (journal != kept)
		system_close(journal);
	return error;
}

void journal_note(enum journal_event event, unsigned flags, int pid, int parent, const char *path)
{
	struct journal_entry entry = { .event = event, .flags = (uint16_t)flags, .pid = pid, .parent = parent };
	int error = open_and_append(&entry, path, strlen(path) + 1);

	/* Nobody would know if this program were never checked. */
	if (error && (event == JOURNAL_EXEC || event == JOURNAL_SPAWNED))
		journal_note_failure(pid, path, error);
}

static struct journal_entry own_entry(enum journal_event event)
{
	return (struct journal_entry){
		.event = event, .pid = process.pid, .parent = process.parent, .image = process.image
	};
}

static int append_own(enum journal_event event, const void *content, size_t size)
{
	struct journal_entry entry = own_entry(event);

	return process.run_directory ? open_and_append(&entry, content, size) : 0;
}

/* If this fails, the trace still speaks for the process, or else the failure to write that. */
static void announce(enum journal_event event)
{
	append_own(event, process.executable, strlen(process.executable) + 1);
}

void journal_start(void)
{
	size_t size = process.run_directory ? strlen(process.run_directory) + sizeof "/" RUN_JOURNAL : 0;
	char *buffer = size ? memory_keep(size) : NULL;

	if (buffer) {
		struct text path = text_over(buffer, size);

		text_format(&path, "%s/" RUN_JOURNAL, process.run_directory);
		journal_path = buffer;
	}
	announce(JOURNAL_STARTED);
}

void journal_restart_in_child(void)
{
	announce(JOURNAL_FORKED);
}

enum run_purpose journal_purpose(void)
{
	return header ? header->purpose : PURPOSE_CHECK;
}

void journal_note_injection(void)
{
	if (header)
		header->injected_pid = process.pid;
}

void journal_note_cut(void)
{
	header->injected_pid = process.pid;
	header->cut = CUT_BEGUN;
}

void journal_end_if_cut(void)
{
	if (header && header->cut == CUT_BEGUN && header->injected_pid == process.pid)
		header->cut = CUT_DONE;
}

bool journal_is_within_reach(void)
{
	return SYSCALL(SYS_faccessat, AT_FDCWD, journal_path, W_OK) == 0;
}

void journal_keep_open(void)
{
	bool is_needed = process.run_directory && kept_file_descriptor() < 0 && process_is_current();
	int journal = is_needed ? system_open(journal_path, O_WRONLY | O_APPEND, 0) : -1;

	if (journal >= 0) {
		kept_file_set(journal);
		system_close(journal);
	}
}

int journal_add_whole_trace(int unused, const void *bytes, size_t size)
{
	char path[PATH_MAX];
	struct text text = TEXT_OVER(path);
	struct journal_entry entry = own_entry(JOURNAL_RESULT);

	(void)unused;
	text_format(&text, "%s/" RUN_RESULTS, process.run_directory);
	int results = size < TRACE_STREAM_PIECE ? system_open(path, O_WRONLY | O_APPEND, 0) : -E2BIG;

	if (results < 0)
		return results;
	int error = append(results, &entry, bytes, size);

	system_close(results);
	return error;
}

int journal_add_to_trace(int unused, const void *bytes, size_t size)
{
	(void)unused;
	return append_own(JOURNAL_TRACE, bytes, size);
}

int journal_note_finished(void)
{
	return append_own(JOURNAL_FINISHED, "", 1);
}
