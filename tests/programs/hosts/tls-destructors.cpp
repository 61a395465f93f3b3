// what: Allocations in thread_local destructors and in the last round of key destructors are tracked.
// expect: definite=1/100
// stack: lose_block < destroy_value
#include <cassert>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <pthread.h>
#include <string>

static pthread_key_t key;
static int rounds, farewells;

struct Farewell {
	std::string text = std::string(200, 'x');
	~Farewell()
	{
		farewells += (text + text).size() == 400;
	}
};

static thread_local Farewell farewell;

__attribute__((noipa)) static void lose_block(void)
{
	void *volatile block = malloc(100);
	block = NULL;
}

__attribute__((noipa)) static void wipe_stack(void)
{
	char dead[16384];
	explicit_bzero(dead, sizeof dead);
}

static void destroy_value(void *value)
{
	free(value);
	if (++rounds < PTHREAD_DESTRUCTOR_ITERATIONS)
		pthread_setspecific(key, malloc(300));
	else
		lose_block();
	wipe_stack();
	asm volatile(""); // keeps this frame
}

static void *work(void *)
{
	assert(farewell.text.size() == 200);
	pthread_setspecific(key, malloc(300));
	return nullptr;
}

int main()
{
	pthread_t thread;
	assert(pthread_key_create(&key, destroy_value) == 0);
	assert(pthread_create(&thread, nullptr, work, nullptr) == 0);
	pthread_join(thread, nullptr);
	assert(rounds == PTHREAD_DESTRUCTOR_ITERATIONS && farewells == 1);
	puts("ok");
	return 0;
}
