// A GoogleTest binary of some 6,000 tests: plain ones, fixtures, and parameterised and typed ones.
#include <algorithm>
#include <deque>
#include <gtest/gtest.h>
#include <list>
#include <map>
#include <memory>
#include <numeric>
#include <random>
#include <set>
#include <sstream>
#include <stdexcept>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

namespace
{

using Words = std::vector<std::string>;
using Settings = std::map<std::string, std::map<std::string, std::string>>;

Words split(const std::string &text, char separator)
{
	Words words;
	std::istringstream input(text);
	for (std::string word; std::getline(input, word, separator);)
		words.push_back(word);
	return words;
}

std::string join(const Words &words, char separator)
{
	std::string text;
	for (const auto &word : words)
		text += text.empty() ? word : separator + word;
	return text;
}

Settings parse(const std::string &text)
{
	Settings settings;
	std::string section;
	for (const auto &line : split(text, '\n')) {
		if (line.front() == '[')
			section = line.substr(1, line.size() - 2);
		else if (auto equals = line.find('='); equals != std::string::npos)
			settings[section][line.substr(0, equals)] = line.substr(equals + 1);
		else
			throw std::invalid_argument("not a setting: " + line);
	}
	return settings;
}

std::string print(const Settings &settings)
{
	std::ostringstream output;
	for (const auto &[section, values] : settings) {
		output << '[' << section << "]\n";
		for (const auto &[key, value] : values)
			output << key << '=' << value << '\n';
	}
	return output.str();
}

class Inventory
{
public:
	void add(const std::string &name, const Words &tags)
	{
		auto item = std::make_shared<Item>(Item{ name, tags });
		items[name] = item;
		for (const auto &tag : tags)
			by_tag.emplace(tag, item);
	}

	void remove(const std::string &name)
	{
		if (!items.erase(name))
			throw std::out_of_range("no such item: " + name);
	}

	std::set<std::string> tagged(const std::string &tag) const
	{
		std::set<std::string> names;
		for (auto [entry, end] = by_tag.equal_range(tag); entry != end; ++entry)
			if (auto item = entry->second.lock())
				names.insert(item->name);
		return names;
	}

private:
	struct Item {
		std::string name;
		Words tags;
	};
	std::unordered_map<std::string, std::shared_ptr<Item>> items;
	std::multimap<std::string, std::weak_ptr<Item>> by_tag;
};

Words random_words(int seed, int count)
{
	std::minstd_rand random(seed + 1);
	Words words(count);
	for (auto &word : words)
		std::generate_n(std::back_inserter(word), 3 + random() % 28, [&] { return 'a' + random() % 26; });
	return words;
}

TEST(Split, KeepsEmptyFields)
{
	EXPECT_EQ(split("one,,three", ','), (Words{ "one", "", "three" }));
}

TEST(Parse, RefusesALineWithoutAValue)
{
	EXPECT_THROW(parse("[server]\nport"), std::invalid_argument);
}

class Text : public testing::TestWithParam<std::tuple<int, char>>
{
protected:
	Words words = random_words(std::get<0>(GetParam()), 10 + std::get<0>(GetParam()));
	char separator = std::get<1>(GetParam());
};

TEST_P(Text, SplitUndoesJoin)
{
	EXPECT_EQ(split(join(words, separator), separator), words);
}

TEST_P(Text, NoFieldHoldsTheSeparator)
{
	for (const auto &field : split(join(words, separator), separator)) {
		SCOPED_TRACE("field " + field);
		EXPECT_EQ(field.find(separator), std::string::npos);
	}
}

INSTANTIATE_TEST_SUITE_P(Separators, Text, testing::Combine(testing::Range(0, 250), testing::Values(',', ';', ' ')));

class Configuration : public testing::TestWithParam<int>
{
protected:
	void SetUp() override
	{
		for (const auto &section : random_words(GetParam(), 2 + GetParam() % 12))
			for (const auto &key : random_words(GetParam() + section.front(), 12))
				settings[section][key] = join({ "/etc", section, key }, '/');
	}

	Settings settings;
};

TEST_P(Configuration, SurvivesPrintingAndParsing)
{
	EXPECT_EQ(parse(print(settings)), settings);
}

TEST_P(Configuration, TheLastValueWins)
{
	auto parsed = parse(print(settings) + "[log]\nlevel=info\nlevel=debug\n");
	EXPECT_EQ(parsed.at("log").at("level"), "debug");
}

TEST_P(Configuration, ADamagedFileIsRefused)
{
	EXPECT_THROW(parse(print(settings) + "damaged\n"), std::invalid_argument);
}

INSTANTIATE_TEST_SUITE_P(Files, Configuration, testing::Range(0, 700));

class Stock : public testing::TestWithParam<int>
{
protected:
	void SetUp() override
	{
		for (size_t i = 0; i < names.size(); i++)
			inventory->add(names[i], { "everything", "shelf-number-" + std::to_string(i % 7) });
	}

	Words names = random_words(GetParam(), 20 + GetParam() % 150);
	std::unique_ptr<Inventory> inventory = std::make_unique<Inventory>();
};

TEST_P(Stock, FindsItemsByTag)
{
	EXPECT_EQ(inventory->tagged("everything"), std::set<std::string>(names.begin(), names.end()));
}

TEST_P(Stock, ForgetsARemovedItem)
{
	inventory->remove(names.front());
	EXPECT_EQ(inventory->tagged("shelf-number-0").count(names.front()), 0U);
	EXPECT_THROW(inventory->remove(names.front()), std::out_of_range);
}

INSTANTIATE_TEST_SUITE_P(Sizes, Stock, testing::Range(0, 1200),
			 [](const auto &info) { return "Seed" + std::to_string(info.param); });

template <typename Container> class Sequence : public testing::Test
{
protected:
	Words words = random_words(7, 2000);
	Container container{ words.begin(), words.end() };
};

using Sequences = testing::Types<Words, std::deque<std::string>, std::list<std::string>>;
TYPED_TEST_SUITE(Sequence, Sequences);

TYPED_TEST(Sequence, ACopyIsEqual)
{
	TypeParam copy = this->container;
	EXPECT_EQ(copy, this->container);
	copy.pop_back();
	EXPECT_NE(copy, this->container);
}

TYPED_TEST(Sequence, KeepsItsOrderAsItGrows)
{
	TypeParam grown;
	for (const auto &word : this->words)
		grown.push_back(word);
	EXPECT_EQ(join(Words(grown.begin(), grown.end()), ' '), join(this->words, ' '));
}

} // namespace
