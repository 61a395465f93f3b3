#include "runtime/explain/course.h"

#include "runtime/os/local.h"
#include "runtime/os/probes.h"

#include <string.h>

void course_begin(struct course *course, uintptr_t sp, uintptr_t cfa)
{
	*course = (struct course){ &local, .cfas = { cfa }, .skipped_cfa = sp };
}

static struct passing *latest_passings(struct course *course)
{
	return course->passings[(course->passing_count - 1) % COURSE_PASSINGS];
}

static void enter(struct course *course, struct range block, const struct registers *registers, uintptr_t cfa)
{
	uint32_t arguments = probes_arguments_in(registers, block);

	if (!arguments || course->depth == PASSING_DEPTH) {
		course->skipped_cfa = cfa;
		return;
	}
	course->passing_count += !course->depth;

	struct passing *passing = &latest_passings(course)[course->depth];

	memset(passing, 0, (PASSING_DEPTH - course->depth) * sizeof *passing);
	*passing = (struct passing){ registers->pc, .arguments = arguments };
	course->cfas[++course->depth] = cfa;
}

void course_step(struct course *course, struct range block, const struct registers *registers, uintptr_t previous_pc)
{
	uintptr_t sp = registers->value[REGISTER_SP];

	if (course->thread != &local || sp < course->skipped_cfa)
		return;
	course->skipped_cfa = 0;
	while (course->depth && sp >= course->cfas[course->depth])
		latest_passings(course)[--course->depth].exit = previous_pc;
	uintptr_t cfa = probes_cfa_if_called(registers, previous_pc);

	if (sp >= course->cfas[0]) {
		course->thread = NULL;
		course->is_complete = true;
	} else if (cfa) {
		enter(course, block, registers, cfa);
	} else if (registers->pc == (uintptr_t)probes_trampoline) {
		course->skipped_cfa = sp;
	} else if (!course->depth) {
		course->instructions[course->instruction_count++ % COURSE_INSTRUCTIONS] = registers->pc;
	}
}

/* Each costs a search. */
bool course_note_store(struct course *course, struct range block, struct range stored)
{
	enum { MOST_STORES = 8 };

	if (course->thread != &local || course->store_count == MOST_STORES)
		return false;
	for (uintptr_t at = stored.start; at < stored.end; at += sizeof(uintptr_t)) {
		if (at == course->stored_at || range_holds(block, at) || !range_holds(block, *(const any_word *)at))
			continue;
		course->store_count++;
		course->stored_at = at;
		course->has_new_holder = true;
		return true;
	}
	return false;
}

static context_id node_of(struct thread *self, uintptr_t pc)
{
	return pc ? tree_child(&self->tree, 0, frames_at_instruction(pc), ROOM_FOR_CALLERS) : 0;
}

struct trace_course course_describe(struct thread *self, const struct course *course)
{
	struct trace_course described = { 0 };

	if (!course->is_complete)
		return described;
	for (uint64_t i = 0; i < smaller(course->instruction_count, COURSE_INSTRUCTIONS); i++)
		described.instructions[i] =
			node_of(self, course->instructions[(course->instruction_count - 1 - i) % COURSE_INSTRUCTIONS]);
	for (uint64_t i = 0; i < smaller(course->passing_count, COURSE_PASSINGS); i++) {
		const struct passing *chain = course->passings[(course->passing_count - 1 - i) % COURSE_PASSINGS];

		for (size_t depth = 0; depth < PASSING_DEPTH; depth++)
			described.passings[i][depth] =
				(struct trace_passing){ node_of(self, chain[depth].entry),
							node_of(self, chain[depth].exit), chain[depth].arguments };
	}
	return described;
}
