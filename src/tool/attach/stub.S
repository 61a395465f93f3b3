/* See stub.h. To the command this is data, which it copies into the process. */
#include "tool/attach/stub.h"

#include <sys/syscall.h>

#define SIG_SETMASK 2
#define READ_AND_WRITE 3
#define PRIVATE_AND_ANONYMOUS 0x22
#define RED_ZONE 128
#define DEFAULT_MXCSR 0x1f80
/* x87, SSE, AVX, AVX-512 and APX. Nothing that is called here touches the rest. */
#define VECTOR_STATE 0x800e7

.macro label name
	.globl \name
	.hidden \name
\name:
.endm

.macro set_signal_mask
	mov $SYS_rt_sigprocmask, %eax
	mov $SIG_SETMASK, %edi
	mov $8, %r10d
	syscall
.endm

	.section .rodata
label stub_start
	mov %rsp, %rbp
	mov %rsp, %rsi
	lea 8(%rsp), %rdx
	set_signal_mask
	mov $SYS_mmap, %eax
	xor %edi, %edi
	mov $STUB_AREA_SIZE, %esi
	mov $READ_AND_WRITE, %edx
	mov $PRIVATE_AND_ANONYMOUS, %r10d
	or $-1, %r8
	xor %r9d, %r9d
	syscall
	test %rax, %rax
	js .Lunblock
	lea STUB_STACK_SIZE(%rax), %rbx
	mov %rbx, %rsp
	mov $VECTOR_STATE, %eax
	xor %edx, %edx
	xsave64 STUB_VECTORS(%rbx)
	fninit
	push $DEFAULT_MXCSR
	ldmxcsr (%rsp)
	pop %rax
	cld

.Lask:
	/* It changes nothing, but the command sees it. */
	mov %rbp, %rsi
	xor %edx, %edx
	set_signal_mask
label stub_asks
	mov %rbx, %r12
	cmpq $0, (%rbx)
	je .Lfinish
	call .Lperform
	jmp .Lask

.Lfinish:
	.rept STUB_CALLS - 1
	add $STUB_CALL_SIZE, %r12
	call .Lperform
	.endr
	mov STUB_SAVED(%rbx), %rcx
	jrcxz 1f
	mov STUB_SAVED + 8(%rbx), %eax
	mov %eax, (%rcx)
1:	mov STUB_SAVED + 16(%rbx), %rcx
	jrcxz 2f
	mov STUB_SAVED + 24(%rbx), %rax
	mov %rax, (%rcx)
2:	mov $VECTOR_STATE, %eax
	xor %edx, %edx
	xrstor64 STUB_VECTORS(%rbx)
	mov %rbp, %rsp
	mov $SYS_munmap, %eax
	lea -STUB_STACK_SIZE(%rbx), %rdi
	mov $STUB_AREA_SIZE, %esi
	syscall

.Lunblock:
	lea 8(%rsp), %rsi
	xor %edx, %edx
	set_signal_mask
label stub_leaves
	add $16, %rsp
	.irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
	pop %\register
	.endr
	popfq
	ret $RED_ZONE

/* Makes the call at r12, once. */
.Lperform:
	xor %ecx, %ecx
	xchg %rcx, (%r12)
	jrcxz 3f
	mov 8(%r12), %rdi
	mov 16(%r12), %rsi
	mov 24(%r12), %rdx
	pushq 32(%r12)
	xor %eax, %eax
	call *%rcx
	pop %rcx
	mov %rax, (%rcx)
3:	ret
label stub_end

	.section .note.GNU-stack, "", @progbits
