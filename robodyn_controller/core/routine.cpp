#include "core/routine.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace robodyn_controller {
namespace {

using Operation = Routine::Operation;

double apply(const Routine::Step& step, const double* slots) {
  const double x = slots[step.first];
  const double y = slots[step.second];
  switch (step.operation) {
    case Operation::kAdd:
      return x + y;
    case Operation::kSubtract:
      return x - y;
    case Operation::kMultiply:
      return x * y;
    case Operation::kDivide:
      return x / y;
    case Operation::kNegate:
      return -x;
    case Operation::kSin:
      return std::sin(x);
    case Operation::kCos:
      return std::cos(x);
    case Operation::kTanh:
      return std::tanh(x);
    case Operation::kSqrt:
      return std::sqrt(x);
    case Operation::kExp:
      return std::exp(x);
    case Operation::kLog:
      return std::log(x);
    case Operation::kReciprocal:
      return std::abs(x) > std::abs(y) ? 1.0 / x : std::numeric_limits<double>::quiet_NaN();
    case Operation::kMinimum:
      return y < x ? y : x;
    case Operation::kSelect:
      return x > 0.0 ? y : slots[step.third];
  }
  return std::numeric_limits<double>::quiet_NaN();
}

}  // namespace

bool Routine::run() {
  double* const first = slots.data();
  double* result = first + (slots.size() - steps.size());
  for (const Step& step : steps) *result++ = apply(step, first);
  // The margin keeps sums of these results finite too.
  return std::all_of(output_slots.begin(), output_slots.end(),
                     [&](std::uint32_t slot) { return std::abs(first[slot]) < 1e100; });
}

}  // namespace robodyn_controller
