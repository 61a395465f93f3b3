#include "runtime/report/journal.h"

#include "runtime/os/process.h"
#include "runtime/os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/uio.h>

static struct journal_header *header;
static char journal_path[PATH_MAX] BULKY;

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

static int append(int journal, struct journal_entry entry, const char *path)
{
	static const char padding[8];
	size_t length = strlen(path);
	struct rlimit limit = { RLIM_INFINITY };

	entry.size = (uint32_t)align_up(sizeof entry + length + 1, 8);
	struct iovec parts[] = { { &entry, sizeof entry },
				 { (void *)path, length },
				 { (void *)padding, entry.size - sizeof entry - length } };

	/* Writing past the file size limit would raise SIGXFSZ in the program. */
	SYSCALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	if (limit.rlim_cur != RLIM_INFINITY &&
	    (rlim_t)SYSCALL(SYS_lseek, journal, 0, SEEK_END) + JOURNAL_HEADER_SIZE > limit.rlim_cur)
		return -EFBIG;
	long written = SYSCALL(SYS_writev, journal, parts, COUNT_OF(parts));

	return written == entry.size ? 0 : written < 0 ? (int)written : -ENOSPC;
}

static int open_and_append(struct journal_entry entry, const char *path)
{
	int journal = system_open(journal_path, O_RDWR | O_APPEND, 0);

	if (journal < 0)
		return journal;
	if (!header) {
		long mapped =
			SYSCALL(SYS_mmap, NULL, JOURNAL_HEADER_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, journal, 0);

		header = mapped > 0 ? (struct journal_header *)mapped : NULL;
	}
	int error = append(journal, entry, path);

	system_close(journal);
	return error;
}

void journal_note(enum journal_event event, unsigned flags, int pid, int parent, const char *path)
{
	struct journal_entry entry = { .event = event, .flags = (uint16_t)flags, .pid = pid, .parent = parent };
	int error = open_and_append(entry, path);

	/* Nobody would know if this program were never checked. */
	if (error && (event == JOURNAL_EXEC || event == JOURNAL_SPAWNED))
		journal_note_failure(pid, path, error);
}

/* If this fails, the trace still speaks for the process, or else the failure to write that. */
static void announce(enum journal_event event)
{
	struct journal_entry entry = {
		.event = event, .pid = process.pid, .parent = process.parent, .image = process.image
	};

	if (process.run_directory)
		open_and_append(entry, process.executable);
}

void journal_start(void)
{
	struct text path = TEXT_OVER(journal_path);

	if (process.run_directory)
		text_format(&path, "%s/" RUN_JOURNAL, process.run_directory);
	announce(JOURNAL_STARTED);
}

void journal_restart_in_child(void)
{
	announce(JOURNAL_FORKED);
}
