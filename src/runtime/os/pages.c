#include "runtime/os/pages.h"

#include "runtime/os/seccomp.h"
#include "runtime/os/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sysinfo.h>

enum { WINDOW = 2048, WORTH_ASKING = 8 };

/* The bits of an entry in /proc/PID/pagemap. */
#define ENTRY_PRESENT (1UL << 63)
#define ENTRY_SWAPPED (1UL << 62)
#define ENTRY_EXCLUSIVE (1UL << 56)

/*
 * mincore is quicker and needs no /proc. But it cannot tell a page that was swapped out from one never touched, and
 * common seccomp filters, such as systemd's @system-service, kill for it.
 */
static bool uses_mincore;
static int page_map = -1;

static void open_page_map(void)
{
	page_map = system_open("/proc/thread-self/pagemap", O_RDONLY, 0);
}

void pages_begin(void)
{
	struct sysinfo machine = { 0 };

	uses_mincore = !seccomp_is_active() && SYSCALL(SYS_sysinfo, &machine) == 0 && !machine.totalswap;
	if (!uses_mincore)
		open_page_map();
}

void pages_end(void)
{
	if (page_map >= 0)
		system_close(page_map);
	page_map = -1;
}

/* Sets bit 0 of a page's answer if its entry has any of these bits. */
static bool ask_page_map(uint64_t bits, uintptr_t start, size_t count, unsigned char *answers)
{
	static uint64_t entries[WINDOW] BULKY;
	long size = (long)(count * sizeof *entries);

	if (page_map < 0 ||
	    SYSCALL(SYS_pread64, page_map, entries, size, start / system_page_size * sizeof *entries) != size)
		return false;
	for (size_t i = 0; i < count; i++)
		answers[i] = (entries[i] & bits) != 0;
	return true;
}

typedef void question(uintptr_t start, size_t count, unsigned char *answers);

static void ask_if_touched(uintptr_t start, size_t count, unsigned char *touched)
{
	if (uses_mincore ? SYSCALL(SYS_mincore, start, count * system_page_size, touched) != 0
			 : !ask_page_map(ENTRY_PRESENT | ENTRY_SWAPPED, start, count, touched))
		memset(touched, 1, count);
}

static void ask_if_copied(uintptr_t start, size_t count, unsigned char *copied)
{
	if (!ask_page_map(ENTRY_EXCLUSIVE, start, count, copied))
		memset(copied, 0, count);
}

static void each_page_that(question *ask, struct range range, void (*visit)(struct range part, void *data), void *data)
{
	size_t page = system_page_size;
	unsigned char answers[WINDOW];

	for (uintptr_t start = align_down(range.start, page); start < range.end; start += WINDOW * page) {
		size_t count = smaller(WINDOW, (align_up(range.end, page) - start) / page);

		ask(start, count, answers);
		for (size_t i = 0; i < count; i++) {
			size_t first = i;

			while (i < count && (answers[i] & 1))
				i++;
			if (i > first)
				visit((struct range){ larger(start + first * page, range.start),
						      smaller(start + i * page, range.end) },
				      data);
		}
	}
}

void pages_each_touched(struct range range, void (*visit)(struct range part, void *data), void *data)
{
	if (range.end - range.start < WORTH_ASKING * system_page_size)
		visit(range, data);
	else
		each_page_that(ask_if_touched, range, visit, data);
}

void pages_each_copied(const struct range *ranges, size_t count, void (*visit)(struct range part, void *data),
		       void *data)
{
	if (count && page_map < 0)
		open_page_map();
	for (size_t i = 0; i < count && page_map >= 0; i++)
		each_page_that(ask_if_copied, ranges[i], visit, data);
}

bool pages_covers_shared_memory(void)
{
	return uses_mincore;
}
