/* Written for LeakSanitizer, and knows nothing of leaktrace. Its argument names what it does. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPTIONAL __attribute__((weak))

OPTIONAL void __lsan_disable(void);
OPTIONAL void __lsan_enable(void);
OPTIONAL void __lsan_ignore_object(const void *address);
OPTIONAL void __lsan_register_root_region(const void *start, size_t size);
OPTIONAL void __lsan_unregister_root_region(const void *start, size_t size);
OPTIONAL void __lsan_do_leak_check(void);
OPTIONAL int __lsan_do_recoverable_leak_check(void);

static const char *action = "";
static void *volatile passing;

int __lsan_is_turned_off(void)
{
	return strcmp(action, "off") == 0;
}

const char *__lsan_default_suppressions(void)
{
	return "leak:lose_known\n";
}

static __attribute__((noinline)) void lose(size_t size)
{
	passing = malloc(size);
	passing = NULL;
}

static __attribute__((noinline)) void lose_known(void)
{
	passing = malloc(55);
	passing = NULL;
}

static __attribute__((noinline)) void exempt(void)
{
	void *volatile *region = malloc(16);

	__lsan_enable();
	__lsan_disable();
	lose(1);
	__lsan_enable();
	__lsan_ignore_object(malloc(2));
	region[0] = malloc(4);
	region[1] = malloc(8);
	__lsan_register_root_region((void **)region, 8);
	__lsan_register_root_region((void **)region + 1, 8);
	__lsan_unregister_root_region((void **)region + 1, 8);
}

int main(int argc, char **argv)
{
	action = argv[1];
	lose_known();
	if (strcmp(action, "exempt") == 0)
		exempt();
	if (strcmp(action, "early") == 0)
		__lsan_do_leak_check();
	if (strcmp(action, "recoverable") == 0)
		printf("%d ", __lsan_do_recoverable_leak_check());
	lose(100);
	if (strcmp(action, "recoverable") == 0 || strcmp(action, "off") == 0)
		printf("%d ", __lsan_do_recoverable_leak_check());
	printf("before ");
	if (strcmp(action, "fatal") == 0)
		__lsan_do_leak_check();
	printf("after\n");
	return 0;
}
