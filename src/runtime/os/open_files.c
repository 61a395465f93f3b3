#include "runtime/os/open_files.h"

#include "runtime/os/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/un.h>

/* /proc/self/fd is empty once the main thread has ended. */
#define FOLDER "/proc/thread-self/fd"

enum { MOST_TRIED = 1 << 16 };

static bool list_folder(void (*visit)(int descriptor, void *data), void *data)
{
	_Alignas(struct dirent64) char entries[1024];
	int folder = system_open(FOLDER, O_RDONLY | O_DIRECTORY, 0);
	long size = folder;

	while (folder >= 0 && (size = SYSCALL(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
		for (long at = 0; at < size; at += ((const struct dirent64 *)(entries + at))->d_reclen) {
			const char *name = entries + at + offsetof(struct dirent64, d_name);
			int descriptor = 0;

			for (const char *digit = name; *digit >= '0'; digit++)
				descriptor = 10 * descriptor + (*digit - '0');
			if (*name != '.' && descriptor != folder)
				visit(descriptor, data);
		}
	}
	if (folder >= 0)
		system_close(folder);
	return size == 0;
}

bool open_files_each(int highest_known, void (*visit)(int descriptor, void *data), void *data)
{
	struct rlimit limit = { .rlim_max = MOST_TRIED };

	if (list_folder(visit, data))
		return true;
	SYSCALL(SYS_prlimit64, 0, RLIMIT_NOFILE, NULL, &limit);
	int end = (int)larger(smaller(limit.rlim_max, MOST_TRIED), (uint64_t)highest_known + 1);

	for (int descriptor = 0; descriptor < end; descriptor++) {
		long flags = SYSCALL(SYS_fcntl, descriptor, F_GETFD);

		if (flags >= 0)
			visit(descriptor, data);
		else if (flags != -EBADF)
			return false;
	}
	return true;
}

union address {
	struct sockaddr any;
	struct sockaddr_in internet;
	struct sockaddr_in6 internet6;
	struct sockaddr_un local;
	struct sockaddr_storage room; /* keeps a NUL after the longest path */
};

/* The first run of zero groups is left out. */
static void add_ipv6(struct text *text, const struct in6_addr *address)
{
	size_t gap = 0;

	while (gap < 7 && (address->s6_addr16[gap] || address->s6_addr16[gap + 1]))
		gap++;
	for (size_t group = 0; group < 8; group++) {
		if (group == gap && gap < 7) {
			while (group < 7 && !address->s6_addr16[group + 1])
				group++;
			text_add(text, gap ? ":" : "::");
		} else {
			text_format(text, "%x%s", __builtin_bswap16(address->s6_addr16[group]), group < 7 ? ":" : "");
		}
	}
}

static void add_internet_address(struct text *text, const union address *address, const char *otherwise)
{
	const uint8_t *bytes = (const uint8_t *)&address->internet.sin_addr;
	unsigned port = __builtin_bswap16(address->internet.sin_port);

	if (!port)
		return text_add(text, otherwise);
	if (address->any.sa_family == AF_INET)
		return text_format(text, "%u.%u.%u.%u:%u", bytes[0], bytes[1], bytes[2], bytes[3], port);
	text_add(text, "[");
	add_ipv6(text, &address->internet6.sin6_addr);
	text_format(text, "]:%u", port);
}

/* An abstract name starts with a NUL, for which "@" is the usual sign. */
static bool add_local_address(struct text *text, const union address *address)
{
	const char *path = address->local.sun_path;

	if (path[0] || path[1])
		text_format(text, "%s%s", *path ? "" : "@", path + !*path);
	return path[0] || path[1];
}

/* The words for an address that is missing are Valgrind's. */
static unsigned describe_socket(int descriptor, struct text *text)
{
	union address own = { .room = { 0 } }, peer = { .room = { 0 } };

	if (SYSCALL(SYS_getsockname, descriptor, &own, &(socklen_t){ sizeof own }) != 0)
		return 0;
	SYSCALL(SYS_getpeername, descriptor, &peer, &(socklen_t){ sizeof peer });
	if (own.any.sa_family == AF_INET || own.any.sa_family == AF_INET6) {
		add_internet_address(text, &own, "<unbound>");
		text_add(text, " <-> ");
		add_internet_address(text, &peer, "unbound");
	} else if (own.any.sa_family == AF_UNIX && !add_local_address(text, &own) && !add_local_address(text, &peer)) {
		text_add(text, "<unknown>");
	}
	return own.any.sa_family;
}

static const char *type_of(int descriptor)
{
	struct stat file = { 0 };

	SYSCALL(SYS_fstat, descriptor, &file);
	return S_ISFIFO(file.st_mode) ? "pipe" : S_ISDIR(file.st_mode) ? "directory" : "file";
}

/* "pipe:[4711]" becomes "pipe", which is the same in every run, and "anon_inode:[eventfd]" becomes "eventfd". */
static void keep_only_type(char *name)
{
	const char *from = name;

	if (strncmp(name, "anon_inode:", strlen("anon_inode:")) == 0)
		from += strlen("anon_inode:");
	for (from += *from == '['; *from && *from != ':' && *from != ']'; from++)
		*name++ = *from;
	*name = '\0';
}

unsigned open_files_describe(int descriptor, struct text *text)
{
	char link[48], *name = text->data + text->length;
	struct text link_text = TEXT_OVER(link);
	unsigned family = describe_socket(descriptor, text);

	if (family)
		return family;
	text_format(&link_text, FOLDER "/%d", descriptor);
	long length = SYSCALL(SYS_readlinkat, AT_FDCWD, link, name, text->capacity - text->length - 1);

	if (length <= 0) {
		text_add(text, type_of(descriptor));
		return 0;
	}
	name[length] = '\0';
	if (*name != '/')
		keep_only_type(name);
	text->length += strlen(name);
	return 0;
}

static bool ends_with(const char *text, const char *ending)
{
	return strlen(text) >= strlen(ending) && strcmp(text + strlen(text) - strlen(ending), ending) == 0;
}

/* syslog's and nscd's sockets, the resolver's, that of mq_notify, the login records, and the lock of lckpwdf. */
bool open_files_is_glibcs(int descriptor, unsigned family, const char *description)
{
	static const struct {
		unsigned family;
		char ending[16];
	} known[] = {
		{ AF_UNIX, "/log" }, { AF_UNIX, "/dev-log" }, { AF_UNIX, "/nscd/socket" },
		{ AF_INET, ":53" },  { AF_INET6, ":53" },     { AF_NETLINK, "" },
		{ 0, "utmp" },       { 0, "wtmp" },           { 0, "btmp" },
		{ 0, "/.pwd.lock" },
	};

	for (size_t i = 0; i < COUNT_OF(known); i++)
		if (known[i].family == family && ends_with(description, known[i].ending))
			return SYSCALL(SYS_fcntl, descriptor, F_GETFD) == FD_CLOEXEC;
	return false;
}

static void close_unless_below(int descriptor, void *first)
{
	if (descriptor >= *(const int *)first)
		system_close(descriptor);
}

void open_files_close_from(int first)
{
	if (SYSCALL(SYS_close_range, first, UINT32_MAX, 0) != 0)
		open_files_each(0, close_unless_below, &first);
}
