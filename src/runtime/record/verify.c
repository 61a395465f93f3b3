#include "runtime/record/verify.h"

#include "runtime/base/lock.h"
#include "runtime/base/process.h"
#include "runtime/os/symbols.h"
#include "runtime/record/tree.h"
#include "runtime/unwind/modules.h"
#include "runtime/unwind/reference.h"

#include <unistd.h>

/* dlopen is safe to call if no frame is the loader's, and the caller is not libc, which may hold its own locks. */
static bool can_load_now(context_id site)
{
	const struct module *caller = modules_by_id(tree_caller_of(site).module);

	if (!environ || !caller || symbols_is_libc(caller->object))
		return false;
	for (context_id id = site; id; id = tree_node(id)->parent) {
		const struct module *module = modules_by_id(frames_describe(tree_node(id)->frame).module);

		if (module && module->is_loader)
			return false;
	}
	return true;
}

static void add_address(struct text *text, uintptr_t address)
{
	const struct module *module = modules_at(address);

	text_format(text, "%s+0x%lx", module ? module->path : "", address - (module ? module->facts.bias : 0));
}

static void complain(size_t depth, uintptr_t ours, uintptr_t theirs)
{
	static char reason[1024];

	lock_acquire();
	if (!*reason) {
		struct text text = TEXT_OVER(reason);

		text_format(&text, "a stack differs from libunwind's at frame %zu: ", depth);
		add_address(&text, ours);
		text_add(&text, " against ");
		add_address(&text, theirs);
		process_give_up(reason);
	}
	lock_release();
}

bool verify_stack(context_id site, uintptr_t pc)
{
	if (!reference_is_loaded() && can_load_now(site))
		reference_load();
	if (!reference_is_loaded())
		return false;
	size_t length = 0, depth = 0;

	for (context_id id = site; id; id = tree_node(id)->parent)
		length++;
	uintptr_t addresses[length + 1];
	size_t count = reference_walk(pc, addresses, length + 1);

	for (context_id id = tree_node(site)->parent; id; id = tree_node(id)->parent, depth++) {
		struct trace_frame frame = frames_describe(tree_node(id)->frame);
		const struct module *module = modules_by_id(frame.module);

		/* Beyond cut stacks and generated code, ours makes no claim. */
		if (!module)
			return true;
		if (depth >= count || addresses[depth] != module->facts.bias + frame.value) {
			complain(depth, module->facts.bias + frame.value, depth < count ? addresses[depth] : 0);
			return true;
		}
	}
	if (depth < count && modules_is_code(addresses[depth]))
		complain(depth, 0, addresses[depth]);
	return true;
}
