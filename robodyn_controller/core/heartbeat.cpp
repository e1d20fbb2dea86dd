#include "core/heartbeat.hpp"

#include <algorithm>
#include <charconv>
#include <vector>

namespace robodyn_controller {
namespace {

// In the order of `Request`.
constexpr std::array<std::string_view, 5> kWords{"idle", "command", "stop", "float", "law"};
constexpr std::size_t kMostBytes = 2048;

std::vector<std::string_view> split(std::string_view text) {
  std::vector<std::string_view> words;
  for (std::size_t start = 0; start <= text.size(); start += words.back().size() + 1) {
    words.push_back(text.substr(start, text.find(' ', start) - start));
  }
  return words;
}

template <class Number>
bool read(std::string_view word, Number& value) {
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return error == std::errc{} && end == word.data() + word.size();
}

}  // namespace

std::optional<Heartbeat> Heartbeat::parse(std::string_view text) {
  if (text.size() > kMostBytes) return std::nullopt;
  const std::vector<std::string_view> words = split(text);
  const auto* const known = std::find(kWords.begin(), kWords.end(), words[0]);
  if (known == kWords.end()) return std::nullopt;
  Heartbeat heartbeat;
  heartbeat.request = static_cast<Request>(known - kWords.begin());
  const bool has_law = heartbeat.request == Request::kComply;
  const std::size_t first_value = has_law ? 3 : 2;
  const std::size_t most_words = first_value + (has_law ? heartbeat.values.size() : 0);
  if (words.size() < first_value || words.size() > most_words) return std::nullopt;
  if (!read(words[first_value - 1], heartbeat.session)) return std::nullopt;
  if (has_law) heartbeat.law_name = crc32(words[1]);
  for (std::size_t i = first_value; i < words.size(); ++i) {
    double& value = heartbeat.values.at(heartbeat.value_count++);
    if (!read(words[i], value) || !is_usable(value)) return std::nullopt;
  }
  return heartbeat;
}

bool Heartbeat::asks_for(const CompliantLaw& law) const {
  return request == Request::kComply && !law.name.empty() && law_name == crc32(law.name) &&
         value_count == law.request_size;
}

}  // namespace robodyn_controller
