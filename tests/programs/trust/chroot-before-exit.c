// what: A program that has entered an empty directory with chroot is still judged under run, as it is when preloaded.
// needs: root
// skip: preload: the command that writes the JSON report is out of reach; test_sandboxes.py reads the plain one
// expect: definite=1/40
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static void *volatile sink;

int main(void)
{
	if (mkdir("jail", 0700) || chroot("jail") || chdir("/"))
		return 2;
	sink = malloc(40);
	sink = NULL;
	puts("ok");
}
