#include "runtime/explain/step_log.h"

#include "runtime/os/local.h"
#include "runtime/os/probes.h"

#include <string.h>

void step_log_begin(struct step_log *step_log, uintptr_t sp, uintptr_t cfa)
{
	*step_log = (struct step_log){ &local, .cfas = { cfa }, .skipped_cfa = sp };
}

static struct passing *latest_passings(struct step_log *step_log)
{
	return step_log->passings[(step_log->passing_count - 1) % STEP_LOG_PASSINGS];
}

static void enter(struct step_log *step_log, struct range block, const struct registers *registers, uintptr_t cfa)
{
	uint32_t arguments = probes_arguments_in(registers, block);

	if (!arguments || step_log->depth == PASSING_DEPTH) {
		step_log->skipped_cfa = cfa;
		return;
	}
	step_log->passing_count += !step_log->depth;

	struct passing *passing = &latest_passings(step_log)[step_log->depth];

	memset(passing, 0, (PASSING_DEPTH - step_log->depth) * sizeof *passing);
	*passing = (struct passing){ registers->pc, .arguments = arguments };
	step_log->cfas[++step_log->depth] = cfa;
}

void step_log_step(struct step_log *step_log, struct range block, const struct registers *registers,
		   uintptr_t previous_pc)
{
	uintptr_t sp = registers->value[REGISTER_SP];

	if (step_log->thread != &local || sp < step_log->skipped_cfa)
		return;
	step_log->skipped_cfa = 0;
	while (step_log->depth && sp >= step_log->cfas[step_log->depth])
		latest_passings(step_log)[--step_log->depth].exit = previous_pc;
	uintptr_t cfa = probes_cfa_if_called(registers, previous_pc);

	if (sp >= step_log->cfas[0]) {
		step_log->thread = NULL;
		step_log->is_complete = true;
	} else if (cfa) {
		enter(step_log, block, registers, cfa);
	} else if (registers->pc == (uintptr_t)probes_trampoline) {
		step_log->skipped_cfa = sp;
	} else if (!step_log->depth) {
		step_log->instructions[step_log->instruction_count++ % STEP_LOG_INSTRUCTIONS] = registers->pc;
	}
}

/* Each costs a search. */
bool step_log_note_store(struct step_log *step_log, struct range block, struct range stored)
{
	enum { MOST_STORES = 8 };

	if (step_log->thread != &local || step_log->store_count == MOST_STORES)
		return false;
	for (uintptr_t at = stored.start; at < stored.end; at += sizeof(uintptr_t)) {
		if (at == step_log->stored_at || range_holds(block, at) || !range_holds(block, *(const any_word *)at))
			continue;
		step_log->store_count++;
		step_log->stored_at = at;
		step_log->has_new_holder = true;
		return true;
	}
	return false;
}

static context_id node_of(struct thread *self, uintptr_t pc)
{
	return pc ? tree_child(&self->tree, 0, frames_at_instruction(pc), ROOM_FOR_CALLERS) : 0;
}

struct trace_step_log step_log_describe(struct thread *self, const struct step_log *step_log)
{
	struct trace_step_log described = { 0 };

	if (!step_log->is_complete)
		return described;
	for (uint64_t i = 0; i < smaller(step_log->instruction_count, STEP_LOG_INSTRUCTIONS); i++)
		described.instructions[i] = node_of(
			self, step_log->instructions[(step_log->instruction_count - 1 - i) % STEP_LOG_INSTRUCTIONS]);
	for (uint64_t i = 0; i < smaller(step_log->passing_count, STEP_LOG_PASSINGS); i++) {
		const struct passing *chain = step_log->passings[(step_log->passing_count - 1 - i) % STEP_LOG_PASSINGS];

		for (size_t depth = 0; depth < PASSING_DEPTH; depth++)
			described.passings[i][depth] =
				(struct trace_passing){ node_of(self, chain[depth].entry),
							node_of(self, chain[depth].exit), chain[depth].arguments };
	}
	return described;
}
