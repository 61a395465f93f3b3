// what: A program with its own copy of libstdc++, at a fixed address.
// build: -static-libstdc++ -static-libgcc -no-pie -O0
// needs: system-libraries
// expect: definite=1/400
// stack: lose < main
#include <stdio.h>

static void lose()
{
	int *volatile numbers = new int[100];
	numbers = nullptr;
	(void)numbers;
}
int main()
{
	try {
		throw 1;
	} catch (int) {
		lose();
	}
	puts("ok");
}
