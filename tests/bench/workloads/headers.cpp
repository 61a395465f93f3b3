#include <algorithm>
#include <filesystem>
#include <map>
#include <regex>
#include <string>

int main()
{
	std::map<std::string, std::regex> patterns{ { "word", std::regex("[a-z]+") } };
	return std::regex_match(std::filesystem::current_path().string(), patterns["word"]);
}
