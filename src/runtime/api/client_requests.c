#include "runtime/api/client_requests.h"

#include "common/prefix.h"
#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/pools.h"
#include "runtime/engine/program_hooks.h"
#include "runtime/engine/recoverable_check.h"
#include "runtime/engine/side_stack.h"
#include "runtime/interpose/lookups.h"
#include "runtime/os/patches.h"
#include "runtime/os/symbols.h"
#include "runtime/record/errors.h"
#include "runtime/resources/coroutines.h"

#include <errno.h>
#include <string.h>

/* The numbers of valgrind.h and memcheck.h. */
enum {
	RUNNING_ON_VALGRIND = 0x1001,
	REPLACES_MALLOC = 0x1003,
	FIRST_CALL = 0x1101,
	LAST_CALL = 0x1104,
	COUNT_ERRORS = 0x1201,
	MONITOR_COMMAND,
	CHANGE_OPTION,
	MALLOCLIKE_BLOCK = 0x1301,
	FREELIKE_BLOCK,
	CREATE_MEMPOOL,
	DESTROY_MEMPOOL,
	MEMPOOL_ALLOC,
	MEMPOOL_FREE,
	MEMPOOL_TRIM,
	MOVE_MEMPOOL,
	MEMPOOL_CHANGE,
	MEMPOOL_EXISTS,
	RESIZE_BLOCK,
	STACK_REGISTER = 0x1501,
	STACK_CHANGE = 0x1503,
	DO_LEAK_CHECK = 0x4d430006,
	COUNT_LEAKS,
	COUNT_LEAK_BLOCKS = 0x4d43000c,
};

enum { MEMPOOL_AUTO_FREE = 1 };

struct client_request {
	const struct registers *registers;
	const uintptr_t *with; /* the request's number, and then its arguments */
	uintptr_t *result;
	struct thread *self;
};

/* The pool of MALLOCLIKE_BLOCK's blocks. */
static const char custom_heap;

/* Threads that check at the same time may mix their answers, as they would under Valgrind. */
static struct check_answer last_check;
static _Atomic uint64_t leak_errors, stacks;

/* A function that calls no other may keep its variables below the stack pointer, as it does the request's words. */
static void check_leaks(const struct client_request *request, bool is_quick, bool wants_only_changes)
{
	struct snapshot own = { *request->registers,
				.uses_red_zone = (uintptr_t)request->with < request->registers->value[REGISTER_SP] };
	uint64_t before = last_check.blocks;
	struct check_request check = { .is_silent = is_quick || wants_only_changes, .leaves_out_resources = true };

	recoverable_check_run(check, &own, &last_check);
	check.is_silent = false;
	if (!is_quick && wants_only_changes && last_check.blocks > before)
		recoverable_check_run(check, &own, &last_check);
	if (!is_quick && (!wants_only_changes || last_check.blocks > before))
		leak_errors += last_check.records;
}

static void count_leaks(const struct client_request *request)
{
	const struct trace_amount *totals = last_check.totals;
	struct trace_amount amounts[] = { { totals[LEAK_DEFINITE].blocks + totals[LEAK_INDIRECT].blocks,
					    totals[LEAK_DEFINITE].bytes + totals[LEAK_INDIRECT].bytes },
					  totals[LEAK_POSSIBLE],
					  totals[LEAK_REACHABLE],
					  last_check.suppressed };

	for (size_t i = 0; i < COUNT_OF(amounts); i++)
		*(any_word *)request->with[1 + i] =
			*request->with == COUNT_LEAKS ? amounts[i].bytes : amounts[i].blocks;
	*request->result = 0;
}

static void change_option(const char *option)
{
	if (strcmp(option, "--leak-check=no") == 0 || strcmp(option, "--leak-check=summary") == 0 ||
	    strcmp(option, "--errors-for-leak-kinds=none") == 0)
		program_hooks_switch_check_at_exit(false);
	else if (strcmp(option, "--leak-check=full") == 0 || strcmp(option, "--leak-check=yes") == 0)
		program_hooks_switch_check_at_exit(true);
	else if (!starts_with(option, "--suppressions=") || !program_hooks_add_suppressions(strchr(option, '=') + 1))
		process_add_notice(
			"VALGRIND_CLO_CHANGE can only turn the leak check off and on, and add one suppression file");
}

static void run_monitor_command(const struct client_request *request)
{
	const char *command = (const char *)request->with[1];

	if (starts_with(command, "v.clo "))
		change_option(command + strlen("v.clo "));
	else if (starts_with(command, "leak_check"))
		check_leaks(request, strstr(command, " summary"), !strstr(command, " any"));
	*request->result = !starts_with(command, "v.clo ") && !starts_with(command, "leak_check");
}

static void add_stack(uintptr_t one_end, uintptr_t other_end)
{
	if (one_end != other_end)
		coroutines_add((struct range){ smaller(one_end, other_end), larger(one_end, other_end) });
}

static void declare(void *data)
{
	const struct client_request *request = data;
	const uintptr_t *value = request->registers->value, *with = request->with;
	struct caller caller = { request->registers->pc, value[REGISTER_SP], value[REGISTER_FP] };
	struct pool_call call = { request->self, (const void *)with[1], FUNCTION_MEMPOOL_FREE, caller };
	struct pool_call custom = { request->self, &custom_heap, FUNCTION_FREELIKE_BLOCK, caller };

	switch (*with) {
	case MALLOCLIKE_BLOCK:
		custom.function = FUNCTION_MALLOCLIKE_BLOCK;
		return with[1] ? pools_allocate(&custom, with[1], with[2]) : (void)0;
	case FREELIKE_BLOCK:
		return with[1] ? pools_free(&custom, with[1]) : (void)0;
	case RESIZE_BLOCK:
		return pools_change(&custom_heap, with[1], (struct range){ with[1], with[1] + with[3] });
	case CREATE_MEMPOOL:
		return pools_create(call.pool, NULL, with[4] & MEMPOOL_AUTO_FREE ? &custom_heap : NULL);
	case DESTROY_MEMPOOL:
		return pools_free_all(&call, true);
	case MEMPOOL_ALLOC:
		call.function = FUNCTION_MEMPOOL_ALLOC;
		return pools_allocate(&call, with[2], with[3]);
	case MEMPOOL_FREE:
		return pools_free(&call, with[2]);
	case MEMPOOL_TRIM:
		return pools_trim(&call, (struct range){ with[2], with[2] + with[3] });
	case MOVE_MEMPOOL:
		return pools_move(call.pool, (const void *)with[2]);
	case MEMPOOL_CHANGE:
		return pools_change(call.pool, with[2], (struct range){ with[3], with[3] + with[4] });
	case MEMPOOL_EXISTS:
		*request->result = pools_exists(call.pool);
		return;
	case STACK_REGISTER:
		*request->result = ++stacks;
		return add_stack(with[1], with[2]);
	case STACK_CHANGE:
		return add_stack(with[2], with[3]);
	default:
		return;
	}
}

static void answer(const struct registers *registers, const uintptr_t *words, uintptr_t *result)
{
	typedef uintptr_t any_function(uintptr_t thread, uintptr_t a, uintptr_t b, uintptr_t c);
	struct client_request request = { registers, words, result };
	int error = errno;

	if (*words == RUNNING_ON_VALGRIND || *words == REPLACES_MALLOC)
		*result = 1;
	else if (*words >= FIRST_CALL && *words <= LAST_CALL)
		*result = ((any_function *)words[1])(1, words[2], words[3], words[4]);
	else if (*words == COUNT_ERRORS)
		*result = errors_total() + leak_errors;
	else if (*words == MONITOR_COMMAND)
		run_monitor_command(&request);
	else if (*words == CHANGE_OPTION)
		change_option((const char *)words[1]);
	else if (*words == DO_LEAK_CHECK)
		check_leaks(&request, words[1], words[2]);
	else if (*words == COUNT_LEAKS || *words == COUNT_LEAK_BLOCKS)
		count_leaks(&request);
	else if (*words >= MALLOCLIKE_BLOCK && *words <= STACK_CHANGE && (request.self = ANNOTATIONS_ENTER())) {
		side_stack_call(request.self, declare, &request);
		section_leave();
	}
	errno = error;
}

/* How many of the loader's list have been searched, as of its counts. The loader's lock guards them. */
static size_t searched, searched_at_start;
static unsigned long long unloads;

static int patch_module(struct dl_phdr_info *module, size_t size, void *position)
{
	(void)size;
	if (module->dlpi_subs != unloads)
		searched = searched_at_start;
	unloads = module->dlpi_subs;
	if (++*(size_t *)position <= searched)
		return 0;
	searched++;
	if (module->dlpi_addr == symbols_libc()->l_addr || module->dlpi_addr == symbols_self()->l_addr)
		return 0;
	for (size_t i = 0; i < module->dlpi_phnum; i++)
		if (!patches_take_requests(&module->dlpi_phdr[i], module->dlpi_addr))
			process_add_notice("client requests go unanswered: a security policy forbids changing code");
	return 0;
}

/* The loader allocates for a library's symbol versions after it has mapped it, and before it runs its constructors. */
static void patch_new_modules(void)
{
	dl_iterate_phdr(patch_module, &(size_t){ 0 });
}

void client_requests_start(void)
{
	if (!settings.client_requests)
		return;
	if (!patches_are_available())
		return process_add_notice("Valgrind's client requests are answered only on x86-64");
	patches_on_request = answer;
	patch_new_modules();
	searched_at_start = searched;
	lookups_watch_loader(patch_new_modules);
}
