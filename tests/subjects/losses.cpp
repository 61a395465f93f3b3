// Loses blocks in the ways of C++, while exceptions and backtrace() pass through calls whose returns are watched.
#include <cassert>
#include <execinfo.h>
#include <map>
#include <pthread.h>
#include <stdexcept>
#include <vector>

#define APART __attribute__((noinline))
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

struct Buffer {
	char bytes[40];
};

class Session
{
	[[maybe_unused]] int id = 1;
	Buffer *buffer = new Buffer;

public:
	virtual ~Session() = default;
};

APART static void close_session(Session *session)
{
	delete session;
	USE(0);
}

APART static void fail()
{
	void *frames[64];

	assert(backtrace(frames, 64) < 64);
	throw std::runtime_error("no");
}

APART static void parse()
{
	auto *scratch = new long[7];

	USE(scratch);
	fail();
	delete[] scratch;
}

APART static void survive()
{
	auto *kept = new short[9];

	try {
		parse();
	} catch (const std::runtime_error &) {
		USE(kept);
	}
}

APART static void drop_vector()
{
	std::vector<int *> numbers;

	numbers.push_back(new int(1));
	for (int i = 0; i < 20; i++)
		numbers.push_back(nullptr);
	USE(numbers.data());
}

APART static void *leave_thread(void *)
{
	auto *last = new char[33];

	USE(last);
	pthread_exit(nullptr);
}

int main()
{
	pthread_t thread;

	close_session(new Session);
	survive();
	drop_vector();
	pthread_create(&thread, nullptr, leave_thread, nullptr);
	pthread_join(thread, nullptr);
}
