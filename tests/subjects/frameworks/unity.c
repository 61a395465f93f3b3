/*
 * Debian has no package of Unity. Unless -DREAL_UNITY is given, with its sources, this has a stand-in for the two
 * things that leaktrace reads: the global and the function that runs a test.
 */
#include "faults.h"

#ifdef REAL_UNITY
#include <unity.h>
#else
#include <setjmp.h>
#include <stdio.h>

struct {
	const char *file, *test;
	unsigned long line, count, failures, ignored;
	jmp_buf abort;
} Unity;

void setUp(void);
void tearDown(void);

__attribute__((noipa)) void UnityDefaultTestRun(void (*test)(void), const char *name, int line)
{
	Unity.test = name;
	Unity.line = (unsigned long)line;
	Unity.count++;
	if (!setjmp(Unity.abort)) {
		setUp();
		test();
	}
	tearDown();
	putchar('.');
}
#endif

static int has_fixture;

void setUp(void)
{
	if (has_fixture)
		lose(IN_SETUP);
}

void tearDown(void)
{
	if (has_fixture)
		lose(IN_TEARDOWN);
}

static void body(void)
{
	lose(IN_BODY);
}

int main(void)
{
	char name[16];

	/* The same buffer names two tests. */
	UnityDefaultTestRun(be_tidy, strcpy(name, "tidy"), 1);
	UnityDefaultTestRun(body, strcpy(name, "body"), 1);
	lose(OUTSIDE);
	UnityDefaultTestRun(lose_on_worker, "worker", 2);
	UnityDefaultTestRun(have_mishap, "mishap", 3);
	lose(OUTSIDE);
	has_fixture = 1;
	UnityDefaultTestRun(be_tidy, "fixture", 4);
	lose(OUTSIDE);
	return 0;
}
