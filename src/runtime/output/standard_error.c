#include "runtime/output/standard_error.h"

#include "runtime/base/process.h"
#include "runtime/os/kept_file.h"
#include "runtime/os/system.h"

#include <sys/stat.h>

static struct file_identity original;
static bool is_known, is_pipe;

void standard_error_start(void)
{
	struct stat file = { 0 };

	is_known = !process.run_directory && SYSCALL(SYS_fstat, 2, &file) == 0;
	is_pipe = S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode);
	original = (struct file_identity){ file.st_dev, file.st_ino };
}

/* A forked child that closes a pipe is most likely a daemon, and the reader is waiting for the pipe to close. */
static bool would_hold_up_a_reader(void)
{
	return process.forked && is_pipe;
}

void standard_error_restart_in_child(void)
{
	if (would_hold_up_a_reader())
		kept_file_close();
}

void standard_error_before_closing(unsigned first, unsigned last)
{
	if (first <= 2 && last >= 2 && standard_error_find() == 2 && !would_hold_up_a_reader() && process_is_current())
		kept_file_set(2);
}

int standard_error_find(void)
{
	int copy = is_known ? kept_file_descriptor() : -1;

	return copy < 0 && is_known && file_is(2, original) ? 2 : copy;
}
