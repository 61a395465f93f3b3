// what: The loader ignores the preload in a child that is started after seteuid, so the run is unchecked.
// needs: root
// skip: preload: only `run` knows of a process that the library never started in
// skip: qemu: it runs in a user namespace that has only root
// expect: exit=125
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

static void *volatile sink;

int main(int argc, char **argv)
{
	if (argc > 1) {
		sink = malloc(100);
		sink = NULL;
		return 0;
	}
	if (chmod(".", 0755) || seteuid(65534))
		return 2;
	if (!fork()) {
		execl(argv[0], argv[0], "child", NULL);
		_exit(3);
	}
	wait(NULL);
	puts("ok");
}
