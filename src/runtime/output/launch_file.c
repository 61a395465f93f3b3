#include "runtime/output/launch_file.h"

#include "common/injection_format.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

static uint64_t confinement(void)
{
	static const char *const places[] = { "/",
					      "/proc/self/ns/mnt",
					      "/proc/self/ns/net",
					      "/proc/self/ns/user",
					      "/proc/self/ns/pid",
					      "/proc/self/ns/ipc",
					      "/proc/self/ns/uts" };
	static const int limits[] = { RLIMIT_AS, RLIMIT_CPU, RLIMIT_FSIZE, RLIMIT_NPROC };
	uint64_t facts[3 + COUNT_OF(places) + COUNT_OF(limits)] = {
		(uint64_t)SYSCALL(SYS_geteuid), (uint64_t)SYSCALL(SYS_getegid),
		(uint64_t)SYSCALL(SYS_prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0)
	};
	uint64_t *next = facts + 3;

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		struct stat place = { 0 };

		SYSCALL(SYS_newfstatat, AT_FDCWD, places[i], &place, 0);
		*next++ = hash_word(place.st_dev) ^ place.st_ino;
	}
	for (size_t i = 0; i < COUNT_OF(limits); i++) {
		struct rlimit limit = { 0 };

		SYSCALL(SYS_prlimit64, 0, limits[i], NULL, &limit);
		*next++ = limit.rlim_cur;
	}
	return trace_checksum(0, facts, sizeof facts);
}

static bool write_string(int file, const char *string)
{
	return system_write(file, string, strlen(string) + 1) == 0;
}

static bool write_strings(int file, char *const *strings)
{
	while (*strings && write_string(file, *strings))
		strings++;
	return !*strings;
}

void launch_file_write(void)
{
	char *const *arguments = (char *const *)process.startup_vectors.start;
	struct launch_header header = { confinement(), (uint64_t)(process.environment - 1 - arguments) };
	char path[PATH_MAX];
	struct text text = TEXT_OVER(path);
	struct rlimit limit = { 0 };

	/* Writing past a file size limit would raise SIGXFSZ in the program. */
	SYSCALL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
	text_format(&text, LAUNCH_FILE, process.run_directory, process.image);
	int file = limit.rlim_cur == RLIM_INFINITY ? system_open(path, O_WRONLY | O_CREAT | O_EXCL, 0600) : -1;

	if (file < 0)
		return;
	if (system_write(file, &header, sizeof header) != 0 || !write_string(file, process.executable) ||
	    !write_string(file, process.directory) || !write_strings(file, arguments) ||
	    !write_strings(file, process.environment))
		SYSCALL(SYS_unlinkat, AT_FDCWD, path, 0);
	system_close(file);
}
