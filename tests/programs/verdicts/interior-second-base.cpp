// what: A pointer to an object's second polymorphic base counts as a start pointer.
// expect: possible=0/0 reachable>=200000
#include <cstdio>

struct Reader {
	virtual int read()
	{
		return 1;
	}
	virtual int peek()
	{
		return 2;
	}
	char input[100000];
};

struct Writer {
	virtual int write()
	{
		return 3;
	}
	virtual int flush()
	{
		return 4;
	}
	char output[100000];
};

struct Stream : Reader, Writer {
};

static Writer *volatile writer;

__attribute__((noipa)) static void keep()
{
	writer = new Stream;
}

int main()
{
	keep();
	puts("ok");
	return 0;
}
