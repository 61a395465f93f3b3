#include "runtime/record/keys.h"

#include "runtime/base/memory.h"
#include "runtime/os/symbols.h"
#include "runtime/record/keep.h"
#include "runtime/unwind/modules.h"

#include <string.h>

enum { KEY_FRAMES = 64 };

/* By site. Threads that race store the same value. */
static _Atomic uint64_t *known;

void keys_start(void)
{
	keep_is_for_all = true;
	known = known ? known : memory_map(SITE_LIMIT * sizeof *known);
}

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = hash_word(hash ^ word);
	return hash ^ hash >> 29;
}

/* Without its directory, which differs from checkout to checkout. */
static uint64_t mix_name(uint64_t hash, const char *path)
{
	for (const char *at = path; *at; at++)
		path = *at == '/' ? at + 1 : path;
	for (; *path; path++)
		hash = mix(hash, (unsigned char)*path);
	return hash;
}

static uint64_t mix_module(uint64_t hash, const struct module *module)
{
	uint64_t start;

	memcpy(&start, module->facts.build_id, sizeof start);
	return module->facts.build_id_size ? mix(hash, start) : mix_name(hash, module->path);
}

static uint64_t compute(context_id site)
{
	uint64_t hash = 1;
	bool has_left_libc = false;

	for (unsigned count = 0; site >= CHUNK_NODES && count <= KEY_FRAMES; site = tree_node(site)->parent) {
		struct trace_frame frame = frames_describe(tree_node(site)->frame);
		const struct script *script = frame.kind == FRAME_SCRIPT ? frames_script(frame.id) : NULL;
		const struct module *module = modules_by_id(frame.module);

		bool is_in_libc = module && (symbols_is_libc(module->object) || module->is_loader);

		/* What starts the program and its threads may differ from machine to machine. */
		if ((module && module->facts.flags & MODULE_LEAKTRACE) || (is_in_libc && has_left_libc))
			continue;
		has_left_libc |= module && !is_in_libc;
		if (script)
			hash = mix(mix_name(mix_name(hash, script->file), script->function), script->line);
		else if (module)
			hash = mix(mix_module(hash, module), frame.value);
		else
			hash = mix(hash, frame.kind == FRAME_FUNCTION ? frame.value : frame.kind);
		count++;
	}
	return hash ? hash : 1;
}

bool keys_has_seen(context_id site)
{
	return known && LOAD_RELAXED(&known[site]);
}

uint64_t keys_of(context_id site)
{
	uint64_t key = known ? LOAD_RELAXED(&known[site]) : 0;

	if (!key) {
		key = compute(site);
		if (known)
			STORE_RELAXED(&known[site], key);
	}
	return key;
}
