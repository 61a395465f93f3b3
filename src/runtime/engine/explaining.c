#include "runtime/engine/explaining.h"

#include "runtime/base/section.h"
#include "runtime/engine/entry.h"
#include "runtime/engine/side_stack.h"
#include "runtime/explain/stepping.h"
#include "runtime/os/probes.h"
#include "runtime/output/journal.h"

struct probe {
	struct thread *self;
	struct registers *registers;
	bool steps;
};

static void handle_return(void *data)
{
	struct probe *probe = data;

	probe->steps = explain_return(probe->self, probe->registers);
}

static void on_return(struct registers *registers)
{
	bool entered = section_enter(registers->value[REGISTER_SP]);
	struct probe probe = { entered ? engine_thread() : NULL, registers };

	side_stack_call_apart(probe.self, handle_return, &probe);
	if (entered)
		section_leave();
	if (probe.steps)
		stepping_start();
}

static void on_unwinding(void)
{
	bool entered = SECTION_ENTER();

	explain_unwinding();
	if (entered)
		section_leave();
}

static void handle_store(void *data)
{
	const struct probe *probe = data;

	explain_store(probe->self, probe->registers);
}

static void on_store(struct registers *registers)
{
	struct probe probe = { ENGINE_ENTER(), registers };

	if (!probe.self)
		return;
	side_stack_call_apart(probe.self, handle_store, &probe);
	section_leave();
}

void explaining_start(void)
{
	if (journal_purpose() != PURPOSE_EXPLAIN)
		return;
	thread_avoids_fast_paths = true;
	if (explain_start() && probes_are_available()) {
		probes_on_return = on_return;
		probes_on_unwinding = on_unwinding;
		stepping_on_store = on_store;
	}
}

struct unmapping {
	struct thread *self;
	enum heap_function function;
	struct caller caller;
	struct range range;
};

static void handle_unmap(void *data)
{
	const struct unmapping *call = data;

	explain_unmap(call->self, call->function, call->caller, call->range);
}

NOINLINE void explaining_unmap(enum heap_function function, struct range range)
{
	struct unmapping call = { engine_thread(), function, THIS_CALLER(), range };

	if (call.self && range.start < range.end)
		side_stack_call_apart(call.self, handle_unmap, &call);
}
