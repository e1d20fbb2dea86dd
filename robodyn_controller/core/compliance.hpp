#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/heartbeat.hpp"
#include "core/motion.hpp"
#include "core/program.hpp"

namespace robodyn_controller {

/// Runs a program's compliant law. It owns the law's memory, which so outlasts a new payload.
class Compliance {
 public:
  explicit Compliance(std::size_t count) : positions_(count), memory_(CompliantLaw::kMostMemory) {}

  /// Start afresh from this state, for one session of the node.
  void begin(const Motion& measured, std::uint64_t session);
  std::uint64_t session() const { return session_; }

  /// Run the law, which `heartbeat` must ask for, and keep its memory if all results are finite.
  /// Returns whether they are. `step` is the cycle's length, and `period` the usual one.
  bool evaluate(Program& program, const Heartbeat& heartbeat, const Motion& measured, double step,
                double period, std::vector<LawOutput>& outputs);

 private:
  /// Those of continuous joints do not wrap.
  std::vector<double> positions_;
  std::vector<double> memory_;
  std::uint64_t session_ = 0;
};

}  // namespace robodyn_controller
