// what: A thread that is stopped inside memmove may hold the only pointer in a wide vector register.
// expect: exit=0
#include <cstdio>
#include <thread>
#include <unistd.h>
#include <vector>

auto *queue = new std::vector<int *>;

int main()
{
	for (int i = 0; i < 1000; i++)
		queue->push_back(new int(i));
	std::thread([] {
		for (;;) {
			delete queue->front();
			queue->erase(queue->begin());
			queue->push_back(new int(0));
		}
	}).detach();
	usleep(20000);
	std::puts("ok");
}
