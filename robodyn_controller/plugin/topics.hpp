#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "core/control_loop.hpp"
#include "diagnostic_msgs/msg/diagnostic_array.hpp"
#include "rclcpp_lifecycle/lifecycle_node.hpp"

namespace robodyn_controller {

/// The clock that ControlLoop is given.
double steady_seconds();

/// The controller's topics. They are served by the manager's executor, outside the control cycle.
class Topics : public std::enable_shared_from_this<Topics> {
 public:
  /// Subscribe, and start reporting. `program` is the checksum of the one in `loop`, if any.
  static std::shared_ptr<Topics> open(rclcpp_lifecycle::LifecycleNode& node,
                                      std::shared_ptr<ControlLoop> loop,
                                      std::vector<std::string> joints, std::int64_t program);

  bool has_program() const { return program_ != kNoProgram; }
  /// Learn from the manager's parameters whether this controller has `fallback_controllers`.
  void ask_for_fallback(rclcpp_lifecycle::LifecycleNode& node, const std::string& manager);

  static constexpr std::int64_t kNoProgram = -1;

 private:
  void take_program(const std::string& text);
  void count_if_dropped(bool is_taken, const char* what);
  void report();

  std::shared_ptr<ControlLoop> loop_;
  std::vector<std::string> joints_;
  std::string name_;
  rclcpp::Logger logger_ = rclcpp::get_logger("robodyn_controller");
  rclcpp::Clock::SharedPtr clock_;
  std::vector<rclcpp::SubscriptionBase::SharedPtr> subscriptions_;
  rclcpp::Publisher<diagnostic_msgs::msg::DiagnosticStatus>::SharedPtr status_;
  rclcpp::Publisher<diagnostic_msgs::msg::DiagnosticArray>::SharedPtr diagnostics_;
  rclcpp::TimerBase::SharedPtr timer_;
  rclcpp::TimerBase::SharedPtr asking_;
  std::string fallback_ = "unknown";

  std::atomic<std::int64_t> program_{kNoProgram};
  // The callbacks share one mutually exclusive group, so these need no lock.
  std::string refusal_;
  std::string last_message_;
  std::uint64_t dropped_ = 0;
  std::uint64_t reports_ = 0;
};

}  // namespace robodyn_controller
