/* Opens and closes descriptors and streams in the way that its argument names. */
#define _GNU_SOURCE
#include "leaktrace.h"

#include <assert.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <netinet/in.h>
#include <pthread.h>
#include <pwd.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/inotify.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>
#include <utmp.h>

#define APART static __attribute__((noinline))
#define NOT_LAST() __asm__ volatile("")

int __open_2(const char *path, int flags);
int __openat64_2(int directory, const char *path, int flags);

static void *volatile sink;
static long amount = 1;

APART int open_null(void)
{
	int descriptor = open("/dev/null", O_RDONLY);

	NOT_LAST();
	return descriptor;
}

static long open_directly(const char *path)
{
#ifdef __x86_64__
	long result = SYS_openat;

	__asm__ volatile("syscall" : "+a"(result) : "D"((long)AT_FDCWD), "S"(path), "d"(0L) : "rcx", "r11", "memory");
#else
	register long number __asm__("x8") = SYS_openat, result __asm__("x0") = AT_FDCWD;
	register long second __asm__("x1") = (long)path, third __asm__("x2") = 0;

	__asm__ volatile("svc 0" : "+r"(result) : "r"(number), "r"(second), "r"(third) : "memory");
#endif
	return result;
}

static void pass_over_socket(int descriptor, int several)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = "";
	char byte = 0;
	struct mmsghdr message = { { NULL, 0, &(struct iovec){ &byte, 1 }, 1, control, sizeof control } };
	int ends[2];

	socketpair(AF_UNIX, SOCK_DGRAM, 0, ends);
	*CMSG_FIRSTHDR(&message.msg_hdr) = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
	memcpy(control + CMSG_LEN(0), &descriptor, sizeof descriptor);
	sendmsg(ends[0], &message.msg_hdr, 0);
	if (several)
		recvmmsg(ends[1], &message, 1, 0, NULL);
	else
		(void)recvmsg(ends[1], &message.msg_hdr, 0);
	close(ends[0]);
	close(ends[1]);
}

APART void every_way(void)
{
	char first[] = "aXXXXXX", second[] = "bXXXXXX.c";
	int ends[2], null = open("/dev/null", O_RDONLY);
	sigset_t none = { 0 };

	open64("/dev/null", O_RDONLY);
	__open_2("/dev/null", O_RDONLY);
	(void)openat(AT_FDCWD, "/dev/null", O_RDONLY);
	__openat64_2(AT_FDCWD, "/dev/null", O_RDONLY);
	creat("made", 0600);
	mkstemp(first);
	mkostemps64(second, 2, O_CLOEXEC);
	memfd_create("memory", 0);
	pipe(ends);
	pipe2(ends, O_CLOEXEC);
	socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	dup(null);
	dup2(null, 100);
	dup2(null, null);
	dup3(null, 101, 0);
	fcntl(null, F_DUPFD_CLOEXEC, 200);
	fcntl(null, F_GETFL);
	eventfd(0, 0);
	timerfd_create(CLOCK_MONOTONIC, 0);
	signalfd(signalfd(-1, &none, 0), &none, 0);
	epoll_create1(0);
	inotify_init1(0);
	syscall(SYS_eventfd2, 0, 0);
	pass_over_socket(null, 0);
	pass_over_socket(null, 1);
	((int (*)(int))dlsym(RTLD_DEFAULT, "epoll_create"))(1);
	NOT_LAST();
}

APART void connection(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int listener = socket(AF_INET, SOCK_STREAM, 0), client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof address;

	assert(bind(listener, (struct sockaddr *)&address, size) == 0 && listen(listener, 1) == 0);
	getsockname(listener, (struct sockaddr *)&address, &size);
	assert(connect(client, (struct sockaddr *)&address, size) == 0);
	accept4(listener, NULL, NULL, 0);
	printf("127.0.0.1:%d <-> ", ntohs(address.sin_port));
	getsockname(client, (struct sockaddr *)&address, &size);
	printf("127.0.0.1:%d", ntohs(address.sin_port));
	close(listener);
}

static void open_streams(void *streams[8])
{
	static char *text, buffer[8];
	static size_t size;

	streams[0] = fopen("/dev/null", "r");
	streams[1] = fdopen(open_null(), "r");
	streams[2] = freopen("/dev/zero", "r", tmpfile());
	streams[3] = fmemopen(buffer, sizeof buffer, "r");
	streams[4] = open_memstream(&text, &size);
	streams[5] = fopencookie(NULL, "w", (cookie_io_functions_t){ 0 });
	streams[6] = opendir("/");
	streams[7] = fdopendir(open("/", O_RDONLY));
}

APART void streams(void)
{
	static void *kept[8];

	open_streams(kept);
	sink = kept;
}

APART void tidy(void)
{
	void *streams[8];

	open_streams(streams);
	for (int i = 0; i < 6; i++)
		fclose(streams[i]);
	closedir(streams[6]);
	closedir(streams[7]);
	pclose(popen("true", "r")); /* NOLINT(cert-env33-c) */
	endmntent(setmntent("/proc/mounts", "r"));
	assert(!freopen("/no/such/file", "r", fopen("/dev/null", "r")));
	syscall(SYS_close, open_null());
	close_range(dup2(0, 300), 400, 0);
	close(0);
	close(0);
	open_null();
	close(-1);
	errno = EDOM;
	close(open_null());
	assert(errno == EDOM);
	dup2(0, 500);
	closefrom(450);
}

APART void library(void)
{
	assert(getpwent());
	utmpname("my-utmp");
	close(creat("my-utmp", 0600));
	setutent();
}

APART void unseen(void)
{
	open_directly("/dev/zero");
	if (!fork())
		_exit(0);
	wait(NULL);
}

APART void first_close(int descriptor)
{
	close(descriptor);
	NOT_LAST();
}

APART void double_close(void)
{
	int descriptor = open_null();

	first_close(descriptor);
	assert(close(descriptor) == -1 && errno == EBADF);
}

APART void stream_closed_twice(void)
{
	FILE *stream = fopen("/dev/null", "r");

	first_close(fileno(stream));
	fclose(stream);
	NOT_LAST();
}

APART void array_closed_twice(void)
{
	int descriptors[6];

	for (int i = 0; i < 6; i++)
		descriptors[i] = open_null();
	for (int i = 0; i < 12; i++)
		first_close(descriptors[i % 6]);
}

APART void invalid_close(void)
{
	close(77);
	NOT_LAST();
}

APART void loops(void)
{
	int listed[64], count = 0, kept;
	DIR *list;

	first_close(open_null());
	kept = dup2(0, 5);
	for (int descriptor = 3; descriptor < 10; descriptor++)
		if (descriptor != kept)
			close(descriptor);
	for (int descriptor = 1023; descriptor > 2; descriptor--)
		close(descriptor);
	list = opendir("/proc/self/fd");
	for (const struct dirent *entry; (entry = readdir(list));)
		listed[count++] = (int)strtol(entry->d_name, NULL, 10);
	closedir(list);
	while (count--)
		if (listed[count] > 2)
			close(listed[count]);
}

/* The parent's descriptor is closed by one child, and inherited by another, which leaks its own. */
APART void children(void)
{
	int descriptor = open_null();

	if (!vfork()) {            /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
		close(descriptor); /* NOLINT(clang-analyzer-unix.Vfork) */
		dup2(0, 40);
		_exit(0);
	}
	wait(NULL);
	for (int i = 0; i < 2; i++) {
		if (!fork()) {
			eventfd(0, 0);
			exit(0);
		}
		wait(NULL);
	}
}

static void open_in_handler(int signal)
{
	(void)signal;
	close(open_null());
}

static void *churn(void *unused)
{
	void *volatile block;

	for (long i = 0; i < amount; i++) {
		close(open_null());
		free(block = malloc(16));
		if (i % 8 == 0)
			fclose(fopen("/dev/null", "r"));
	}
	return unused;
}

APART void threads(void)
{
	struct itimerval often = { { 0, 200 }, { 0, 200 } };
	pthread_t workers[4];

	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = open_in_handler, .sa_flags = SA_RESTART }, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	for (int i = 0; i < 4; i++)
		pthread_create(&workers[i], NULL, churn, NULL);
	for (int i = 0; i < 4; i++)
		pthread_join(workers[i], NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ 0 }, NULL);
}

static void *close_when_cancelled(void *unused)
{
	int descriptor = open_null();

	pthread_cancel(pthread_self());
	close(descriptor);
	return unused;
}

APART void cancelled(void)
{
	pthread_t thread;
	void *result = NULL;

	pthread_create(&thread, NULL, close_when_cancelled, NULL);
	pthread_join(thread, &result);
	assert(result == PTHREAD_CANCELED);
}

APART void exhausted(void)
{
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 20, 1024 });
	while (open_null() >= 0)
		;
}

static long peak_kilobytes(void)
{
	struct rusage usage;

	getrusage(RUSAGE_SELF, &usage);
	return usage.ru_maxrss;
}

/* Prints how far the peak of memory rises after the first thousand rounds. */
/* The first pass fills the heap's quarantine. */
APART void endurance(void)
{
	churn(NULL);
	long before = peak_kilobytes();

	churn(NULL);
	printf("%ld\n", peak_kilobytes() - before);
}

APART void some(void)
{
	for (long i = 0; i < amount; i++)
		open_null();
}

APART void named(void)
{
	creat("<b>&\"\x1b[31m,=.txt", 0600);
	NOT_LAST();
}

APART void annotated(void)
{
	open_null();
	uint64_t checkpoint = leaktrace_checkpoint();

	printf("%ld", leaktrace_check_since(checkpoint));
	leaktrace_scope_enter("request", NULL);
	int descriptor = eventfd(0, 0);

	leaktrace_scope_exit("request");
	printf(" %ld", leaktrace_check_since(checkpoint));
	close(descriptor);
	printf(" %ld", leaktrace_check_since(checkpoint));
	leaktrace_disable();
	open_null();
	leaktrace_enable();
	leaktrace_scope_enter("last", NULL);
	epoll_create1(0);
	leaktrace_scope_exit("last");
}

#define CASE(name)          \
	{                   \
#name, name \
	}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} cases[] = { CASE(every_way),
		      CASE(connection),
		      CASE(streams),
		      CASE(tidy),
		      CASE(library),
		      CASE(unseen),
		      CASE(double_close),
		      CASE(stream_closed_twice),
		      CASE(array_closed_twice),
		      CASE(invalid_close),
		      CASE(loops),
		      CASE(children),
		      CASE(threads),
		      CASE(cancelled),
		      CASE(exhausted),
		      CASE(endurance),
		      CASE(some),
		      CASE(named),
		      CASE(annotated) };

	amount = argc > 2 ? strtol(argv[2], NULL, 10) : 1;
	for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
		if (strcmp(argv[1], cases[i].name) == 0) {
			cases[i].run();
			return 0;
		}
	}
	return 2;
}
