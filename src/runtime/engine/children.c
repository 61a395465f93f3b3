#include "runtime/engine/children.h"

#include "common/program_file.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/blocks/allocator.h"
#include "runtime/os/system.h"
#include "runtime/os/write_guard.h"
#include "runtime/output/journal.h"
#include "runtime/output/standard_error.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"

enum { LAUNCH_MEMORY = PATH_MAX + PROGRAM_FILE_SCRATCH };

static char no_path[] = "";
/* For one launch at a time; others map their own. A vfork child gives it back before it calls exec. */
static char launch_memory[LAUNCH_MEMORY] BULKY;
static atomic_flag launch_memory_is_taken;
static const char *preload; /* the runtime, and jemalloc if that was asked for */

void children_start(void)
{
	char buffer[2 * PATH_MAX];
	struct text text = TEXT_OVER(buffer);

	if (!process.run_directory)
		return;
	text_add(&text, process.library);
	if (settings.allocator == ALLOCATOR_JEMALLOC)
		text_format(&text, ":%s", allocator_object()->l_name);
	preload = memory_keep_string(buffer);
}

static bool belongs_to_another_run(char *const *environment)
{
	const char *directory = process_variable(environment, RUN_VARIABLE);

	return directory && strcmp(directory, process.run_directory) != 0;
}

/* Being somewhere in the list is not enough: an allocator in front would hide every call. */
static bool preloads_us_first(const char *list)
{
	size_t length = strlen(process.library);

	return list && strncmp(list, process.library, length) == 0 && strchr(": ", list[length]) &&
	       (settings.allocator != ALLOCATOR_JEMALLOC || strstr(list, "jemalloc"));
}

static bool lacks(char *const *environment, const char *variable)
{
	size_t length = (size_t)(strchr(variable, '=') + 1 - variable);

	for (; environment && *environment; environment++)
		if (strncmp(*environment, variable, length) == 0)
			return false;
	return true;
}

static size_t count(char *const *environment)
{
	size_t length = 0;

	while (environment && environment[length])
		length++;
	return length;
}

static size_t slots_needed(char *const *environment)
{
	return count(environment) + count(process.variables) + 2;
}

static size_t preload_size(const char *theirs)
{
	return sizeof PRELOAD "=:" + (preload ? strlen(preload) : 0) + (theirs ? strlen(theirs) : 0);
}

size_t children_environment_size(const struct launch *launch, char *const *environment)
{
	const char *theirs = process_variable(environment, PRELOAD);
	bool will_do = launch->rejects_library
			       ? !theirs
			       : !preload || belongs_to_another_run(environment) ||
					 (preloads_us_first(theirs) && process_variable(environment, RUN_VARIABLE));

	return will_do ? 0 : slots_needed(environment) * sizeof(char *) + preload_size(theirs);
}

/* Whether an item of LD_PRELOAD names the same file as a path, by its last part. */
static bool names(const char *item, size_t length, const char *path)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	size_t start = length - smaller(strlen(name), length);

	return strncmp(item + start, name, strlen(name)) == 0 && length >= strlen(name) &&
	       (!start || item[start - 1] == '/');
}

static void add_all_but_ours(struct text *variable, const char *list)
{
	for (const char *end = list, *separator = ""; *list; list = end + !!*end) {
		for (end = list; !strchr(": ", *end);)
			end++;
		size_t length = (size_t)(end - list);

		if (names(list, length, process.library) ||
		    (settings.allocator == ALLOCATOR_JEMALLOC && names(list, length, allocator_object()->l_name)))
			continue;
		text_format(variable, "%s%.*s", separator, (int)length, list);
		separator = ":";
	}
}

char **children_complete(const struct launch *launch, char *const *environment, void *room)
{
	const char *theirs = process_variable(environment, PRELOAD);
	char **completed = room, **next = completed;
	struct text variable = text_over((char *)(completed + slots_needed(environment)), preload_size(theirs));

	text_add(&variable, PRELOAD "=");
	if (launch->rejects_library)
		add_all_but_ours(&variable, theirs);
	else if (preloads_us_first(theirs))
		text_add(&variable, theirs);
	else
		text_format(&variable, "%s%s%s", preload, theirs ? ":" : "", theirs ? theirs : "");
	for (char *const *own = environment; own && *own; own++)
		if (strncmp(*own, PRELOAD "=", sizeof PRELOAD) != 0 && strcmp(*own, RUN_VARIABLE "=") != 0)
			*next++ = *own;
	if (variable.length >= sizeof PRELOAD + 1)
		*next++ = variable.data;
	*next = NULL;
	for (char **ours = process.variables; !launch->rejects_library && *ours; ours++) {
		if (lacks(completed, *ours)) {
			*next++ = *ours;
			*next = NULL;
		}
	}
	return completed;
}

static bool is_executable_file(const char *path)
{
	struct stat file = { 0 };

	return SYSCALL(SYS_newfstatat, AT_FDCWD, path, &file, 0) == 0 && S_ISREG(file.st_mode) &&
	       SYSCALL(SYS_faccessat, AT_FDCWD, path, X_OK) == 0;
}

/* Starts `path` with a directory and a slash, or leaves it empty where that cannot be told. */
static void start_in_directory(struct text *path, int directory)
{
	char link[32];
	struct text link_text = TEXT_OVER(link);

	text_format(&link_text, "/proc/self/fd/%d", directory);
	long length = directory == AT_FDCWD ? SYSCALL(SYS_getcwd, path->data, path->capacity) - 1
					    : SYSCALL(SYS_readlinkat, AT_FDCWD, link, path->data, path->capacity - 1);

	path->length = length > 0 ? (size_t)length : 0;
	text_add(path, "");
}

static void join(struct text *path, int directory, const char *folder, size_t folder_length, const char *name)
{
	path->length = 0;
	if (*(folder_length ? folder : name) != '/')
		start_in_directory(path, directory);
	if (folder_length)
		text_format(path, "%s%.*s", path->length ? "/" : "", (int)folder_length, folder);
	text_format(path, "%s%s", path->length && *name ? "/" : "", name);
}

static void locate(struct text *path, struct program program)
{
	const char *folders = process_variable(environ, "PATH");

	for (folders = folders ? folders : "/bin:/usr/bin";
	     program.is_searched && !strchr(program.path, '/') && folders;) {
		const char *colon = strchr(folders, ':');

		join(path, AT_FDCWD, folders, colon ? (size_t)(colon - folders) : strlen(folders), program.path);
		if (is_executable_file(path->data))
			return;
		folders = colon ? colon + 1 : NULL;
	}
	bool has_folder = program.folder && *program.path != '/';

	join(path, program.directory, program.folder, has_folder ? strlen(program.folder) : 0, program.path);
}

struct launch children_locate(struct program program)
{
	if (!program.path)
		return (struct launch){ no_path };
	char *memory = atomic_flag_test_and_set(&launch_memory_is_taken) ? memory_map(LAUNCH_MEMORY) : launch_memory;

	if (!memory)
		return (struct launch){ no_path };
	struct text path = text_over(memory, PATH_MAX);

	locate(&path, program);
	return (struct launch){ memory,
				is_executable_file(memory) &&
					program_file_rejects_library(memory, system_make_call, memory + PATH_MAX) };
}

void children_release(struct launch *launch)
{
	if (launch->path == launch_memory)
		atomic_flag_clear(&launch_memory_is_taken);
	else if (launch->path != no_path)
		memory_unmap(launch->path, LAUNCH_MEMORY);
	launch->path = no_path;
}

unsigned children_obstacles(void)
{
	bool has_access = SYSCALL(SYS_faccessat, AT_FDCWD, process.library, R_OK) == 0 && journal_is_within_reach();
	bool is_secure = SYSCALL(SYS_getuid) != SYSCALL(SYS_geteuid) || SYSCALL(SYS_getgid) != SYSCALL(SYS_getegid);

	return (has_access ? 0 : JOURNAL_NO_ACCESS) | (is_secure ? JOURNAL_SECURE : 0);
}

static void say_unchecked(const char *path)
{
	char buffer[512];
	struct text line = TEXT_OVER(buffer);
	struct write_guard guard = write_guard_begin();

	text_add(&line, "leaktrace: ");
	text_add_printable(&line, path, smaller(strlen(path), sizeof buffer / 2));
	text_add(&line, " is not checked: it does not use glibc\n");
	system_write(standard_error_find(), line.data, line.length);
	write_guard_end(guard);
}

void children_note(enum journal_event event, int pid, const struct launch *launch, char *const *environment)
{
	bool is_start = event != JOURNAL_EXEC_FAILED;

	if (!process.run_directory && is_start && launch->rejects_library && !process.is_secure)
		say_unchecked(launch->path);
	if (!process.run_directory)
		return;
	if (is_start && belongs_to_another_run(environment)) {
		if (event == JOURNAL_SPAWNED)
			return;
		event = JOURNAL_HANDED_OVER;
	}
	journal_note(event, is_start ? children_obstacles() : 0, pid,
		     event == JOURNAL_SPAWNED ? system_pid() : (int)SYSCALL(SYS_getppid), launch->path);
}
