/*
 * Calls a function that ends in a tail call through the PLT, from two places that are unfit for a
 * probe: one resumes at an AVX instruction that some kernels misread, and one at the head of a
 * loop.
 */
#include <stdint.h>
#include <stdio.h>

#include "workload.h"

#define ROUNDS 20
#define LOOPS 20000000

uint64_t resume_at_avx(uint64_t value);
void resume_in_loop(uint64_t loops);

/* The callers use a pointer, so that their return sites can only be learnt. */
__asm__(".text\n"
	".globl leaves\n.type leaves, @function\n"
	"leaves: .cfi_startproc\n"
	"	jmp getppid@PLT\n"
	".cfi_endproc\n.size leaves, . - leaves\n"

	".globl resume_at_avx\n.type resume_at_avx, @function\n"
	"resume_at_avx: .cfi_startproc\n"
	"	push %rbx\n.cfi_def_cfa_offset 16\n"
	"	vmovq %rdi, %xmm1\n"
	"	vpxor %xmm0, %xmm0, %xmm0\n"
	"	lea leaves(%rip), %rax\n"
	"	call *%rax\n"
	"	vpor %xmm1, %xmm0, %xmm0\n"
	"	vmovq %xmm0, %rax\n"
	"	pop %rbx\n.cfi_def_cfa_offset 8\n"
	"	ret\n"
	".cfi_endproc\n.size resume_at_avx, . - resume_at_avx\n"

	".globl resume_in_loop\n.type resume_in_loop, @function\n"
	"resume_in_loop: .cfi_startproc\n"
	"	push %rbx\n.cfi_def_cfa_offset 16\n"
	"	mov %rdi, %rbx\n"
	"	lea leaves(%rip), %rax\n"
	"	call *%rax\n"
	"1:	dec %rbx\n"
	"	jnz 1b\n"
	"	pop %rbx\n.cfi_def_cfa_offset 8\n"
	"	ret\n"
	".cfi_endproc\n.size resume_in_loop, . - resume_in_loop\n");

int main(void)
{
	int wrong = 0;

	gate("ready");
	resume_in_loop(1);
	for (uint64_t round = 1; round <= ROUNDS; round++) {
		wrong += resume_at_avx(round) != round;
		sleep_us(20000);
	}
	resume_in_loop(LOOPS);
	printf("{\"calls\":%d,\"wrong\":%d}\n", ROUNDS + 2, wrong);
	gate("done");
	return 0;
}
