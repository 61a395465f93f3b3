// A producer parses log lines into records, and a consumer sums them up and frees them. A bounded queue lies between.
#include <condition_variable>
#include <cstdio>
#include <map>
#include <memory>
#include <mutex>
#include <queue>
#include <string>
#include <thread>
#include <vector>

namespace
{

struct Record {
	std::string path, agent;
	std::vector<unsigned> timings;
};

using Batch = std::vector<std::unique_ptr<Record>>;

class Channel
{
public:
	void push(Batch batch)
	{
		std::unique_lock<std::mutex> guard(lock);
		has_room.wait(guard, [this] { return batches.size() < 64; });
		batches.push(std::move(batch));
		has_work.notify_one();
	}

	Batch pop()
	{
		std::unique_lock<std::mutex> guard(lock);
		has_work.wait(guard, [this] { return !batches.empty(); });
		Batch batch = std::move(batches.front());
		batches.pop();
		has_room.notify_one();
		return batch;
	}

private:
	std::mutex lock;
	std::condition_variable has_room, has_work;
	std::queue<Batch> batches;
};

std::unique_ptr<Record> read_record(unsigned line)
{
	auto record = std::make_unique<Record>();
	unsigned hash = line * 2654435761U >> 8;

	record->path = "/api/v2/customers/" + std::to_string(hash % 3000) + "/orders";
	record->agent.assign(20 + hash % 140, 'a');
	for (unsigned hop = 0; hop <= hash % 5; hop++)
		record->timings.push_back(hash >> hop & 255);
	return record;
}

/* An empty batch ends the stream. */
void produce(Channel &channel)
{
	for (unsigned line = 0; line < 1000000;) {
		Batch batch;
		while (batch.size() < 200)
			batch.push_back(read_record(line++));
		channel.push(std::move(batch));
	}
	channel.push({});
}

void consume(Channel &channel, std::map<std::string, size_t> &totals)
{
	for (Batch batch; !(batch = channel.pop()).empty();) {
		for (const auto &record : batch) {
			size_t &total = totals[record->path];
			total += record->agent.size();
			for (unsigned timing : record->timings)
				total += timing;
		}
	}
}

} // namespace

int main()
{
	Channel channel;
	std::map<std::string, size_t> totals;
	std::thread producer(produce, std::ref(channel)), consumer(consume, std::ref(channel), std::ref(totals));
	size_t sum = 0;

	producer.join();
	consumer.join();
	for (const auto &entry : totals)
		sum += entry.second;
	std::printf("%zu %zu\n", totals.size(), sum);
}
