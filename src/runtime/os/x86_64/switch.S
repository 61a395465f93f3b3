/* The functions of os/arch.h that move the stack pointer or name registers. */
#include "properties.inc"

#include <sys/syscall.h>

.macro function name
	.text
	.globl \name
	.hidden \name
	.type \name, @function
\name:
	.cfi_startproc
	endbr64
.endm

.macro end name
	.cfi_endproc
	.size \name, . - \name
.endm

function arch_capture_registers
	mov (%rsp), %rax
	mov %rax, (%rdi)
	movq $0xf0c8, 8(%rdi) /* known: the callee-saved ones and rsp; not interrupted */
	mov %rbx, 16+3*8(%rdi)
	mov %rbp, 16+6*8(%rdi)
	lea 8(%rsp), %rax
	mov %rax, 16+7*8(%rdi)
	mov %r12, 16+12*8(%rdi)
	mov %r13, 16+13*8(%rdi)
	mov %r14, 16+14*8(%rdi)
	mov %r15, 16+15*8(%rdi)
	ret
end arch_capture_registers

function arch_clear_dead_frames
	sub $512, %rsp
	.cfi_adjust_cfa_offset 512
	pxor %xmm0, %xmm0
	.set offset, 0
	.rept 32
	movups %xmm0, offset(%rsp)
	.set offset, offset + 16
	.endr
	.irp register, eax, ecx, edx, esi, edi, r8d, r9d, r10d, r11d
	xor %\register, %\register
	.endr
	.irp register, xmm1, xmm2, xmm3
	pxor %\register, %\register
	.endr
	add $512, %rsp
	.cfi_adjust_cfa_offset -512
	ret
end arch_clear_dead_frames

function arch_call_on_stack
	push %rbp
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset rbp, 0
	mov %rsp, %rbp
	.cfi_def_cfa_register rbp
	mov %rdx, %rsp
	mov %rdi, %rax
	mov %rsi, %rdi
	call *%rax
	leave
	.cfi_def_cfa rsp, 8
	ret
end arch_call_on_stack

function arch_try
	.irp register, rbp, rbx, r12, r13, r14, r15, rax
	push %\register
	.cfi_adjust_cfa_offset 8
	.cfi_rel_offset \register, 0
	.endr
	mov %rsp, (%rdx)
	mov %rdi, %rax
	mov %rsi, %rdi
	call *%rax
	xor %eax, %eax
	.globl arch_try_abandoned
	.hidden arch_try_abandoned
arch_try_abandoned:
	.irp register, rdx, r15, r14, r13, r12, rbx, rbp
	pop %\register
	.cfi_adjust_cfa_offset -8
	.endr
	ret
end arch_try

function arch_spawn
	mov %rdi, -8(%rdx)
	mov %rsi, -16(%rdx)
	lea -16(%rdx), %rsi
	mov $0x4111, %edi /* SPAWN_FLAGS */
	mov %ecx, %eax
	syscall
	test %rax, %rax
	jz 1f
	ret
1:	.cfi_undefined rip
	mov %rsi, %rsp /* vfork has not done that */
	pop %rdi
	pop %rax
	call *%rax
	ud2
end arch_spawn

/* Debuggers and unwinders know a signal frame by exactly these bytes, where there is no CFI. */
	nop
	.globl arch_signal_return
	.hidden arch_signal_return
arch_signal_return:
	movq $SYS_rt_sigreturn, %rax
	syscall

	.section .note.GNU-stack, "", @progbits
