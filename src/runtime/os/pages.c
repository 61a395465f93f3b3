#include "runtime/os/pages.h"

#include "runtime/os/seccomp.h"
#include "runtime/os/system.h"

#include <fcntl.h>
#include <string.h>
#include <sys/sysinfo.h>

enum { WINDOW = 2048, WORTH_ASKING = 8 };

/*
 * mincore is quicker and needs no /proc. But it cannot tell a page that was swapped out from one never touched, and
 * common seccomp filters, such as systemd's @system-service, kill for it.
 */
static bool uses_mincore;
static int page_map = -1;

void pages_begin(void)
{
	struct sysinfo machine = { 0 };

	uses_mincore = !seccomp_is_active() && SYSCALL(SYS_sysinfo, &machine) == 0 && !machine.totalswap;
	if (!uses_mincore)
		page_map = system_open("/proc/thread-self/pagemap", O_RDONLY, 0);
}

void pages_end(void)
{
	if (page_map >= 0)
		system_close(page_map);
	page_map = -1;
}

static bool ask_page_map(uintptr_t start, size_t count, unsigned char *touched)
{
	static uint64_t entries[WINDOW] BULKY;
	long size = (long)(count * sizeof *entries);

	if (page_map < 0 ||
	    SYSCALL(SYS_pread64, page_map, entries, size, start / system_page_size * sizeof *entries) != size)
		return false;
	/* The top two bits say "present" and "swapped". */
	for (size_t i = 0; i < count; i++)
		touched[i] = entries[i] >> 62 != 0;
	return true;
}

static void ask_kernel(uintptr_t start, size_t count, unsigned char *touched)
{
	memset(touched, 1, count);
	if (!uses_mincore)
		ask_page_map(start, count, touched);
	else if (SYSCALL(SYS_mincore, start, count * system_page_size, touched) != 0)
		memset(touched, 1, count);
}

void pages_each_touched(struct range range, void (*visit)(struct range part, void *data), void *data)
{
	size_t page = system_page_size;
	unsigned char touched[WINDOW];

	if (range.end - range.start < WORTH_ASKING * page) {
		visit(range, data);
		return;
	}
	for (uintptr_t start = align_down(range.start, page); start < range.end; start += WINDOW * page) {
		size_t count = smaller(WINDOW, (align_up(range.end, page) - start) / page);

		ask_kernel(start, count, touched);
		for (size_t i = 0; i < count; i++) {
			size_t first = i;

			while (i < count && (touched[i] & 1))
				i++;
			if (i > first)
				visit((struct range){ larger(start + first * page, range.start),
						      smaller(start + i * page, range.end) },
				      data);
		}
	}
}

bool pages_covers_shared_memory(void)
{
	return uses_mincore;
}
