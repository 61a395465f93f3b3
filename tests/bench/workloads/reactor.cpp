// A chat server on an event loop with a simulated clock: callbacks, timers, shared sessions and queues of messages.
#include <cstdint>
#include <cstdio>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <random>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace
{

class Loop
{
public:
	using Task = std::function<void()>;

	void post(Task task)
	{
		ready.push_back(std::move(task));
	}

	void after(uint64_t delay, Task task)
	{
		timers.emplace(now + delay, std::move(task));
	}

	void run()
	{
		while (!timers.empty()) {
			auto timer = timers.extract(timers.begin());
			now = timer.key();
			for (post(std::move(timer.mapped())); !ready.empty(); ready.pop_front())
				ready.front()();
		}
	}

private:
	uint64_t now = 0;
	std::deque<Task> ready;
	std::multimap<uint64_t, Task> timers;
};

struct Message {
	std::map<std::string, std::string> headers;
	std::string body;
};

using Delivery = std::shared_ptr<const Message>;

class Broker
{
public:
	/* A subscriber that returns false is dropped. */
	using Subscriber = std::function<bool(const Delivery &)>;

	void subscribe(const std::string &room, Subscriber subscriber)
	{
		rooms[room].push_back(std::move(subscriber));
	}

	void publish(const Delivery &message)
	{
		auto &subscribers = rooms[message->headers.at("room")];
		std::vector<Subscriber> remaining;
		for (auto &subscriber : subscribers)
			if (subscriber(message))
				remaining.push_back(std::move(subscriber));
		subscribers = std::move(remaining);
	}

private:
	std::unordered_map<std::string, std::vector<Subscriber>> rooms;
};

struct Server {
	Loop loop;
	Broker broker;
	std::minstd_rand random;
	uint64_t bytes_sent = 0;
};

class Session : public std::enable_shared_from_this<Session>
{
public:
	Session(Server &server, int id)
	    : server(server), user("user-" + std::to_string(id) + "@example.org"),
	      room("rooms/general/" + std::to_string(server.random() % 400)), remaining(1 + server.random() % 24)
	{
	}

	void start()
	{
		server.broker.subscribe(room, [weak = weak_from_this()](const Delivery &message) {
			auto self = weak.lock();
			if (self)
				self->send(message);
			return self != nullptr;
		});
		read();
	}

private:
	void read()
	{
		server.loop.after(1 + server.random() % 400, [self = shared_from_this()] {
			self->received(std::string(10 + self->server.random() % 300, 'm'));
		});
	}

	void received(std::string text)
	{
		auto message =
			std::make_shared<Message>(Message{ { { "from", user }, { "room", room } }, std::move(text) });
		server.loop.post([&broker = server.broker, message] { broker.publish(message); });
		if (--remaining)
			read();
	}

	void send(const Delivery &message)
	{
		outbox.push_back(message);
		if (outbox.size() == 1)
			server.loop.after(20, [self = shared_from_this()] { self->flush(); });
	}

	void flush()
	{
		std::string packet;
		for (; !outbox.empty(); outbox.pop_front()) {
			for (const auto &[name, value] : outbox.front()->headers)
				packet.append(name).append(": ").append(value).append("\r\n");
			packet += outbox.front()->body;
		}
		server.loop.post([self = shared_from_this(), packet] { self->server.bytes_sent += packet.size(); });
	}

	Server &server;
	std::string user, room;
	unsigned remaining;
	std::deque<Delivery> outbox;
};

void accept_clients(Server &server, int remaining)
{
	std::make_shared<Session>(server, remaining)->start();
	if (remaining)
		server.loop.after(server.random() % 4, [&server, remaining] { accept_clients(server, remaining - 1); });
}

} // namespace

int main()
{
	Server server;

	accept_clients(server, 12000);
	server.loop.run();
	std::printf("%llu\n", static_cast<unsigned long long>(server.bytes_sent));
}
