#include "common/output_path.h"

#include "common/prefix.h"
#include "common/text.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

enum { LINK_LIMIT = 40 }; /* the kernel's */

static const char *last_part(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static void copy_directory(char directory[PATH_MAX], const char *path)
{
	struct text text = text_over(directory, PATH_MAX);

	text_format(&text, "%.*s.", (int)(last_part(path) - path), path);
}

static int look_at(const char *path, struct stat *status, system_call *call)
{
	return (int)call(SYS_newfstatat, AT_FDCWD, (long)path, (long)status, 0, 0, 0);
}

static bool is_one_file(const struct stat *first, const struct stat *second)
{
	return first->st_dev == second->st_dev && first->st_ino == second->st_ino;
}

/* The number that is a path's last part, or -1. */
static int number_in(const char *path)
{
	const char *name = last_part(path), *digit = name;
	int number = 0;

	for (; *digit >= '0' && *digit <= '9' && digit - name < 9; digit++)
		number = 10 * number + *digit - '0';
	return *digit || digit == name ? -1 : number;
}

/* These two are known by name, so that they work without /proc, and for a descriptor that is closed. */
static bool names_own_descriptor(const char *path)
{
	return starts_with(path, "/dev/fd/")
		       ? last_part(path) == path + strlen("/dev/fd/")
		       : starts_with(path, "/proc/self/fd/") && last_part(path) == path + strlen("/proc/self/fd/");
}

static bool lies_in_proc(const char *path, system_call *call)
{
	char directory[PATH_MAX];
	struct statfs system = { 0 };

	copy_directory(directory, path);
	return call(SYS_statfs, (long)directory, (long)&system, 0, 0, 0, 0) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool follow_link(struct text *target, system_call *call)
{
	char link[PATH_MAX] = "";
	long length = call(SYS_readlinkat, AT_FDCWD, (long)target->data, (long)link, sizeof link, 0, 0);

	if (length <= 0)
		return false;
	target->length = *link == '/' ? 0 : (size_t)(last_part(target->data) - target->data);
	text_add_bytes(target, link, (size_t)length);
	return true;
}

static void take_descriptor(struct output_path *output, int number, system_call *call)
{
	struct stat own = { 0 };
	int error = (int)call(SYS_fstat, number, (long)&own, 0, 0, 0, 0);

	output->kind = OUTPUT_PATH_DESCRIPTOR;
	if (names_own_descriptor(output->target) || (!error && !output->error && is_one_file(&own, &output->status))) {
		output->descriptor = number;
		output->error = error;
		output->status = own;
	}
}

static bool appends_to(int descriptor, const struct stat *file, system_call *call)
{
	struct stat own = { 0 };

	return call(SYS_fstat, descriptor, (long)&own, 0, 0, 0, 0) == 0 && is_one_file(&own, file) &&
	       call(SYS_fcntl, descriptor, F_GETFL, 0, 0, 0, 0) & O_APPEND;
}

void output_path_resolve(struct output_path *output, const char *path, system_call *call)
{
	struct text target = TEXT_OVER(output->target);

	output->status = (struct stat){ 0 };
	output->error = look_at(path, &output->status, call);
	output->descriptor = -1;
	output->kind = output->error || S_ISREG(output->status.st_mode) || S_ISDIR(output->status.st_mode)
			       ? OUTPUT_PATH_FILE
			       : OUTPUT_PATH_STREAM;
	text_add(&target, path);
	for (int hops = 0; hops < LINK_LIMIT && !target.cut; hops++) {
		int number = number_in(target.data);

		if (number >= 0 && (names_own_descriptor(target.data) || lies_in_proc(target.data, call)))
			return take_descriptor(output, number, call);
		if (!follow_link(&target, call))
			break;
	}
	if (target.cut)
		output->error = -ENAMETOOLONG;
	/* As with `>> log`: replacing the file would lose everything that is written to the stream. */
	for (int stream = 1; stream <= 2 && output->kind == OUTPUT_PATH_FILE && !output->error; stream++)
		if (appends_to(stream, &output->status, call))
			take_descriptor(output, stream, call);
}

static int look_at_directory(const char *path, struct stat *status, system_call *call)
{
	char directory[PATH_MAX];

	copy_directory(directory, path);
	return look_at(directory, status, call);
}

bool output_path_is_same(const struct output_path *first, const struct output_path *second, system_call *call)
{
	struct stat one = { 0 }, other = { 0 };

	if (!first->error && !second->error)
		return S_ISREG(first->status.st_mode) && is_one_file(&first->status, &second->status);
	return strcmp(last_part(first->target), last_part(second->target)) == 0 &&
	       look_at_directory(first->target, &one, call) == 0 &&
	       look_at_directory(second->target, &other, call) == 0 && is_one_file(&one, &other);
}

long output_path_read(const struct output_path *output, char *start, size_t size, system_call *call)
{
	long file =
		call(SYS_openat, AT_FDCWD, (long)output->target, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0, 0, 0);
	long length = file < 0 ? file : call(SYS_read, file, (long)start, (long)size - 1, 0, 0, 0);

	if (file >= 0)
		call(SYS_close, file, 0, 0, 0, 0, 0);
	start[length < 0 ? 0 : length] = '\0';
	return length;
}
