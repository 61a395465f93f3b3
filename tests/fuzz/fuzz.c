#include "fuzz.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerInitialize(const int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t limit);

static unsigned long accepted, refused;

/* scripts/fuzz reads this: a target whose parser accepts nothing has seeds that are out of date. */
static void print_counts(void)
{
	fprintf(stderr, "inputs: %lu accepted, %lu refused\n", accepted, refused);
}

int LLVMFuzzerInitialize(const int *argc, char ***argv)
{
	const char *seed_path = getenv("FUZZ_SEED_FILE");

	(void)argc, (void)argv;
	g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
	if (fuzz_make_seed && seed_path) {
		g_autoptr(GByteArray) seed = fuzz_make_seed();

		g_assert_true(g_file_set_contents(seed_path, (const char *)seed->data, seed->len, NULL));
	}
	return atexit(print_counts);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (fuzz_one(data, size))
		accepted++;
	else
		refused++;
	return 0;
}

size_t fuzz_mutate_records(uint8_t *data, size_t size, size_t limit, unsigned seed)
{
	enum { WINDOW = 8, ANY_MUTATION_ONE_IN = 8 };

	if (size < WINDOW || size > limit || seed % ANY_MUTATION_ONE_IN == 0)
		return LLVMFuzzerMutate(data, size, limit);
	LLVMFuzzerMutate(data + seed / ANY_MUTATION_ONE_IN % (size / WINDOW) * WINDOW, WINDOW, WINDOW);
	return size;
}

GByteArray *fuzz_sample(const char *name)
{
	g_autofree char *path = g_build_filename(TEST_DATA, name, NULL);
	char *bytes = NULL;
	size_t size = 0;

	g_assert_true(g_file_get_contents(path, &bytes, &size, NULL));
	return g_byte_array_new_take((guint8 *)bytes, size);
}

int fuzz_descriptor(const uint8_t *data, size_t size)
{
	static int descriptor = -1;

	if (descriptor < 0)
		descriptor = memfd_create("fuzz", MFD_CLOEXEC);
	g_assert_true(ftruncate(descriptor, 0) == 0 && pwrite(descriptor, data, size, 0) == (ssize_t)size);
	return descriptor;
}

const char *fuzz_file(const uint8_t *data, size_t size)
{
	static char path[32];

	snprintf(path, sizeof path, "/proc/self/fd/%d", fuzz_descriptor(data, size));
	return path;
}

FILE *fuzz_stream(const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");

	g_assert_nonnull(file);
	return file;
}

GStrv fuzz_lines(const uint8_t *data, size_t size)
{
	g_autofree char *text = g_strndup((const char *)data, size);

	return g_strsplit(text, "\n", -1);
}
