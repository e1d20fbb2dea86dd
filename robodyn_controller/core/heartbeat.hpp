#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "core/program.hpp"

namespace robodyn_controller {

/// What the node wants of the arm.
enum class Request { kIdle, kCommand, kStop, kFloat, kComply };

/// One message of the node. It owns no memory, so the real-time side may copy it.
struct Heartbeat {
  /// Read "idle", "command", "stop" or "float" and the session, or "law", a compliant law's name,
  /// the session and that law's request. Single spaces part them.
  static std::optional<Heartbeat> parse(std::string_view text);

  /// Whether it asks for this law, with as many numbers as that takes.
  bool asks_for(const CompliantLaw& law) const;

  Request request = Request::kIdle;
  /// Changes each time that the node's commands are enabled, or a compliant mode starts.
  std::uint64_t session = 0;
  /// The CRC-32 of the law's name.
  std::uint32_t law_name = 0;
  std::size_t value_count = 0;
  std::array<double, CompliantLaw::kMostRequest> values{};
};

}  // namespace robodyn_controller
