// Two threads fill maps of strings; each map is freed by the other thread.
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

using Table = std::map<std::string, std::vector<std::string>>;

static std::mutex lock;
static std::unique_ptr<Table> handed_over;

static void work(int seed, size_t *total)
{
	for (int round = 0; round < 60; round++) {
		auto table = std::make_unique<Table>();
		for (int i = 0; i < 20000; i++)
			(*table)["a-fairly-long-key-" + std::to_string(i * seed % 4001)].emplace_back(24 + i % 40, 'x');
		*total += table->size();
		std::lock_guard<std::mutex> guard(lock);
		handed_over.swap(table);
	}
}

int main()
{
	size_t totals[2] = { 0, 0 };
	std::thread first(work, 7919, &totals[0]), second(work, 104729, &totals[1]);
	first.join();
	second.join();
	std::printf("%zu\n", totals[0] + totals[1]);
}
