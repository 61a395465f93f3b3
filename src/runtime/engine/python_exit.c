#include "runtime/engine/python_exit.h"

#include "runtime/base/process.h"
#include "runtime/base/section.h"
#include "runtime/engine/check.h"
#include "runtime/engine/entry.h"
#include "runtime/os/symbols.h"
#include "runtime/scan/seen_leaks.h"
#include "runtime/unwind/python/objects.h"

/* PyMethodDef. */
struct python_method {
	const char *name;
	void *(*function)(void *self, void *arguments);
	int flags;
	const char *help;
};

enum { TAKES_NO_ARGUMENTS = 4 };

static void *(*build_value)(const char *format, ...);

static void *(*main_interpreter)(void), *(*first_thread)(void *interpreter), *(*next_thread)(void *state);

static bool is_only_thread(void)
{
	void *first = main_interpreter && first_thread && next_thread ? first_thread(main_interpreter()) : NULL;

	return first && !next_thread(first);
}

static void use_nothing(struct findings *findings, void *data)
{
	(void)findings, (void)data;
}

static void *scan_before_shutdown(void *self, void *arguments)
{
	struct snapshot own = check_snapshot(0);
	struct findings findings = { .ending = ENDING_RUNNING, .retention.on_definite = seen_leaks_add };

	(void)self, (void)arguments;
	python_objects.has_ended_alone = is_only_thread();
	if (process_is_current() && ENGINE_ENTER()) {
		section_leave();
		seen_leaks_begin();
		check_run(&findings, &own, use_nothing, NULL);
		seen_leaks_end();
	}
	return build_value("");
}

void python_exit_register(const struct link_map *interpreter)
{
	static struct python_method method = { "leaktrace", scan_before_shutdown, TAKES_NO_ARGUMENTS };
	void *(*import)(const char *) = symbols_in(interpreter, "PyImport_ImportModule").address;
	void *(*wrap)(struct python_method *, void *, void *) = symbols_in(interpreter, "PyCFunction_NewEx").address;
	void *(*call)(void *, const char *, const char *, ...) = symbols_in(interpreter, "PyObject_CallMethod").address;
	void (*release)(void *) = symbols_in(interpreter, "Py_DecRef").address;
	void (*clear_error)(void) = symbols_in(interpreter, "PyErr_Clear").address;

	main_interpreter = symbols_in(interpreter, "PyInterpreterState_Main").address;
	first_thread = symbols_in(interpreter, "PyInterpreterState_ThreadHead").address;
	next_thread = symbols_in(interpreter, "PyThreadState_Next").address;
	build_value = symbols_in(interpreter, "Py_BuildValue").address;
	if (!import || !wrap || !call || !release || !clear_error || !build_value)
		return;
	void *module = import("atexit"), *function = module ? wrap(&method, NULL, NULL) : NULL;
	void *result = function ? call(module, "register", "O", function) : NULL;

	if (!result) {
		clear_error();
		process_add_notice(
			"Python's atexit could not be used, so only the objects that your native code created "
			"are checked for leaks");
	}
	release(result);
	release(function);
	release(module);
}
