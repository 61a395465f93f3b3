#include "runtime/output/live_file.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/os/system.h"
#include "runtime/scan/shared_memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Of an address-space limit, the mapping takes no more than this part. */
enum { ADDRESS_SPACE_SHARE = 32 };

/* The mapping is made accessible in such steps, rather than whole, so that mlockall does not fill it. */
enum { OPENING_STEP = 256 << 10 };

static const char *const public_directories[] = { LIVE_DIRECTORIES };

/* Guarded by the lock. */
static struct {
	struct live_header *header;
	size_t capacity;
	size_t backed; /* up to here the pages exist */
	size_t used;
	bool is_in_dir;
	char path[PATH_MAX], link[PATH_MAX]; /* empty if there is none */
} file BULKY;

static _Atomic uint32_t filters_read;

static uint64_t limit_of(int resource)
{
	struct rlimit limit = { RLIM_INFINITY };

	SYSCALL(SYS_prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

static bool protect_from(size_t start, size_t size, int protection)
{
	return start >= file.capacity || SYSCALL(SYS_mprotect, (char *)file.header + start,
						 smaller(size, file.capacity - start), protection) == 0;
}

/* The kernel writes to each page first: on a full disk it fails with EFAULT where the program would get SIGBUS. */
static bool back_pages(size_t end)
{
	for (; file.backed < end; file.backed += system_page_size) {
		uint64_t *page = (uint64_t *)((char *)file.header + file.backed);

		if (file.backed == file.capacity ||
		    (file.backed % OPENING_STEP == 0 &&
		     !protect_from(file.backed, OPENING_STEP, PROT_READ | PROT_WRITE)) ||
		    SYSCALL(SYS_rt_sigprocmask, SIG_BLOCK, NULL, page, sizeof *page) != 0)
			return false;
		*page = 0;
	}
	return true;
}

static bool format_path(char *path, const char *directory)
{
	struct text text = text_over(path, PATH_MAX);

	text_format(&text, "%s/" LIVE_PREFIX "%d.%lu" LIVE_ENDING, directory, process.pid, process.image);
	return !text.cut;
}

static void remove_name(char *path)
{
	if (*path)
		SYSCALL(SYS_unlinkat, AT_FDCWD, path, 0);
	*path = '\0';
}

/* An existing mapping is replaced in place by a copy, so that the pointers into it stay good. */
static int map_descriptor(int descriptor)
{
	int error = (int)SYSCALL(SYS_fchmod, descriptor, 0600);

	error = error ? error : (int)SYSCALL(SYS_flock, descriptor, LOCK_EX | LOCK_NB);
	error = error ? error : system_write(descriptor, file.header, file.backed);
	error = error ? error : (int)SYSCALL(SYS_ftruncate, descriptor, file.capacity);
	if (error)
		return error;
	long address = SYSCALL(SYS_mmap, file.header, file.capacity, file.header ? PROT_READ | PROT_WRITE : PROT_NONE,
			       MAP_SHARED | (file.header ? MAP_FIXED : 0), descriptor, 0);

	if (address < 0)
		return (int)address;
	shared_memory_of_runtime = (struct range){ (uintptr_t)address, (uintptr_t)address + file.capacity };
	file.header = (struct live_header *)address;
	protect_from(align_up(file.backed, OPENING_STEP), file.capacity, PROT_NONE);
	/* Read-ahead would fill the page cache with the holes of a file on disk. */
	SYSCALL(SYS_madvise, address, file.capacity, MADV_RANDOM);
	if (back_pages(sizeof *file.header))
		return 0;
	SYSCALL(SYS_munmap, address, file.capacity);
	file.header = NULL;
	shared_memory_of_runtime = (struct range){ 0 };
	file.backed = 0;
	return -ENOSPC;
}

static int place_in(const char *directory)
{
	int descriptor = format_path(file.path, directory) ? system_open(file.path, O_RDWR | O_CREAT | O_EXCL, 0600)
							   : -ENAMETOOLONG;

	if (descriptor < 0) {
		*file.path = '\0';
		return descriptor;
	}
	int error = map_descriptor(descriptor);

	system_close(descriptor);
	if (error)
		remove_name(file.path);
	return error;
}

static void add_link(void)
{
	for (size_t i = 0; i < COUNT_OF(public_directories); i++)
		if (format_path(file.link, public_directories[i]) &&
		    SYSCALL(SYS_symlinkat, file.path, AT_FDCWD, file.link) == 0)
			return;
	*file.link = '\0';
}

static int place(void)
{
	int error = -EFBIG;

	/* A file past the limit would bring the program SIGXFSZ. */
	if (file.capacity > limit_of(RLIMIT_FSIZE) || file.capacity < sizeof *file.header)
		return error;
	file.is_in_dir = settings.dir && place_in(settings.dir) == 0;
	if (file.is_in_dir) {
		add_link();
		return 0;
	}
	for (size_t i = 0; error && i < COUNT_OF(public_directories); i++)
		error = place_in(public_directories[i]);
	return error;
}

struct live_header *live_file_create(void)
{
	static char notice[160];
	struct text text = TEXT_OVER(notice);
	uint64_t limit = smaller(limit_of(RLIMIT_FSIZE), limit_of(RLIMIT_AS) / ADDRESS_SPACE_SHARE);

	file.capacity = align_down(smaller(limit, LIVE_CAPACITY), system_page_size);
	int error = place();

	if (error) {
		text_format(&text, "LIVE had no effect, because its file could not be made in /dev/shm or /tmp: %s",
			    system_error_text(error));
		process_add_notice(notice);
		return NULL;
	}
	memcpy(file.header->magic, LIVE_MAGIC, sizeof file.header->magic);
	file.header->version = LIVE_VERSION;
	file.header->filters_read = filters_read;
	file.used = sizeof *file.header;
	return file.header;
}

bool live_file_exists(void)
{
	return file.header;
}

bool live_file_is_in_dir(void)
{
	return file.is_in_dir;
}

/* If a signal handler forked, the wrapper that it interrupted may still write to counters; so their pages stay. */
void live_file_restart_in_child(void)
{
	if (!file.header)
		return;
	SYSCALL(SYS_mmap, file.header, file.backed, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1,
		0);
	SYSCALL(SYS_munmap, (char *)file.header + file.backed, file.capacity - file.backed);
	file.header = NULL;
	file.backed = 0;
	*file.path = *file.link = '\0';
}

bool live_file_make_private(void)
{
	long copy = file.header ? SYSCALL(SYS_mmap, NULL, file.backed, PROT_READ | PROT_WRITE,
					  MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0)
				: 0;

	if (copy <= 0)
		return !file.header;
	memcpy((void *)copy, file.header, file.backed);
	SYSCALL(SYS_munmap, file.header, file.capacity);
	file.capacity = file.backed;
	return SYSCALL(SYS_mremap, copy, file.backed, file.backed, MREMAP_MAYMOVE | MREMAP_FIXED, file.header) > 0;
}

void *live_file_append(uint32_t type, size_t size, size_t alignment)
{
	ASSERT_LOCKED();
	size_t start = file.used + sizeof(struct trace_record), end = align_up(start + size, alignment);

	if (!file.header || LOAD_RELAXED(&file.header->flags) & LIVE_FULL)
		return NULL;
	if (!back_pages(end)) {
		atomic_fetch_or(&file.header->flags, LIVE_FULL);
		return NULL;
	}
	*(struct trace_record *)((char *)file.header + file.used) =
		(struct trace_record){ type, (uint32_t)(end - start) };
	file.used = end;
	return (char *)file.header + start;
}

void live_file_commit(void)
{
	ASSERT_LOCKED();
	if (file.header && !(LOAD_RELAXED(&file.header->flags) & LIVE_FULL))
		STORE_RELEASE(&file.header->used, file.used);
}

/* It takes no lock, because it may run in a signal handler or with the other threads stopped. */
void live_file_remove(void)
{
	if (!file.header || !process_is_current())
		return;
	atomic_fetch_or(&file.header->flags, LIVE_FINISHED);
	remove_name(file.link);
	remove_name(file.path);
}

void live_file_restore(void)
{
	if (!file.header || !process_is_current() || !SECTION_ENTER())
		return;
	lock_acquire();
	atomic_fetch_and(&file.header->flags, ~(uint32_t)LIVE_FINISHED);
	if (!*file.path)
		place();
	lock_release();
	section_leave();
}

void live_file_count_filter(void)
{
	uint32_t count = ++filters_read;

	if (file.header)
		STORE_RELAXED(&file.header->filters_read, count);
}

void live_file_hand_over(uid_t user)
{
	if (!file.header || !process_is_current())
		return;
	SYSCALL(SYS_fchownat, AT_FDCWD, file.path, user, -1, AT_SYMLINK_NOFOLLOW);
	SYSCALL(SYS_fchownat, AT_FDCWD, file.link, user, -1, AT_SYMLINK_NOFOLLOW);
}
