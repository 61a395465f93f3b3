#include "runtime/base/process.h"

#include "common/attach_protocol.h"
#include "common/process_filter.h"
#include "common/run_protocol.h"
#include "runtime/base/arguments.h"
#include "runtime/base/memory.h"
#include "runtime/os/glibc.h"
#include "runtime/os/symbols.h"
#include "runtime/os/system.h"
#include "runtime/os/write_guard.h"

#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>
#include <time.h>

struct process process;
struct options settings BULKY;

static const char *_Atomic unchecked_reason;
static const char *_Atomic notices[MAX_NOTICES];

/* For start-up alone, when there is one thread, whose stack may be small. */
static char scratch[OPTION_TEXT_LIMIT + 64] BULKY;

struct run_files process_files(void)
{
	static struct input program = { .role = "the program" };

	program.path = process.executable;
	return (struct run_files){ .call = system_make_call,
				   .options = &settings,
				   .inputs = &program,
				   .input_count = 1,
				   .arguments = glibc_startup_arguments() + !!*glibc_startup_arguments(),
				   .directory = process.directory,
				   .pid = process.pid,
				   .executable = process.executable };
}

void process_remove_older_reports(void)
{
	struct run_files files = process_files();
	struct output output;

	for (size_t i = 0; !process.run_directory && output_rule_list(&files, i, &output); i++)
		output_rule_remove_older(&files, output);
}

void process_refuse(const char *message)
{
	process_remove_older_reports();
	system_write(2, message, strlen(message));
	system_exit(STATUS_UNCHECKED);
}

static void *needed(void *memory)
{
	if (!memory)
		process_refuse("leaktrace: there is no memory to start in; raise the address-space limit\n");
	return memory;
}

static const char *absolute(const char *path)
{
	struct text text = TEXT_OVER(scratch);

	text_format(&text, "%s%s%s", *path == '/' ? "" : process.directory, *path == '/' ? "" : "/", path);
	return needed(memory_keep_string(scratch));
}

static const char *find_executable(void)
{
	/* Without an interpreter's base, the loader itself was run and /proc names that. */
	long length = getauxval(AT_BASE) ? SYSCALL(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", scratch, PATH_MAX) : -1;
	const char *given = (const char *)getauxval(AT_EXECFN);

	if (length <= 0)
		return absolute(given ? given : "?");
	scratch[length] = '\0';
	return needed(memory_keep_string(scratch));
}

static bool is_ours(const char *variable)
{
	return strncmp(variable, OPTION_PREFIX, strlen(OPTION_PREFIX)) == 0 && strchr(variable, '=');
}

/* A path is replaced by the absolute one in the environment too, so that children mean the same file after a chdir. */
static char *copy_variable(char **variable)
{
	const char *name = *variable + strlen(OPTION_PREFIX), *equals = strchr(name, '=');
	const struct option_spec *spec = options_find(name, (size_t)(equals - name));
	bool is_path =
		spec && (spec->type == OPTION_PATH || spec->type == OPTION_PATHS || spec->type == OPTION_OUTPUTS);
	const char *path = is_path ? *(const char **)((char *)&settings + spec->offset) : NULL;
	struct text text = TEXT_OVER(scratch);

	if (path && strcmp(path, equals + 1) != 0) {
		text_format(&text, "%.*s%s", (int)(equals + 1 - *variable), *variable, path);
		*variable = needed(memory_keep_string(scratch));
	}
	return needed(memory_keep_string(*variable));
}

/* The variables after the bad one still say which files are outputs, and which are inputs. */
static _Noreturn void refuse_settings(const char *message)
{
	char unused[1];

	for (char **variable = process.environment; *variable; variable++)
		options_read_environment(&settings, (char *[]){ *variable, NULL }, process.directory,
					 &(struct text){ unused, .capacity = sizeof unused });
	if (!settings.output)
		settings.output = process_variable(process.environment, OPTION_PREFIX "OUTPUT");
	process.run_directory = process_variable(process.environment, RUN_VARIABLE);
	process_refuse(message);
}

/* As the loader does with its own: a program that this one starts may have its rights, and not be marked as secure. */
static void remove_variables(void)
{
	char **kept = process.environment;

	for (char **variable = process.environment; *variable; variable++) {
		char *entry = *variable;

		*variable = NULL;
		if (!is_ours(entry))
			*kept++ = entry;
	}
}

static void decline_secure_process(void)
{
	static const char reason[] = "it runs with more rights than its caller (setuid, setgid or file capabilities); "
				     "check a copy without them";
	struct text line = TEXT_OVER(scratch);
	struct write_guard guard = write_guard_begin();

	text_add(&line, "leaktrace: ");
	text_add_printable(&line, process.executable, strlen(process.executable));
	text_format(&line, " is not checked: %s\n", reason);
	system_write(2, scratch, line.length);
	write_guard_end(guard);
	process_give_up(reason);
	/* A guard fault, too, ends the program by its signal. */
	settings.exit_code = 0;
}

static void read_settings(void)
{
	struct text messages = TEXT_OVER(scratch);
	size_t count = 0;

	options_init(&settings);
	if (!options_read_environment(&settings, process.environment, process.directory, &messages))
		refuse_settings(scratch);
	/* Under `run`, the command has given the warnings once. */
	if (!process_variable(process.environment, RUN_VARIABLE))
		system_write(2, scratch, messages.length);
	for (char **variable = process.environment; *variable; variable++)
		count += is_ours(*variable);
	process.variables = needed(memory_keep((count + 1) * sizeof(char *)));
	count = 0;
	for (char **variable = process.environment; *variable; variable++)
		if (is_ours(*variable))
			process.variables[count++] = copy_variable(variable);
	process.run_directory = process_variable(process.variables, RUN_VARIABLE);
}

static bool is_exempt_from_skip(void)
{
	const char *parent = process_variable(process.variables, RUN_PARENT_VARIABLE);
	struct text own = TEXT_OVER(scratch);

	text_format(&own, "%d", process.parent);
	return parent && strcmp(parent, scratch) == 0;
}

/* It goes by the names that the trace will have. In the C locale, which is still in force, fnmatch does not allocate.
 */
static bool is_left_out(void)
{
	struct filtered_process self = { process.executable,
					 process.argument_count ? process.arguments : process.executable,
					 symbols_in(symbols_libc(), "fnmatch").address };
	enum filter_result result =
		process_filter_apply(&self, settings.only, is_exempt_from_skip() ? NULL : settings.skip);

	return result == FILTER_IN_SKIP || result == FILTER_NOT_IN_ONLY;
}

static void take_identity(int parent)
{
	process.pid = system_pid();
	process.parent = parent;
	process.image = system_clock(CLOCK_MONOTONIC);
	process.start_time = system_clock(CLOCK_REALTIME);
}

void process_start(void)
{
	char **arguments = glibc_startup_arguments(), **end = arguments;

	while (*end)
		end++;
	process.environment = ++end;
	while (*end)
		end++;
	process.startup_vectors = (struct range){ (uintptr_t)arguments, (uintptr_t)end };
	take_identity((int)SYSCALL(SYS_getppid));
	process.directory = SYSCALL(SYS_getcwd, scratch, PATH_MAX) > 0 ? needed(memory_keep_string(scratch)) : ".";
	process.executable = find_executable();
	process.library = absolute(symbols_self()->l_name);
	process.is_secure = getauxval(AT_SECURE);
	if (process.is_secure)
		remove_variables();
	read_settings();
	if (process.is_secure)
		decline_secure_process();
	arguments_copy(arguments);
	/* Guards could end a process whose errors nobody asked about. Its children still get the variable. */
	if (settings.guard != GUARD_OFF && is_left_out())
		settings.guard = GUARD_OFF;
}

void process_restart_in_child(void)
{
	take_identity(process.pid);
	process.forked = true;
}

/* A string that an earlier attach has kept is used again. */
static bool keep_unless_same(const char **kept, const char *string)
{
	if (!*string)
		*kept = NULL;
	else if (!*kept || strcmp(*kept, string) != 0)
		return (*kept = memory_keep_string(string));
	return true;
}

bool process_configure(const struct attach_request *request)
{
	static struct command_line *line;
	static char *no_variables[1];

	if (!process.is_attached)
		options_init(&settings);
	process.is_attached = settings.live = true;
	settings.allocator = ALLOCATOR_NATIVE;
	settings.sample = request->sample;
	settings.depth = request->depth;
	settings.python = request->python;
	process.environment = process.variables = no_variables;
	take_identity((int)SYSCALL(SYS_getppid));
	atomic_store(&unchecked_reason, NULL);
	if (!line && !(line = memory_map(sizeof *line)))
		return false;
	process.arguments = memcpy(line->strings, request->arguments.strings, request->arguments.size);
	process.arguments_size = request->arguments.size;
	process.argument_count = request->arguments.count;
	return keep_unless_same(&process.directory, SYSCALL(SYS_getcwd, scratch, PATH_MAX) > 0 ? scratch : ".") &&
	       keep_unless_same(&process.executable, request->executable) &&
	       keep_unless_same(&process.root, request->root) && keep_unless_same(&settings.dir, request->dir);
}

/* A debugger would open a name under /proc, and get whatever the program has under that descriptor by then. */
void process_start_late(void)
{
	char *loaded_as = symbols_self()->l_name;

	if (strncmp(loaded_as, "/proc/", strlen("/proc/")) == 0)
		memcpy(loaded_as, ATTACH_COPY_NAME, sizeof ATTACH_COPY_NAME);
	process.library = loaded_as;
}

uint64_t process_age(void)
{
	return larger(glibc_monotonic_time(), process.image) - process.image;
}

bool process_is_current(void)
{
	int pid = system_pid();

	/* A seccomp filter may refuse the question; that must not pass for a reason to skip the check. */
	return pid == process.pid || (pid < 0 && !LOAD_RELAXED(&local.vfork_filters));
}

const char *process_variable(char *const *environment, const char *name)
{
	size_t length = strlen(name);

	for (; environment && *environment; environment++)
		if (strncmp(*environment, name, length) == 0 && (*environment)[length] == '=')
			return (*environment)[length + 1] ? *environment + length + 1 : NULL;
	return NULL;
}

void process_give_up(const char *reason)
{
	const char *none = NULL;

	atomic_compare_exchange_strong(&unchecked_reason, &none, reason);
}

const char *process_unchecked_reason(void)
{
	return atomic_load(&unchecked_reason);
}

void process_add_notice(const char *notice)
{
	for (size_t i = 0; i < MAX_NOTICES; i++) {
		const char *found = NULL;

		if (atomic_compare_exchange_strong(&notices[i], &found, notice) || found == notice)
			return;
	}
}

const char *process_notice(size_t index)
{
	return index < MAX_NOTICES ? atomic_load(&notices[index]) : NULL;
}
