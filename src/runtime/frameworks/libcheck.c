/*
 * Check formats "case:test" for its log before each test, whether or not it logs. The test's stages are messages that
 * it writes to a file, which it rewinds to read the result. So three imports of the module that holds Check are
 * redirected. A forked test inherits the name, and keeps it until it exits.
 */
#include "runtime/frameworks/adapters.h"

#include "runtime/base/lock.h"
#include "runtime/base/section.h"
#include "runtime/blocks/blocks.h"
#include "runtime/os/redirect.h"
#include "runtime/os/symbols.h"
#include "runtime/unwind/modules.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LOG_NAME_SIZE = 99, SEARCHED_STACK = 64 };

/* A message starts with its type, and one about a stage goes on with that: each is four bytes, big-endian. */
enum { MESSAGE_STAGE, MESSAGE_FAILURE, CHECK_SETUP = 1, CHECK_TEST };

enum stage {
	BETWEEN_TESTS,
	ANNOUNCED, /* also the whole time in which a parent waits for its child */
	IN_SETUP,  /* without forking, a result is read after each fixture */
	IN_TEST,
};

/* What tcase_add_test() allocates, since Check 0.13. A plain test is a loop from 0 to 1. */
struct added_test {
	const char *const *name;
	int loop_start, loop_end, signal, exit_value;
};

typedef int checked_formatter(char *buffer, size_t size, int level, size_t room, const char *format, va_list arguments);

/* Any thread's calls come here, but only Check's own change these. */
static _Atomic enum stage stage;
static FILE *_Atomic messages;
static _Atomic uintptr_t announcing_call;

/* Guarded by the lock, and set before the imports lead here. */
static const struct link_map *attached;
static __typeof__(vsnprintf) *real_vsnprintf;
static checked_formatter *real_vsnprintf_chk;
static __typeof__(fwrite) *real_fwrite;
static __typeof__(rewind) *real_rewind;

/* NULL unless the callers' variables lead to exactly one. */
static const struct added_test *find_added_test(const char *name, struct caller caller)
{
	struct locals locals = peek_locals(caller, SEARCHED_STACK);
	struct peek peek = { 0 };
	uintptr_t found = 0;
	struct block block;

	for (size_t i = 0; i < locals.count; i++) {
		uintptr_t word = peek_local(&peek, &locals, i);

		if (word == found || !blocks_find(word, &block) || !(block.state & BLOCK_LIVE) ||
		    block.size != sizeof(struct added_test) ||
		    peek_word(&peek, peek_word(&peek, word, 0), 0) != (uintptr_t)name)
			continue;
		if (found)
			return NULL;
		found = word;
	}
	return (const struct added_test *)found;
}

/* Check announces each round of a loop in turn. Only the thread that runs the tests gets here. */
static void add_round(struct text *name, const struct added_test *test)
{
	static const struct added_test *last;
	static int round;

	if (test)
		round = test == last && round >= test->loop_start && round + 1 < test->loop_end ? round + 1
												: test->loop_start;
	last = test;
	if (test && (test->loop_start != 0 || test->loop_end != 1))
		text_format(name, ":%d", round);
}

static NOINLINE void begin_test(const char *function, struct caller caller)
{
	char buffer[TEST_NAME_SIZE];
	struct text name = TEXT_OVER(buffer);

	stage = ANNOUNCED;
	if (!section_enter(caller.sp))
		return;
	if (peek_c_string(&(struct peek){ 0 }, (uintptr_t)function, &name))
		add_round(&name, find_added_test(function, caller));
	test_case_set(buffer);
	section_leave();
}

static void end_test(void)
{
	stage = BETWEEN_TESTS;
	if (SECTION_ENTER()) {
		test_case_set(NULL);
		section_leave();
	}
}

static void note_format(size_t size, const char *format, va_list arguments, struct caller caller)
{
	if (size != LOG_NAME_SIZE || strcmp(format, "%s:%s") != 0 || (announcing_call && announcing_call != caller.pc))
		return;
	va_list copy;

	announcing_call = caller.pc;
	va_copy(copy, arguments);
	(void)va_arg(copy, const char *);
	begin_test(va_arg(copy, const char *), caller);
	va_end(copy);
}

__attribute__((format(printf, 3, 4))) static int watch_snprintf(char *buffer, size_t size, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	note_format(size, format, arguments, THIS_CALLER());
	int length = real_vsnprintf(buffer, size, format, arguments);

	va_end(arguments);
	return length;
}

static int watch_snprintf_chk(char *buffer, size_t size, int level, size_t room, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	note_format(size, format, arguments, THIS_CALLER());
	int length = real_vsnprintf_chk(buffer, size, level, room, format, arguments);

	va_end(arguments);
	return length;
}

static void note_message(const void *data, size_t size, FILE *file)
{
	uint32_t words[2];

	memcpy(words, data, sizeof words);
	uint32_t type = __builtin_bswap32(words[0]), next = __builtin_bswap32(words[1]);

	if (size == sizeof words && type == MESSAGE_STAGE && (next == CHECK_SETUP || next == CHECK_TEST)) {
		messages = file;
		stage = next == CHECK_SETUP ? IN_SETUP : IN_TEST;
	} else if (stage == IN_SETUP && file == messages && type == MESSAGE_FAILURE) {
		stage = IN_TEST;
	}
}

static size_t watch_fwrite(const void *data, size_t size, size_t count, FILE *file)
{
	if ((stage == ANNOUNCED || stage == IN_SETUP) && size == 1 && count >= 2 * sizeof(uint32_t))
		note_message(data, count, file);
	return real_fwrite(data, size, count, file);
}

static void watch_rewind(FILE *file)
{
	if (stage == ANNOUNCED || (stage == IN_TEST && file == messages))
		end_test();
	real_rewind(file);
}

static bool find_real_functions(void)
{
	real_vsnprintf = symbols_first("vsnprintf").address;
	real_vsnprintf_chk = symbols_first("__vsnprintf_chk").address;
	real_fwrite = symbols_first("fwrite").address;
	real_rewind = symbols_first("rewind").address;
	return real_vsnprintf && real_vsnprintf_chk && real_fwrite && real_rewind;
}

void libcheck_attach(struct caller caller)
{
	static const struct redirection ends[] = { { "fwrite", watch_fwrite }, { "rewind", watch_rewind } };
	static const struct redirection starts[] = { { "snprintf", watch_snprintf },
						     { "__snprintf_chk", watch_snprintf_chk } };
	const struct module *module = modules_at(caller.pc);

	lock_acquire();
	/* Unless the end of a test will be seen, its start must not be. */
	if (module && module->object != attached && symbols_imports(module->object, "fwrite") &&
	    symbols_imports(module->object, "rewind") && find_real_functions() &&
	    redirect_imports(module->object, ends, COUNT_OF(ends)))
		redirect_imports(module->object, starts, COUNT_OF(starts));
	attached = module ? module->object : attached;
	lock_release();
}
