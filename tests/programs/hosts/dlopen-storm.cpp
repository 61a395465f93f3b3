// what: One thread loads and unloads a library while others allocate, throw and walk the loaded objects.
// lib:
// expect: definite=1/100
// stack: lose_block
#include <atomic>
#include <cassert>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <stdexcept>
#include <string>
#include <thread>

__attribute__((noipa)) static void churn(size_t size)
{
	void *volatile block = malloc(size);
	assert(block);
	free(block);
}

#ifdef LIB

static struct Life {
	Life()
	{
		churn(300);
	}
	~Life()
	{
		churn(400);
	}
} life;

extern "C" int plugin_run()
{
	churn(500);
	return 1;
}

#else

static std::atomic<bool> stop;

__attribute__((noipa)) static void lose_block(void)
{
	void *volatile block = malloc(100);
	block = NULL;
}

static void allocate()
{
	for (int size = 200; size < 400; size++)
		churn(size);
}

static void throw_and_catch()
{
	try {
		throw std::runtime_error(std::string(200, 'x'));
	} catch (const std::exception &error) {
		assert(strlen(error.what()) == 200);
	}
}

static void walk_objects()
{
	dl_iterate_phdr([](dl_phdr_info *, size_t, void *) { return churn(600), 0; }, nullptr);
}

static void repeat(void (*step)())
{
	while (!stop) {
		step();
		std::this_thread::sleep_for(std::chrono::microseconds(20));
	}
}

int main()
{
	std::thread threads[] = { std::thread(repeat, allocate), std::thread(repeat, throw_and_catch),
				  std::thread(repeat, walk_objects) };
	for (int i = 0; i < 200; i++) {
		void *plugin = dlopen("./libcase.so", RTLD_NOW);
		assert(plugin && reinterpret_cast<int (*)()>(dlsym(plugin, "plugin_run"))() == 1);
		assert(dlclose(plugin) == 0);
	}
	stop = true;
	for (auto &thread : threads)
		thread.join();
	lose_block();
	puts("ok");
	return 0;
}

#endif
