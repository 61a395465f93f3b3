/*
 * Linked into every program by scripts/test-instrumented. The tests give their commands a bare environment, and expect
 * some to fail, so the sanitizers must be told in this way to leave their reports in files.
 */
#ifndef SANITIZER_LOG
#define SANITIZER_LOG "stderr"
#endif

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);

const char *__asan_default_options(void)
{
	return "log_path='" SANITIZER_LOG "':allocator_may_return_null=1";
}

const char *__ubsan_default_options(void)
{
	return "log_path='" SANITIZER_LOG "':print_stacktrace=1";
}
