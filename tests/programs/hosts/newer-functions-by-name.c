// what: A program that uses the functions of a newer glibc wherever it finds them gets ones that work.
// expect: definite=1/100
// skip: qemu: it has no execveat
#include "host.h"

#include <dlfcn.h>
#include <fcntl.h>

struct figures {
	size_t arena, others[6], in_use, free, top;
};

int main(void)
{
	void (*close_from)(int) = dlsym(RTLD_DEFAULT, "closefrom");
	pid_t (*bare_fork)(void) = dlsym(RTLD_DEFAULT, "_Fork");
	struct figures (*measure)(void) = dlsym(RTLD_DEFAULT, "mallinfo2");
	int (*execute)(int, const char *, char **, char **, int) = dlsym(RTLD_DEFAULT, "execveat");
	int low = open("/dev/null", O_RDONLY), high = dup2(low, 50);

	assert(!measure || measure().in_use <= measure().arena);
	if (close_from) {
		close_from(high);
		assert(fcntl(low, F_GETFD) == 0 && fcntl(high, F_GETFD) == -1);
	}
	if (bare_fork && execute) {
		pid_t child = bare_fork();

		if (!child)
			_exit(execute(AT_FDCWD, "/bin/true", (char *[]){ "true", NULL }, environ, 0));
		await_success(child);
	}
	lose_block();
	puts("ok");
	return 0;
}
