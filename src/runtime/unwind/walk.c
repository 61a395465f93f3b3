#include "runtime/unwind/walk.h"

#include "runtime/base/process.h"
#include "runtime/os/system.h"
#include "runtime/unwind/step.h"

enum { PAGE = 4096, MAX_OWN_FRAMES = 16 };

static NOINLINE bool probe(struct walk *walk, uintptr_t address)
{
	uintptr_t page = align_down(address, PAGE), *known = &walk->readable[page / PAGE % READABLE_PAGES];

	if (!page || address % sizeof address || (*known != page && !system_can_read(address)))
		return false;
	*known = page;
	return true;
}

/* Wrong CFI, or a coroutine's stack with garbage at its base, must not make the walk fault. */
ALWAYS_INLINE bool load(struct walk *walk, struct range safe, uintptr_t address, uintptr_t *value)
{
	if (unlikely(!range_holds(safe, address)) && !probe(walk, address))
		return false;
	*value = *(const any_word *)address;
	return true;
}

ALWAYS_INLINE uintptr_t fp_slot(const struct rule *rule, enum rule_kind kind, uintptr_t fp, uintptr_t cfa)
{
	return (kind == RULE_REALIGNED ? fp : cfa) + (uintptr_t)rule->fp_offset;
}

ALWAYS_INLINE bool follow_rule(struct walk *walk, struct range safe, const struct rule *rule, struct caller *at)
{
	enum rule_kind kind = LOAD_RELAXED(&rule->kind);
	uintptr_t cfa = (kind == RULE_SP ? at->sp : at->fp) + (uintptr_t)rule->cfa_offset;

	if (unlikely(kind > RULE_FP)) {
		if (kind == RULE_REALIGNED ? !load(walk, safe, cfa, &cfa)
					   : kind != RULE_GUESS || !step_trusts_frame_pointer(at->sp, at->fp))
			return false;
	}
	if (unlikely(!load(walk, safe, cfa + (uintptr_t)rule->return_offset, &at->pc)))
		return false;
	at->pc = machine_code_address(at->pc);
	at->sp = cfa;
	return !rule->saves_fp || load(walk, safe, fp_slot(rule, kind, at->fp, cfa), &at->fp);
}

ALWAYS_INLINE uintptr_t difference(const struct check *check)
{
	return *(const any_word *)check->address ^ check->value;
}

/*
 * Innermost first, so that each address follows from words that have been confirmed: old return addresses survive in
 * dead parts of the stack. Returns how many checks are left when one fails, counting that one; 0 if all hold.
 */
static uint32_t first_failure(const struct check *checks, uint32_t count, bool may_load_ahead)
{
	for (const struct check *group; may_load_ahead && count >= 4; count -= 4) {
		group = checks + count - 4;
		if (!walk_same_address(difference(group) | difference(group + 1) | difference(group + 2) |
					       difference(group + 3),
				       0))
			break;
	}
	while (count && walk_same_address(difference(&checks[count - 1]), 0))
		count--;
	return count;
}

/* Puts the newly walked frames, outermost first, on top of the steps that stay. */
static void adopt_fresh_steps(struct walk *walk, uint32_t shared, uint32_t count)
{
	struct step *step = &walk->steps[shared];
	struct check *check = &walk->checks[shared ? step[-1].check_count : 0];

	walk->shared = shared;
	walk->depth = shared + count;
	walk->checkable = true;
	for (const struct fresh_step *fresh = walk->fresh + count; fresh-- != walk->fresh; step++) {
		const struct rule *rule = fresh->rule;
		enum rule_kind kind = LOAD_RELAXED(&rule->kind);
		bool needs_fp = kind != RULE_SP && kind != RULE_OUTERMOST;

		if (likely(step != walk->steps)) {
			const struct step *outer = step - 1;

			*check = (struct check){ fp_slot(rule, kind, fresh->fp, outer->sp), outer->fp };
			check += rule->saves_fp & outer->needs_fp;
			*check++ = (struct check){ outer->sp + (uintptr_t)rule->return_offset, outer->pc };
			if (unlikely(kind == RULE_REALIGNED))
				*check++ = (struct check){ fresh->fp + (uintptr_t)rule->cfa_offset, outer->sp };
			needs_fp |= !rule->saves_fp & outer->needs_fp;
		}
		*step = (struct step){ fresh->pc,   fresh->sp, fresh->fp,
				       rule->frame, 0,         (uint32_t)(check - walk->checks),
				       needs_fp };
	}
}

static NOINLINE void walk_slowly(struct walk *walk, const struct caller caller)
{
	struct registers registers;

	arch_capture_registers(&registers);
	for (int i = 0; i < MAX_OWN_FRAMES && (registers.pc != caller.pc || registers.value[REGISTER_SP] != caller.sp);
	     i++)
		step_to_caller(&registers);
	if (registers.pc != caller.pc)
		registers = (struct registers){ .pc = caller.pc,
						.known = 1U << REGISTER_SP | 1U << REGISTER_FP,
						.value[REGISTER_SP] = caller.sp,
						.value[REGISTER_FP] = caller.fp };
	walk_from_registers(walk, registers);
}

static struct range safe_to_read(const struct walk *walk, uintptr_t sp)
{
	return (struct range){ sp, range_holds(walk->stack, sp) ? walk->stack.end : align_up(sp, PAGE) };
}

static uint32_t depth_plus_slack(unsigned times)
{
	return (uint32_t)settings.depth + times * CUT_SLACK;
}

/* Whether a stack of this many frames may keep the last one's outer end. */
static bool may_share(const struct walk *walk, uint32_t depth)
{
	return walk->cut ? depth > settings.depth && depth <= depth_plus_slack(2) : depth <= depth_plus_slack(3);
}

void walk_from_caller(struct walk *walk, const struct caller caller)
{
	struct range safe = safe_to_read(walk, caller.sp);
	struct caller at = caller;
	uint32_t candidates = walk->checkable ? walk->depth : 0, count = 0, limit = depth_plus_slack(walk->cut ? 1 : 3);

	for (;;) {
		while (candidates && walk->steps[candidates - 1].sp < at.sp)
			candidates--;
		const struct step *old = &walk->steps[candidates ? candidates - 1 : 0];

		if (candidates && old->sp == at.sp && old->pc == at.pc && (!old->needs_fp || old->fp == at.fp)) {
			uint32_t failed = first_failure(walk->checks, old->check_count,
							range_holds(walk->stack, at.sp) &&
								range_holds(walk->stack, walk->steps[0].sp));

			if (!failed && may_share(walk, candidates + count))
				return adopt_fresh_steps(walk, candidates, count);
			while (candidates && walk->steps[candidates - 1].check_count >= failed)
				candidates--;
		}
		if (unlikely(count == limit)) {
			walk->cut = true;
			return adopt_fresh_steps(walk, 0, depth_plus_slack(1));
		}
		const struct rule *rule = frames_rule(at.pc);

		walk->fresh[count++] = (struct fresh_step){ at.pc, at.sp, at.fp, rule };
		if (likely(follow_rule(walk, safe, rule, &at)))
			continue;
		if (LOAD_RELAXED(&rule->kind) == RULE_SLOW)
			return walk_slowly(walk, caller);
		walk->cut = false;
		return adopt_fresh_steps(walk, 0, count);
	}
}

void walk_from_registers(struct walk *walk, struct registers registers)
{
	struct step *steps = walk->steps;
	uint32_t count = 0;

	do {
		frame_id frame =
			registers.interrupted ? frames_at_instruction(registers.pc) : frames_rule(registers.pc)->frame;

		steps[count++] =
			(struct step){ .pc = registers.pc, .sp = registers.value[REGISTER_SP], .frame = frame };
	} while (count < depth_plus_slack(3) && step_to_caller(&registers));
	walk->cut = count == depth_plus_slack(3);
	walk->depth = count;
	walk->shared = 0;
	walk->checkable = false;
	for (struct step *inner = steps, *outer = steps + walk->depth - 1; inner < outer; inner++, outer--) {
		struct step moved = *inner;

		*inner = *outer;
		*outer = moved;
	}
}
