/* Scopes, tags, metrics and their names. */
#include "cases.h"

#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

CASE(scopes)
{
	leaktrace_scope_enter("warm-up", NULL);
	leaktrace_scope_exit(NULL);
	leaktrace_scopes_clear();
	leaktrace_metric_set("version", 2);
	leaktrace_scope_enter("load", "phase");
	kept = malloc(1000);
	for (int i = 1; i <= 3; i++) {
		leaktrace_scope_enter("parse", "step");
		leaktrace_tag("token");
		churn(100 * (size_t)i);
		leaktrace_tag(NULL);
		if (i == 2)
			lose(7);
		leaktrace_metric_set("lines", 99);
		leaktrace_metric_set("lines", i);
		leaktrace_metric_add("lines", 0.5);
		leaktrace_scope_exit("parse");
	}
	free(kept);
	leaktrace_scope_exit("load");
}

CASE(unbalanced)
{
	leaktrace_scope_exit("ghost");
	leaktrace_scope_enter("outer", NULL);
	leaktrace_scope_enter("forgotten", NULL);
	leaktrace_scope_exit("outer");
	for (int i = 0; i < 1000; i++)
		leaktrace_scope_enter("deep", NULL);
	for (int i = 0; i < 999; i++)
		leaktrace_scope_exit("deep");
}

CASE(many_unopened_scopes)
{
	for (int i = 0; i < 70000; i++) {
		char name[32];

		snprintf(name, sizeof name, "unopened %d", i);
		leaktrace_scope_exit(name);
	}
	leaktrace_handle_created("file", 1, 0);
}

CASE(many_scopes)
{
	struct rusage usage;

	for (long i = 0; i < count; i++) {
		char name[32];

		snprintf(name, sizeof name, "request %ld", i);
		leaktrace_scope_enter(name, NULL);
		churn(10);
		leaktrace_scope_exit(name);
	}
	getrusage(RUSAGE_SELF, &usage);
	printf("%ld\n", usage.ru_maxrss >> 10);
}

CASE(forking)
{
	leaktrace_handle_created("file", 1, 0);
	leaktrace_scope_enter("serve", NULL);
	churn(1000);
	if (fork() == 0) {
		lose(30);
		leaktrace_handle_destroyed("file", 1);
		leaktrace_scope_exit("serve");
		exit(0);
	}
	wait(NULL);
	leaktrace_scope_exit("serve");
	leaktrace_handle_destroyed("file", 1);
}

CASE(odd_names)
{
	static const char *const names[] = {
		"=1+1", "+a", "-b", "@c", "'d", " =e", "a,\"b\";\r\nc", "\033[31m", "größe"
	};

	for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
		leaktrace_scope_enter(names[i], names[i]);
		leaktrace_handle_created(names[i], i, 1234567);
		leaktrace_scope_exit(names[i]);
	}
}

/* Each limit falls inside a character. */
CASE(long_names)
{
	char name[301] = "";

	for (size_t i = 0; i < 150; i++)
		memcpy(name + 2 * i, "é", sizeof "é");
	prctl(PR_SET_NAME, name);
	leaktrace_scope_enter("x", NULL);
	for (int i = 0; i < 5; i++)
		leaktrace_scope_enter(name, NULL);
	for (int i = 0; i < 5; i++)
		leaktrace_scope_exit(name);
	leaktrace_scope_exit("x");
}
