#include "tool/attach/loading.h"

#include "tool/attach/filters.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define IN_LIBC(remote, name) image_symbol((remote)->tracee->image->libc, name)

static uint64_t copy_string(struct remote *remote, const char *string)
{
	return remote_copy(remote, string, strlen(string) + 1);
}

static void explain(struct attach_request *request, const char *cause)
{
	g_snprintf(request->reason, sizeof request->reason, "it could not load leaktrace's library: %s", cause);
}

/* The second dlerror frees the message of the first. */
static uint64_t load(struct remote *remote, const char *directory, const char *name, struct attach_request *request)
{
	g_autofree char *path = g_strconcat(directory, ATTACH_PATH_MARK, name, NULL);
	uint64_t handle = remote_call(remote, IN_LIBC(remote, "dlopen"), copy_string(remote, path), RTLD_NOW);
	uint64_t message = handle ? 0 : remote_call(remote, IN_LIBC(remote, "dlerror"), 0, 0);
	char cause[sizeof request->reason] = "";

	if (message && pread(remote->tracee->image->memory, cause, sizeof cause - 1, (off_t)message) > 0) {
		explain(request, g_str_has_prefix(cause, path) ? cause + strlen(path) + strlen(": ") : cause);
		remote_call(remote, IN_LIBC(remote, "dlerror"), 0, 0);
	}
	return handle;
}

static uint64_t load_in_place(struct remote *remote, const char *library, struct attach_request *request)
{
	g_autofree char *inside = g_strdup_printf("/proc/%d/root%s", remote->tracee->id, library);
	g_autofree char *directory = g_path_get_dirname(library), *name = g_path_get_basename(library);
	struct stat ours, theirs;

	return stat(library, &ours) == 0 && stat(inside, &theirs) == 0 && ours.st_ino == theirs.st_ino &&
			       ours.st_dev == theirs.st_dev
		       ? load(remote, directory, name, request)
		       : 0;
}

static bool fill(int thread, int descriptor, const char *library)
{
	g_autofree char *path = g_strdup_printf("/proc/%d/fd/%d", thread, descriptor);
	g_autoptr(GMappedFile) contents = g_mapped_file_new(library, false, NULL);
	int file = contents ? open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY) : -1;

	if (file < 0)
		return false;
	size_t size = g_mapped_file_get_length(contents);
	/* Only a file in memory has seals. The process could have put another under that number. */
	bool is_filled = fcntl(file, F_GET_SEALS) >= 0 &&
			 write(file, g_mapped_file_get_contents(contents), size) == (ssize_t)size;

	close(file);
	return is_filled;
}

/* For a process that cannot reach the file, or may not read it. The copy is in memory, and needs no cleaning up. */
static uint64_t load_copy(struct remote *remote, const char *library, struct attach_request *request)
{
	if (!filters_allow(&request->filters, SYS_memfd_create)) {
		explain(request, "it cannot read the file, and its seccomp filter forbids memfd_create");
		return 0;
	}
	int descriptor =
		(int)remote_acquire(remote, IN_LIBC(remote, "memfd_create"), copy_string(remote, ATTACH_COPY_NAME),
				    MFD_CLOEXEC, IN_LIBC(remote, "__close_nocancel"));
	g_autofree char *name = g_strdup_printf("%d", descriptor);

	if (remote->control && descriptor >= 0 && fill(remote->tracee->id, descriptor, library))
		return load(remote, "/proc/thread-self/fd", name, request);
	explain(request, "no copy could be made in its memory; it may be out of descriptors");
	return 0;
}

static enum attach_result call_entry(struct remote *remote, uint64_t handle, struct attach_request *request)
{
	uint64_t entry = remote_call(remote, IN_LIBC(remote, "dlsym"), handle, copy_string(remote, ATTACH_ENTRY));

	/* The runtime evaluates the filters that it is given before each of its system calls. */
	if (!filters_can_kill(&request->filters))
		request->filters.count = 0;
	uint64_t copy = remote_copy(remote, request, sizeof *request);
	enum attach_result result = copy ? (uint32_t)remote_call(remote, entry, copy, 0) : 0;

	if (result == ATTACH_FAILED)
		image_read(remote->tracee->image, copy + offsetof(struct attach_request, reason), request->reason,
			   sizeof request->reason - 1);
	return result >= ATTACH_DONE && result <= ATTACH_FAILED ? result : ATTACH_OTHER_VERSION;
}

/* Waiting for the loader's lock could be waiting for this very thread. Unlocking it does nothing unless it is held. */
enum attach_result loading_send_request(struct remote *remote, const char *library, struct attach_request *request)
{
	const struct image *image = remote->tracee->image;
	uint64_t handle = image->runtime_handle;

	remote_call_last(remote, IN_LIBC(remote, "pthread_mutex_unlock"), image->loader_locks);
	if ((int)remote_call(remote, IN_LIBC(remote, "pthread_mutex_trylock"), image->loader_locks, 0) != 0)
		return ATTACH_BUSY;
	/* Another attach may have loaded it since the image was read. */
	if (!handle && image_has_new_runtime(image))
		return ATTACH_BUSY;
	handle = handle ? handle : load_in_place(remote, library, request);
	handle = handle ? handle : load_copy(remote, library, request);
	return handle ? call_entry(remote, handle, request) : ATTACH_FAILED;
}
