/* The functions of os/arch.h that move the stack pointer or name registers. */
#include <sys/syscall.h>

.macro function name
	.text
	.p2align 2
	.globl \name
	.hidden \name
	.type \name, %function
\name:
	.cfi_startproc
	hint 34 /* bti c */
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

.macro open_frame size
	stp x29, x30, [sp, -\size]!
	.cfi_def_cfa_offset \size
	.cfi_offset x29, -\size
	.cfi_offset x30, 8-\size
	mov x29, sp
.endm

function arch_capture_registers
	mov x1, 0xfff80000 /* known: x19 to sp; not interrupted */
	stp x30, x1, [x0]
	stp x19, x20, [x0, 16+19*8]
	stp x21, x22, [x0, 16+21*8]
	stp x23, x24, [x0, 16+23*8]
	stp x25, x26, [x0, 16+25*8]
	stp x27, x28, [x0, 16+27*8]
	stp x29, x30, [x0, 16+29*8]
	mov x1, sp
	str x1, [x0, 16+31*8]
	ret
end arch_capture_registers

function arch_clear_dead_frames
	sub sp, sp, 512
	.cfi_adjust_cfa_offset 512
	.set offset, 0
	.rept 32
	stp xzr, xzr, [sp, offset]
	.set offset, offset + 16
	.endr
	.irp number, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17
	mov x\number, 0
	.endr
	add sp, sp, 512
	.cfi_adjust_cfa_offset -512
	ret
end arch_clear_dead_frames

function arch_call_on_stack
	open_frame 16
	.cfi_def_cfa_register x29
	mov sp, x2
	mov x2, x0
	mov x0, x1
	blr x2
	mov sp, x29
	ldp x29, x30, [sp], 16
	.cfi_def_cfa sp, 0
	ret
end arch_call_on_stack

function arch_try
	open_frame 160
	stp x19, x20, [sp, 16]
	stp x21, x22, [sp, 32]
	stp x23, x24, [sp, 48]
	stp x25, x26, [sp, 64]
	stp x27, x28, [sp, 80]
	stp d8, d9, [sp, 96]
	stp d10, d11, [sp, 112]
	stp d12, d13, [sp, 128]
	stp d14, d15, [sp, 144]
	str x29, [x2]
	mov x2, x0
	mov x0, x1
	blr x2
	mov x0, 0
	b 1f
	.globl arch_try_abandoned
	.hidden arch_try_abandoned
arch_try_abandoned:
	ldp x19, x20, [sp, 16]
	ldp x21, x22, [sp, 32]
	ldp x23, x24, [sp, 48]
	ldp x25, x26, [sp, 64]
	ldp x27, x28, [sp, 80]
	ldp d8, d9, [sp, 96]
	ldp d10, d11, [sp, 112]
	ldp d12, d13, [sp, 128]
	ldp d14, d15, [sp, 144]
1:	ldp x29, x30, [sp], 160
	.cfi_def_cfa_offset 0
	ret
end arch_try

function arch_spawn
	stp x0, x1, [x2, -16]!
	mov x1, x2
	mov x0, 0x4111 /* SPAWN_FLAGS */
	mov x8, x3
	svc 0
	cbz x0, 1f
	ret
1:	.cfi_undefined x30
	ldp x1, x0, [sp], 16
	blr x1
	brk 0
end arch_spawn

	nop
	.globl arch_signal_return
	.hidden arch_signal_return
arch_signal_return:
	mov x8, SYS_rt_sigreturn
	svc 0

/* Says that this code is fit for branch target identification. */
	.section .note.gnu.property, "a"
	.p2align 3
	.long 4, 16, 5 /* NT_GNU_PROPERTY_TYPE_0 */
	.asciz "GNU"
	.long 0xc0000000, 4, 1, 0 /* GNU_PROPERTY_AARCH64_FEATURE_1_AND: BTI */

	.section .note.GNU-stack, "", %progbits
