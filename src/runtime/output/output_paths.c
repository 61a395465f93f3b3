#include "runtime/output/output_paths.h"

#include "common/text.h"
#include "runtime/base/process.h"
#include "runtime/os/system.h"
#include "runtime/output/launcher.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

static _Noreturn void refuse_path(const char *path, int error)
{
	char message[PATH_MAX + 256];
	struct text text = TEXT_OVER(message);

	text_add(&text, "leaktrace: cannot write to ");
	text_add_printable(&text, path, strlen(path));
	text_format(&text, ": %s\n", system_error_text(error));
	process_refuse(message);
}

static void check_output(const struct run_files *files, struct output output)
{
	char path[PATH_MAX + 256];
	struct text text = TEXT_OVER(path);

	text_add(&text, "leaktrace: ");
	if (!output_rule_allows(files, output, &text)) {
		text_add(&text, "\n");
		process_refuse(path);
	}
	text = TEXT_OVER(path);
	output_rule_expand(files, output, &text);
	char *slash = strrchr(path, '/');

	if (!slash || slash == path)
		return;
	*slash = '\0';
	int error = (int)SYSCALL(SYS_faccessat, AT_FDCWD, path, W_OK | X_OK);

	*slash = '/';
	if (error)
		refuse_path(path, error);
}

static void make_directory(const char *directory)
{
	char path[PATH_MAX];
	struct text text = TEXT_OVER(path);
	int error = 0;

	text_format(&text, "%s/", directory);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = '\0';
		error = (int)SYSCALL(SYS_mkdirat, AT_FDCWD, path, 0777);
	}
	error = error && error != -EEXIST ? error : (int)SYSCALL(SYS_faccessat, AT_FDCWD, path, W_OK | X_OK);
	if (error)
		refuse_path(directory, error);
}

void output_paths_check(void)
{
	struct run_files files = process_files();
	struct output output;

	if (process.run_directory)
		return;
	/* The event log is checked where it is opened. */
	for (size_t i = 0; output_rule_list(&files, i, &output); i++)
		if (output.format != FORMAT_EVENT_LOG)
			check_output(&files, output);
	if (settings.dir)
		make_directory(settings.dir);
	if (settings.suppressions || settings.baseline) {
		int status = launcher_run("_validate", -1, 2);

		if (status)
			process_refuse(status == LAUNCH_FAILED
					       ? "leaktrace: SUPPRESSIONS and BASELINE need the leaktrace command, "
						 "which could not be run from beside the library\n"
					       : "");
	}
}
