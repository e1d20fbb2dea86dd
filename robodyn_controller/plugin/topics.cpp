#include "plugin/topics.hpp"

#include <chrono>
#include <utility>

#include "rcl_interfaces/srv/get_parameters.hpp"
#include "std_msgs/msg/float64_multi_array.hpp"
#include "std_msgs/msg/string.hpp"

namespace robodyn_controller {
namespace {

using diagnostic_msgs::msg::DiagnosticArray;
using diagnostic_msgs::msg::DiagnosticStatus;
using std_msgs::msg::Float64MultiArray;
using std_msgs::msg::String;

constexpr int kReportsPerSecond = 20;
constexpr std::chrono::milliseconds kAskingPeriod{200};

}  // namespace

double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::shared_ptr<Topics> Topics::open(rclcpp_lifecycle::LifecycleNode& node,
                                     std::shared_ptr<ControlLoop> loop,
                                     std::vector<std::string> joints, std::int64_t program) {
  auto topics = std::make_shared<Topics>();
  topics->loop_ = std::move(loop);
  topics->joints_ = std::move(joints);
  topics->program_ = program;
  topics->name_ = node.get_node_base_interface()->get_fully_qualified_name();
  topics->logger_ = node.get_logger();
  topics->clock_ = node.get_clock();
  // Not lifecycle publishers: a refused program must be reported while inactive too.
  topics->status_ = rclcpp::create_publisher<DiagnosticStatus>(node, "~/status", rclcpp::QoS(1));
  topics->diagnostics_ =
      rclcpp::create_publisher<DiagnosticArray>(node, "/diagnostics", rclcpp::QoS(10));

  // The controller can be cleaned up while a callback runs in another thread.
  const std::weak_ptr<Topics> weak = topics;
  const rclcpp::QoS latest = rclcpp::QoS(1).best_effort();
  topics->subscriptions_ = {
      node.create_subscription<String>("~/program", rclcpp::QoS(1).transient_local(),
                                       [weak](const String& message) {
                                         if (auto self = weak.lock()) {
                                           self->take_program(message.data);
                                         }
                                       }),
      node.create_subscription<String>(
          "~/heartbeat", latest,
          [weak](const String& message) {
            if (auto self = weak.lock()) {
              self->count_if_dropped(self->loop_->offer_heartbeat(message.data), "a heartbeat");
            }
          }),
      node.create_subscription<Float64MultiArray>(
          "~/commands", latest, [weak](const Float64MultiArray& message) {
            if (auto self = weak.lock()) {
              self->count_if_dropped(self->loop_->offer_command(message.data),
                                     "a command without one finite value for each joint");
            }
          })};
  const auto period = std::chrono::milliseconds(1000 / kReportsPerSecond);
  topics->timer_ = node.create_wall_timer(period, [weak] {
    if (auto self = weak.lock()) self->report();
  });
  return topics;
}

void Topics::ask_for_fallback(rclcpp_lifecycle::LifecycleNode& node, const std::string& manager) {
  using rcl_interfaces::srv::GetParameters;
  const auto client = node.create_client<GetParameters>(manager + "/get_parameters");
  const auto request = std::make_shared<GetParameters::Request>();
  request->names = {std::string(node.get_name()) + ".fallback_controllers"};
  const auto take = [weak = weak_from_this()](rclcpp::Client<GetParameters>::SharedFuture reply) {
    const auto self = weak.lock();
    if (!self) return;
    const auto response = reply.get();
    const bool exists =
        !response->values.empty() && !response->values[0].string_array_value.empty();
    self->loop_->offer_fallback(exists);
    self->fallback_ = exists ? "true" : "false";
  };
  // A request can be lost while the two ends discover each other, so it is repeated.
  asking_ = node.create_wall_timer(kAskingPeriod, [weak = weak_from_this(), client, request, take] {
    const auto self = weak.lock();
    if (!self || self->fallback_ != "unknown" || !client->service_is_ready()) return;
    client->prune_pending_requests();
    client->async_send_request(request, take);
  });
}

void Topics::take_program(const std::string& text) {
  try {
    program_ = loop_->offer_program(text, steady_seconds());
    refusal_.clear();
  } catch (const ProgramError& error) {
    refusal_ = error.what();
  }
}

void Topics::count_if_dropped(bool is_taken, const char* what) {
  if (is_taken) return;
  ++dropped_;
  RCLCPP_WARN_THROTTLE(logger_, *clock_, 5000, "dropped %s", what);
}

void Topics::report() {
  const Status status = loop_->status();
  DiagnosticStatus message;
  message.name = name_.substr(1);
  message.hardware_id = name_;
  message.level = static_cast<std::uint8_t>(level_of(status));
  message.message = describe(status, joints_);
  if (!refusal_.empty()) {
    message.level = DiagnosticStatus::ERROR;
    message.message += "; the latest program is refused: " + refusal_;
  }
  const auto add = [&](const char* key, const std::string& value) {
    message.values.emplace_back();
    message.values.back().key = key;
    message.values.back().value = value;
  };
  add("mode", name_of(status.mode));
  add("chained", status.is_chained ? "true" : "false");
  add("node", name_of(status.node));
  add("program", has_program() ? std::to_string(program_) : "");
  add("refusal", refusal_);
  add("fallback", fallback_);
  add("stops", std::to_string(status.stops));
  add("stopped session", std::to_string(status.stopped_session));
  add("saturated cycles", std::to_string(status.saturated_cycles));
  add("dropped messages", std::to_string(dropped_));
  status_->publish(message);

  const bool is_news = message.message != last_message_;
  last_message_ = message.message;
  if (is_news && message.level == DiagnosticStatus::OK) {
    RCLCPP_INFO(logger_, "%s", last_message_.c_str());
  } else if (is_news) {
    RCLCPP_WARN(logger_, "%s", last_message_.c_str());
  }
  if (is_news || ++reports_ % kReportsPerSecond == 0) {
    DiagnosticArray array;
    array.header.stamp = clock_->now();
    array.status.push_back(message);
    diagnostics_->publish(array);
  }
}

}  // namespace robodyn_controller
