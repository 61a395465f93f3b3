#include "runtime/interpose/heritage.h"

#include "runtime/heap/heap.h"
#include "runtime/os/memory.h"
#include "runtime/os/process.h"
#include "runtime/os/system.h"
#include "runtime/report/journal.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD"

static const char *preload; /* the runtime, and jemalloc if that was asked for */

void heritage_start(void)
{
	char buffer[2 * PATH_MAX];
	struct text text = TEXT_OVER(buffer);

	if (!process.run_directory)
		return;
	text_add(&text, process.library);
	if (settings.allocator == ALLOCATOR_JEMALLOC)
		text_format(&text, ":%s", heap.object->l_name);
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
	return sizeof PRELOAD "=:" + strlen(preload) + (theirs ? strlen(theirs) : 0);
}

size_t heritage_room(char *const *environment)
{
	const char *theirs = preload ? process_variable(environment, PRELOAD) : NULL;

	if (!preload || belongs_to_another_run(environment) ||
	    (preloads_us_first(theirs) && process_variable(environment, RUN_VARIABLE)))
		return 0;
	return slots_needed(environment) * sizeof(char *) + preload_size(theirs);
}

char **heritage_complete(char *const *environment, void *room)
{
	const char *theirs = process_variable(environment, PRELOAD);
	char **completed = room, **next = completed;
	struct text variable = text_over((char *)(completed + slots_needed(environment)), preload_size(theirs));

	if (preloads_us_first(theirs))
		text_format(&variable, PRELOAD "=%s", theirs);
	else
		text_format(&variable, PRELOAD "=%s%s%s", preload, theirs ? ":" : "", theirs ? theirs : "");
	for (char *const *own = environment; own && *own; own++)
		if (strncmp(*own, PRELOAD "=", sizeof PRELOAD) != 0 && strcmp(*own, RUN_VARIABLE "=") != 0)
			*next++ = *own;
	*next++ = variable.data;
	*next = NULL;
	for (char **ours = process.variables; *ours; ours++) {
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
	join(path, program.directory, NULL, 0, program.path);
}

void heritage_note(enum journal_event event, int pid, struct program program, char *const *environment)
{
	char buffer[PATH_MAX];
	struct text path = TEXT_OVER(buffer);

	if (!process.run_directory || !program.path)
		return;
	if (event != JOURNAL_EXEC_FAILED)
		locate(&path, program);
	if (event != JOURNAL_EXEC_FAILED && belongs_to_another_run(environment)) {
		if (event == JOURNAL_SPAWNED)
			return;
		event = JOURNAL_HANDED_OVER;
	}
	bool can_load = SYSCALL(SYS_faccessat, AT_FDCWD, process.library, R_OK) == 0;

	journal_note(event, can_load ? 0 : JOURNAL_NO_ACCESS, pid,
		     event == JOURNAL_SPAWNED ? system_pid() : (int)SYSCALL(SYS_getppid), buffer);
}

static void add_quoted(struct text *text, size_t *size, const char *word)
{
	text_add(text, " '");
	for (*size += 3; *word; word++) {
		text_add_bytes(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
		*size += *word == '\'' ? 4 : 1;
	}
	text_add(text, "'");
}

size_t heritage_command(char *buffer, size_t capacity, const char *command)
{
	static const char before[] = "export", after[] = "; exec /bin/sh -c";
	size_t room = heritage_room(environ), size = sizeof before + sizeof after;
	char nowhere[1];
	struct text text = capacity ? text_over(buffer, capacity) : TEXT_OVER(nowhere);

	if (!room)
		return 0;
	void *memory[room / sizeof(void *) + 1];

	text_add(&text, before);
	for (char **variable = heritage_complete(environ, memory); *variable; variable++)
		if (strncmp(*variable, PRELOAD "=", sizeof PRELOAD) == 0 ||
		    strncmp(*variable, OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0)
			add_quoted(&text, &size, *variable);
	text_add(&text, after);
	add_quoted(&text, &size, command);
	return size;
}
