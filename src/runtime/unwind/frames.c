#include "runtime/unwind/frames.h"

#include "runtime/base/lock.h"
#include "runtime/base/map.h"
#include "runtime/base/memory.h"
#include "runtime/base/process.h"
#include "runtime/unwind/cfi.h"
#include "runtime/unwind/debug_frame.h"
#include "runtime/unwind/expression.h"
#include "runtime/unwind/modules.h"

enum { FIRST_CAPACITY = 256 };

struct rule_table *_Atomic frames_rules;
_Atomic uint32_t frames_generation, frames_unloads;
_Atomic bool frames_are_not_enough;

/* Guarded by the lock. */
static struct vector code_frames; /* of struct trace_frame, from FIRST_CODE_FRAME on */
static struct map instructions;   /* from module and offset to the id of a FRAME_INSTRUCTION */

static struct map scripts, scripts_by_id, strings; /* the first and the last by the digest of their text */

/* Generated code comes and goes unseen, so its addresses are not cached. It may be an emulator's signal trampoline. */
static const struct rule generated = { .frame = GENERATED_FRAME, .kind = RULE_OUTERMOST };
static const struct rule trampoline = { .frame = GENERATED_FRAME, .kind = RULE_SLOW };
/* Some entry points end the stack with a return address of 0, which is no frame. */
static const struct rule nothing = { .kind = RULE_OUTERMOST };

static struct rule_table *new_table(size_t capacity)
{
	struct rule_table *table = memory_keep(sizeof *table + capacity * sizeof *table->rules);

	if (table)
		table->mask = capacity - 1;
	return table;
}

void frames_start(void)
{
	frames_rules = new_table(FIRST_CAPACITY);
	if (!frames_rules && !process.is_attached)
		process_refuse("leaktrace: there is no memory to start in; raise the address-space limit\n");
}

static bool make_room(void)
{
	struct rule_table *table = frames_rules, *grown;
	bool found;

	if (table->count < table->mask / 2)
		return true;
	grown = new_table((table->mask + 1) * (table->mask < 8192 ? 4 : 2));
	if (!grown)
		return false;
	grown->count = table->count;
	for (size_t i = 0; i <= table->mask; i++)
		if (table->rules[i].pc)
			*frames_probe(grown, table->rules[i].pc, &found) = table->rules[i];
	STORE_RELEASE(&frames_rules, grown);
	return true;
}

static frame_id add_frame(const struct module *module, enum trace_frame_kind kind, uintptr_t pc)
{
	frame_id id = frames_end();
	struct trace_frame *frame = VECTOR_PUSH(&code_frames, struct trace_frame);

	if (!frame)
		return GENERATED_FRAME;
	*frame = (struct trace_frame){
		.id = id, .module = module->facts.id, .kind = kind, .value = pc - module->facts.bias
	};
	return id;
}

/* Whether an expression is the frame pointer plus an offset, and then nothing but `last`, if that is not 0. */
static bool is_frame_pointer_plus(struct reader code, uint8_t last, int64_t *offset)
{
	if (dwarf_fixed(&code, 1) != OP_BREG0 + REGISTER_FP)
		return false;
	*offset = dwarf_signed(&code);
	return (!last || dwarf_fixed(&code, 1) == last) && code.at == code.end && !code.failed;
}

static enum rule_kind simplify(const struct cfi_row *row, struct rule *rule)
{
	struct cfi_rule cfa = row->rules.cfa, fp = row->rules.registers[REGISTER_FP];
	struct cfi_rule return_address = row->rules.registers[REGISTER_RETURN];
	int64_t cfa_offset = cfa.offset, fp_offset = fp.offset;
	enum rule_kind kind = RULE_SLOW;

	if (return_address.place == CFI_UNDEFINED)
		return RULE_OUTERMOST;
	if (row->is_signal_frame || return_address.place != CFI_AT_OFFSET ||
	    row->rules.registers[REGISTER_SP].place != CFI_SAME)
		return RULE_SLOW;
	if (cfa.place == CFI_IN_REGISTER && (fp.place == CFI_SAME || fp.place == CFI_AT_OFFSET))
		kind = cfa.number == REGISTER_SP ? RULE_SP : cfa.number == REGISTER_FP ? RULE_FP : RULE_SLOW;
	else if (cfa.place == CFI_IS_EXPRESSION && fp.place == CFI_AT_EXPRESSION &&
		 is_frame_pointer_plus(cfi_expression(row, cfa), OP_DEREF, &cfa_offset) &&
		 is_frame_pointer_plus(cfi_expression(row, fp), 0, &fp_offset))
		kind = RULE_REALIGNED;
	rule->cfa_offset = (int32_t)cfa_offset;
	rule->return_offset = (int16_t)return_address.offset;
	rule->fp_offset = (int16_t)fp_offset;
	rule->saves_fp = fp.place != CFI_SAME;
	return rule->return_offset == return_address.offset && rule->fp_offset == fp_offset ? kind : RULE_SLOW;
}

static bool is_trampoline(uintptr_t pc)
{
	struct registers registers = { .pc = pc, .value[REGISTER_SP] = sizeof pc };

	return arch_signal_frame(&registers);
}

/* Only for code that the loaded information does not cover is the module's file read. */
static bool find_row(const struct module *module, uintptr_t instruction, struct cfi_row *row)
{
	if (cfi_find_row(instruction, row))
		return true;
	debug_frame_load(module);
	return cfi_find_row(instruction, row);
}

static enum rule_kind derive_rule(const struct module *module, uintptr_t pc, struct rule *rule)
{
	struct cfi_row row;
	bool has_row = find_row(module, pc - 1, &row);

	rule->is_from_debug_frame = has_row && debug_frame_find(module->object, pc - 1, &(struct frame_entries){ 0 });
	if (has_row)
		return simplify(&row, rule);
	if (is_trampoline(pc))
		return RULE_SLOW;
	/* A frame record, in both ABIs: the caller's frame pointer, then the return address. */
	rule->cfa_offset = 16;
	rule->return_offset = -8;
	rule->fp_offset = -16;
	rule->saves_fp = true;
	return RULE_GUESS;
}

static const struct rule *fill_rule(const struct module *module, uintptr_t pc)
{
	bool found;
	struct rule *rule = frames_probe(frames_rules, pc, &found);

	if (found && rule->kind != RULE_STALE)
		return rule;
	if (!found || frames_describe(rule->frame).module != module->facts.id)
		rule->frame = add_frame(module, FRAME_CALL, pc);
	frames_rules->count += !found;
	STORE_RELEASE(&rule->kind, derive_rule(module, pc, rule));
	STORE_RELEASE(&rule->pc, pc);
	return rule;
}

const struct rule *frames_learn_rule(uintptr_t pc)
{
	if (!pc)
		return &nothing;
	const struct module *module = modules_at(pc - 1);

	if (!module)
		return is_trampoline(pc) ? &trampoline : &generated;
	lock_acquire();
	const struct rule *rule = make_room() ? fill_rule(module, pc) : &generated;

	lock_release();
	return rule;
}

frame_id frames_at_instruction(uintptr_t pc)
{
	const struct module *module = modules_at(pc);

	if (!module)
		return GENERATED_FRAME;
	uint64_t key = (uint64_t)module->facts.id << 40 ^ (pc - module->facts.start);

	lock_acquire();
	frame_id id = (frame_id)map_get(&instructions, key);

	if (!id) {
		/* The step to its caller follows. */
		find_row(module, pc, &(struct cfi_row){ 0 });
		id = add_frame(module, FRAME_INSTRUCTION, pc);
		map_put(&instructions, key, id);
	}
	lock_release();
	return id;
}

static const char *intern(const char *string)
{
	uint64_t digest = 0;

	for (const char *letter = string; *letter; letter++)
		digest = hash_word(digest ^ digest >> 32 ^ (unsigned char)*letter);
	const char *kept = (const char *)map_get(&strings, digest | 1);

	if (!kept && (kept = memory_keep_string(string)))
		map_put(&strings, digest | 1, (uintptr_t)kept);
	return kept;
}

static frame_id add_script(struct script script, uint64_t key)
{
	frame_id id = frames_end();
	struct script *kept = script.function && script.file ? memory_keep(sizeof *kept) : NULL;
	struct trace_frame *frame = kept && map_put(&scripts_by_id, id, (uintptr_t)kept)
					    ? VECTOR_PUSH(&code_frames, struct trace_frame)
					    : NULL;

	if (!frame)
		return GENERATED_FRAME;
	*kept = script;
	*frame = (struct trace_frame){ .id = id, .kind = FRAME_SCRIPT };
	map_put(&scripts, key, id);
	return id;
}

frame_id frames_of_script(struct script script)
{
	lock_acquire();
	script.function = intern(script.function);
	script.file = intern(script.file);
	uint64_t key =
		(hash_word(hash_word((uintptr_t)script.function) ^ (uintptr_t)script.file) + 2UL * script.line) | 1;
	frame_id id = (frame_id)map_get(&scripts, key);

	id = id ? id : add_script(script, key);
	lock_release();
	return id;
}

const struct script *frames_script(frame_id id)
{
	lock_acquire();
	const struct script *script = (const struct script *)map_get(&scripts_by_id, id);

	lock_release();
	return script;
}

void frames_unload(const void *object)
{
	lock_acquire();
	const struct module *module = modules_unload(object);
	struct rule_table *table = frames_rules;

	for (size_t i = 0; module && i <= table->mask; i++)
		if (range_holds((struct range){ module->facts.start, module->facts.end }, table->rules[i].pc - 1))
			STORE_RELAXED(&table->rules[i].kind, RULE_STALE);
	/* The loader's lock orders this before any code that is loaded at the same address. */
	if (module) {
		atomic_fetch_add(&frames_unloads, 1);
		atomic_fetch_add(&frames_generation, 1);
	}
	lock_release();
}

void frames_unload_all(void)
{
	for (const struct module *module = modules_first(); module; module = module->next)
		if (module->object)
			frames_unload(module->object);
}

frame_id frames_end(void)
{
	return FIRST_CODE_FRAME + (frame_id)code_frames.count;
}

struct trace_frame frames_describe(frame_id id)
{
	static const uint8_t kinds[] = { [GENERATED_FRAME] = FRAME_GENERATED,
					 [OMITTED_FRAME] = FRAME_OMITTED,
					 [UNSAMPLED_FRAME] = FRAME_UNSAMPLED };

	if (id < FUNCTION_FRAMES)
		return (struct trace_frame){ .id = id, .kind = kinds[id] };
	if (id < FIRST_CODE_FRAME)
		return (struct trace_frame){ .id = id, .kind = FRAME_FUNCTION, .value = id - FUNCTION_FRAMES };
	lock_acquire();
	struct trace_frame frame = ((struct trace_frame *)code_frames.items)[id - FIRST_CODE_FRAME];

	lock_release();
	return frame;
}
