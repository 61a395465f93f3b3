/* Does what its argument names, and checks its own state, until SIGTERM. Then it prints "intact". */
#define _GNU_SOURCE
#include <assert.h>
#include <dlfcn.h>
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

volatile sig_atomic_t is_ending;

static void on_term(int signal)
{
	is_ending = signal;
}

/* The general and vector registers and the red zone hold patterns that it compares for ever. */
long spin(long has_avx);
__asm__(".globl spin\nspin: .cfi_startproc\n"
	".irp r, rbx, rbp, r12, r13, r14, r15\n push %\\r\n .cfi_adjust_cfa_offset 8\n .endr\n"
	"mov %rdi, -128(%rsp)\n movq $0x5a5a, -120(%rsp)\n movq $0x5a5a, -8(%rsp)\n"
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pcmpeqd %xmm\\n, %xmm\\n\n .endr\n"
	"test %rdi, %rdi\n jz 1f\n"
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n vpcmpeqd %ymm\\n, %ymm\\n, %ymm\\n\n .endr\n"
	"1: .set v, 100\n"
	".irp r, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n mov $v, %\\r\n .set v, v+1\n "
	".endr\n"
	"2: .set v, 100\n"
	".irp r, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15\n cmp $v, %\\r\n jne 4f\n .set v, "
	"v+1\n .endr\n"
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n pmovmskb %xmm\\n, %eax\n cmp $0xffff, %eax\n jne 4f\n .endr\n"
	"cmpq $0x5a5a, -120(%rsp)\n jne 4f\n cmpq $0x5a5a, -8(%rsp)\n jne 4f\n"
	"cmpq $0, -128(%rsp)\n je 3f\n"
	".irp n, 0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n vpmovmskb %ymm\\n, %eax\n cmp $-1, %eax\n jne 4f\n .endr\n"
	"3: cmpl $0, is_ending(%rip)\n je 2b\n"
	"mov $1, %eax\n jmp 5f\n"
	"4: xor %eax, %eax\n"
	"5: .irp r, r15, r14, r13, r12, rbp, rbx\n pop %\\r\n .cfi_adjust_cfa_offset -8\n .endr\n"
	"ret\n .cfi_endproc");

static void compute(void)
{
	assert(!dlopen("/no/such/library", RTLD_NOW));
	fesetround(FE_UPWARD);
	errno = EDOM;
	assert(spin(__builtin_cpu_supports("avx2")));
	assert(errno == EDOM && fegetround() == FE_UPWARD);
	assert(strstr(dlerror(), "/no/such/library"));
}

static void *allocate(void *unused)
{
	unsigned char *blocks[256] = { 0 };

	for (unsigned state = 1; !is_ending;) {
		state = state * 1103515245 + 12345;
		unsigned char place = state >> 24;
		size_t size = 1 + (state >> 8) % (state & 0x100000 ? 100 : 5000);

		assert(!blocks[place] || *blocks[place] == place);
		if (state & 0x200000)
			free(blocks[place]), blocks[place] = NULL;
		blocks[place] = realloc(blocks[place], size);
		*blocks[place] = place;
	}
	return unused;
}

static void *load(void *unused)
{
	while (!is_ending) {
		void *library = dlopen("./plugin.so", RTLD_NOW);

		free(((void *(*)(void))dlsym(library, "make"))());
		assert(dlclose(library) == 0);
		usleep(200);
	}
	return unused;
}

static void *allocate_once(void *unused)
{
	free(strdup("once"));
	return unused;
}

static void *multiply(void *unused)
{
	for (int status; !is_ending;) {
		pthread_t thread;
		pid_t child = fork();

		if (!child)
			_exit(!!allocate_once(NULL));
		assert(waitpid(child, &status, 0) == child && status == 0);
		assert(pthread_create(&thread, NULL, allocate_once, NULL) == 0 && pthread_join(thread, NULL) == 0);
	}
	return unused;
}

static void run_threads(void)
{
	void *(*const jobs[])(void *) = { allocate, load, multiply };
	pthread_t threads[3];

	for (int i = 0; i < 3; i++)
		pthread_create(&threads[i], NULL, jobs[i], NULL);
	allocate(NULL);
	for (int i = 0; i < 3; i++)
		pthread_join(threads[i], NULL);
}

static void write_much(void)
{
	static char text[1 << 20];

	assert(write(1, memset(text, '.', sizeof text), sizeof text) == sizeof text);
}

int main(int count, char **arguments)
{
	sigset_t mask;

	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
	signal(SIGTERM, on_term);
	printf("%d\n", getpid());
	fflush(stdout);
	if (strcmp(arguments[1], "compute") == 0)
		compute();
	else if (strcmp(arguments[1], "allocate") == 0)
		allocate(NULL);
	else if (strcmp(arguments[1], "threads") == 0)
		run_threads();
	else
		write_much();
	sigprocmask(SIG_BLOCK, NULL, &mask);
	assert(!sigismember(&mask, SIGUSR1));
	puts("intact");
}
