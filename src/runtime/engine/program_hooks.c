#include "runtime/engine/program_hooks.h"

#include "common/sanitizer_options.h"
#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/base/program_symbols.h"
#include "runtime/base/section.h"
#include "runtime/os/system.h"
#include "runtime/scan/marker.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { HOOK_IS_TURNED_OFF, HOOK_SUPPRESSIONS, HOOK_OPTIONS, HOOKS };
enum { LARGEST_FILE = 64 << 20 };

static const char *const hook_names[HOOKS] = { "__lsan_is_turned_off", "__lsan_default_suppressions",
					       "__lsan_default_options" };
/* Threads that look them up at once store the same values. */
static void *_Atomic hooks[HOOKS];
static _Atomic bool hooks_are_known;

static _Atomic bool was_asked_to_check, passed_early, is_off_at_exit;

/* LeakSanitizer's options. They are written once, under the lock. */
static const char *variable;
static bool options_are_known;
static struct sanitizer_options options BULKY;
static const char *suppression_text;

void program_hooks_start(void)
{
	const char *value = process.is_secure ? NULL : process_variable(process.environment, SANITIZER_VARIABLE);

	variable = value ? memory_keep_string(value) : NULL;
}

static void find_hooks(void)
{
	void *found[HOOKS];

	program_symbols_find(hook_names, found, HOOKS);
	for (size_t i = 0; i < HOOKS; i++)
		hooks[i] = found[i];
	hooks_are_known = true;
}

static int read_suppression_file(void)
{
	int directory = *options.suppressions == '/' ? AT_FDCWD : system_open(process.directory, O_PATH, 0);
	int file = (int)SYSCALL(SYS_openat, directory, options.suppressions, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	long size = file < 0 ? file : SYSCALL(SYS_lseek, file, 0, SEEK_END);
	char *text = size > 0 && size <= LARGEST_FILE ? memory_keep((size_t)size + 1) : NULL;

	size = text ? SYSCALL(SYS_pread64, file, text, size, 0) : size > 0 ? -EFBIG : size;
	suppression_text = size > 0 ? text : NULL;
	if (file >= 0)
		system_close(file);
	if (directory >= 0)
		system_close(directory);
	return size < 0 ? (int)size : 0;
}

static void load_suppressions(void)
{
	static char unreadable[PATH_MAX + 128] BULKY;
	struct text failure = TEXT_OVER(unreadable);
	int error = *options.suppressions ? read_suppression_file() : 0;

	if (error) {
		text_format(&failure, "the suppression file %s could not be read: %s", options.suppressions,
			    system_error_text(error));
		process_add_notice(unreadable);
	}
}

static bool has_own(const char *option)
{
	return process_variable(process.variables, option);
}

static void read_options(const char *defaults)
{
	static char ignored[256];
	struct text names = TEXT_OVER(ignored);

	text_add(&names, "these options of LeakSanitizer's have no effect:");
	size_t empty = names.length;

	sanitizer_options_read(&options, defaults, false, &names);
	/* `run` has its status from its own environment. */
	if (options.has_exit_code && process.run_directory)
		text_add(&names, " exitcode");
	sanitizer_options_read(&options, variable, true, &names);
	if (names.length > empty)
		process_add_notice(ignored);
	load_suppressions();
	if (options.has_exit_code && !has_own(OPTION_PREFIX "EXIT_CODE"))
		settings.exit_code = options.exit_code;
	if (options.uses_unaligned && !has_own(OPTION_PREFIX "POINTERS"))
		settings.pointers = POINTERS_UNALIGNED;
	marker_unused_roots = options.unused_roots;
}

static void learn_options(void)
{
	const char *(*default_options)(void) = hooks[HOOK_OPTIONS];

	/* A signal may have found this thread with the lock. */
	if ((!default_options && !variable) || local.section)
		return;
	const char *defaults = default_options ? default_options() : NULL;
	bool entered = SECTION_ENTER();

	lock_acquire();
	if (!options_are_known)
		read_options(defaults);
	options_are_known = true;
	lock_release();
	if (entered)
		section_leave();
}

/* Why there is to be no leak check, or NULL. */
static const char *reason_to_skip(bool is_at_exit)
{
	int (*is_turned_off)(void) = hooks[HOOK_IS_TURNED_OFF];

	if (is_turned_off && is_turned_off())
		return "the program turned its leak check off with __lsan_is_turned_off()";
	if (is_at_exit && is_off_at_exit)
		return "the program turned its leak check off with VALGRIND_CLO_CHANGE";
	if ((options.skips_leaks || (is_at_exit && options.skips_leaks_at_exit)) && !has_own(OPTION_PREFIX "FAIL_ON"))
		return "LeakSanitizer's options turned the leak check off; set FAIL_ON to have it anyway";
	return NULL;
}

void program_hooks_ask(struct findings *findings)
{
	bool is_at_exit = findings->ending != ENDING_RUNNING;

	if (!hooks_are_known)
		find_hooks();
	const char *(*default_suppressions)(void) = hooks[HOOK_SUPPRESSIONS];

	learn_options();
	if (default_suppressions)
		findings->suppressions = default_suppressions();
	findings->suppression_file = options.suppressions;
	findings->suppression_file_text = suppression_text;

	const char *reason = reason_to_skip(is_at_exit);

	findings->skips_leak_check = reason || (passed_early && is_at_exit);
	if (reason && is_at_exit)
		process_add_notice(reason);
}

bool program_hooks_begin_early_check(void)
{
	return !atomic_exchange(&was_asked_to_check, true);
}

void program_hooks_note_early_pass(void)
{
	passed_early = true;
}

bool program_hooks_add_suppressions(const char *path)
{
	bool entered = SECTION_ENTER();

	lock_acquire();
	bool is_first = !*options.suppressions;

	if (is_first) {
		struct text name = TEXT_OVER(options.suppressions);

		text_add(&name, path);
		load_suppressions();
	}
	lock_release();
	if (entered)
		section_leave();
	return is_first;
}

void program_hooks_switch_check_at_exit(bool is_on)
{
	is_off_at_exit = !is_on;
}

void program_hooks_restart_in_child(void)
{
	was_asked_to_check = passed_early = false;
}
