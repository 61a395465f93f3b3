#include "runtime/frameworks/test_case.h"

#include "runtime/base/assertions.h"
#include "runtime/base/lock.h"
#include "runtime/base/map.h"
#include "runtime/base/memory.h"
#include "runtime/unwind/frames.h"

#include <string.h>

/* Written under the lock, with release, before frames_generation grows: a thread that catches up then sees it. */
static const struct test_case *_Atomic current;

/* Guarded by the lock. */
static struct map by_digest;

const struct test_case *test_case_current(void)
{
	return LOAD_ACQUIRE(&current);
}

static const struct test_case *intern(const char *name)
{
	size_t length = strlen(name);
	uint64_t key = 0;
	struct test_case *test;

	for (size_t i = 0; i < length; i++)
		key = hash_word(key ^ key >> 32 ^ (unsigned char)name[i]);
	for (key |= 1; (test = (struct test_case *)map_get(&by_digest, key)); key += 2)
		if (strcmp(test->name, name) == 0)
			return test;
	test = memory_keep(sizeof *test + length + 1);
	if (!test || !map_put(&by_digest, key, (uintptr_t)test))
		return NULL;
	test->id = (uint32_t)by_digest.count;
	memcpy(test->name, name, length);
	return test;
}

void test_case_set(const char *name)
{
	ASSERT_IN_SECTION();
	lock_acquire();
	const struct test_case *test = name && *name ? intern(name) : NULL;

	if (test != LOAD_RELAXED(&current)) {
		STORE_RELEASE(&current, test);
		atomic_fetch_add(&frames_generation, 1);
	}
	lock_release();
}
