// what: The threads and modules that libc starts for timers, asynchronous input, users and character sets lose nothing.
// expect: definite=1/100
// stack: lose_block
#include "host.h"

#include <aio.h>
#include <fcntl.h>
#include <iconv.h>
#include <pwd.h>
#include <semaphore.h>
#include <signal.h>
#include <time.h>

static sem_t fired;

static void on_timer(union sigval unused)
{
	churn(200);
	sem_post(&fired);
}

__attribute__((noipa)) static void use_libc(void)
{
	static timer_t timer;
	static char byte;
	static struct aiocb request = { .aio_buf = &byte, .aio_nbytes = 1 };
	assert(timer_create(CLOCK_MONOTONIC,
			    &(struct sigevent){ .sigev_notify = SIGEV_THREAD, .sigev_notify_function = on_timer },
			    &timer) == 0);
	assert(timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 1 }, NULL) == 0);
	sem_wait(&fired);
	request.aio_fildes = open("/dev/zero", O_RDONLY);
	assert(aio_read(&request) == 0 && aio_suspend((const struct aiocb *[]){ &request }, 1, NULL) == 0);
	assert(getpwuid(0) && iconv_close(iconv_open("UTF-16", "UTF-8")) == 0);
}

int main(void)
{
	sem_init(&fired, 0, 0);
	use_libc();
	lose_block();
	puts("ok");
	return 0;
}
