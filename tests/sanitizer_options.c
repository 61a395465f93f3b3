/*
 * Linked into every program by scripts/test-instrumented. The tests give their commands a bare environment, and expect
 * some to fail, so the sanitizers must be told in this way to leave their reports in files.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#ifndef SANITIZER_LOG
#define SANITIZER_LOG "stderr"
#endif

const char *__asan_default_options(void);
const char *__ubsan_default_options(void);
int __lsan_is_turned_off(void);

const char *__asan_default_options(void)
{
	return "log_path='" SANITIZER_LOG "':allocator_may_return_null=1";
}

const char *__ubsan_default_options(void)
{
	return "log_path='" SANITIZER_LOG "':print_stacktrace=1";
}

/* The leak check stops the process with ptrace, which fails under strace and once the process has changed its user. */
int __lsan_is_turned_off(void)
{
	static const char label[] = "TracerPid:";
	FILE *status = fopen("/proc/self/status", "re");
	long tracer = 0;

	for (char line[256]; status && fgets(line, sizeof line, status);)
		if (strncmp(line, label, strlen(label)) == 0)
			tracer = strtol(line + strlen(label), NULL, 10);
	if (status)
		fclose(status);
	return tracer || prctl(PR_GET_DUMPABLE) != 1;
}
