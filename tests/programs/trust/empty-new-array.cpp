// what: A global that holds new T[0], for a T with a destructor, points just past its 8-byte block and keeps it alive (LeakSanitizer agrees; Valgrind does not).
// expect: exit=0
#include <cstdio>

struct Item {
	~Item()
	{
		std::puts("gone");
	}
};
Item *volatile items;

int main(int count, char **)
{
	items = new Item[count - 1];
	std::puts("ok");
}
