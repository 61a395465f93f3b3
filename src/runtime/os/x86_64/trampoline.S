/* The parts of os/probes.h that name registers. */
#include "properties.inc"
#include "registers.inc"

#define PRESERVED_FRAME 4096
#define MARK 0x65, 0x6e, 0x69, 0x6c, 0x6f, 0x70, 0x6d, 0xcc

/*
 * An unwinder finds this entry for the return address. It reads the same slot again, which the personality routine has
 * put right. If none was called, as by backtrace(), the mark before that address says to end the stack.
 */
	.text
	.cfi_startproc simple
	.cfi_personality 0x1b, probes_personality
	.cfi_def_cfa rsp, 0
	/* DW_CFA_val_expression rip: v = *(CFA - 8); v * (*(v - 8) != MARK) */
	.cfi_escape 0x16, 16, 18, 0x38, 0x1c, 0x06, 0x12, 0x38, 0x1c, 0x06, 0x0e, MARK, 0x2e, 0x1e
	.byte MARK
	.cfi_endproc

	.globl probes_trampoline
	.hidden probes_trampoline
	.type probes_trampoline, @function
probes_trampoline:
	.cfi_startproc
	.cfi_undefined rip
	lea -PRESERVED_FRAME - REGISTERS(%rsp), %rsp
	each_register save
	lea PRESERVED_FRAME + REGISTERS(%rsp), %rax
	save rax, 7
	movq $0xffff, 8(%rsp) /* known: all of those; not interrupted */
	mov %rsp, %rbx
	save_vectors
	mov %rbx, %rdi
	call *probes_on_return(%rip)
	restore_vectors
	mov %rbx, %rsp
	each_register restore
	lea PRESERVED_FRAME + REGISTERS - 8(%rsp), %rsp
	ret
	.cfi_endproc
	.size probes_trampoline, . - probes_trampoline

	.globl probes_start_stepping
	.hidden probes_start_stepping
	.type probes_start_stepping, @function
probes_start_stepping:
	.cfi_startproc
	endbr64
	pushf
	.cfi_adjust_cfa_offset 8
	orq $0x100, (%rsp)
	popf
	.cfi_adjust_cfa_offset -8
	ret
	.cfi_endproc
	.size probes_start_stepping, . - probes_start_stepping

	.section .note.GNU-stack, "", @progbits
