// The ros2_control plugin. It moves numbers between the manager's interfaces and ControlLoop.

#include <algorithm>
#include <array>
#include <chrono>
#include <fstream>
#include <memory>
#include <stdexcept>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "core/control_loop.hpp"
#include "plugin/distributions.hpp"
#include "plugin/topics.hpp"
#include "pluginlib/class_list_macros.hpp"

namespace robodyn_controller {
namespace {

using controller_interface::CallbackReturn;
using controller_interface::InterfaceConfiguration;
using Names = std::vector<std::string>;

constexpr auto kIndividual = controller_interface::interface_configuration_type::INDIVIDUAL;
// Asynchronous hardware can hold an interface for a moment. Longer than this, the value is lost.
constexpr int kMostMissedReads = 3;
// Humble does not tell a controller the manager's rate.
constexpr double kPeriodIfUnknown = 0.01;

constexpr std::array<std::pair<const char*, double Options::*>, 5> kNumbers{{
    {"command_timeout", &Options::command_timeout},
    {"heartbeat_timeout", &Options::heartbeat_timeout},
    {"state_timeout", &Options::state_timeout},
    {"blend_time", &Options::blend_time},
    {"deceleration", &Options::deceleration},
}};

std::string read_file(const std::string& path) {
  std::string text(Program::kMostBytes + 1, '\0');
  std::ifstream file(path, std::ios::binary);
  file.read(text.data(), static_cast<std::streamsize>(text.size()));
  if (file.gcount() == 0) throw std::invalid_argument("cannot read the program '" + path + "'");
  text.resize(static_cast<std::size_t>(file.gcount()));
  return text;
}

}  // namespace

/// Feedforward plus PD behind a trajectory controller, or a forward controller with a watchdog.
class RobodynController : public Chainable {
 public:
  CallbackReturn on_init() override {
    return attempt([this] {
      auto_declare<Names>("joints", {});
      auto_declare<Names>("command_interfaces", {"effort"});
      auto_declare<std::string>("kp_interface", "");
      auto_declare<std::string>("kd_interface", "");
      auto_declare<std::string>("program", "");
      auto_declare<std::string>("controller_manager", "controller_manager");
      auto_declare<double>("program_wait", 8.0);
      auto_declare<std::string>("on_node_loss", "continue");
      for (const auto& [name, member] : kNumbers) auto_declare<double>(name, Options{}.*member);
    });
  }

  CallbackReturn on_configure(const rclcpp_lifecycle::State& /*previous*/) override {
    return attempt([this] {
      topics_.reset();
      const Options options = read_options();
      joints_ = options.joints;
      measured_.assign(joints_.size(), {});
      written_.assign(joints_.size(), {});
      loop_ = std::make_shared<ControlLoop>(options);
      std::int64_t program = Topics::kNoProgram;
      if (const std::string path = parameter("program").as_string(); !path.empty()) {
        program = loop_->offer_program(read_file(path));
      }
      topics_ = Topics::open(*get_node(), loop_, joints_, program);
      topics_->ask_for_fallback(*get_node(), parameter("controller_manager").as_string());
      // A spawner activates at once, and a node that was launched with it is still starting.
      const double deadline = steady_seconds() + parameter("program_wait").as_double();
      while (!topics_->has_program() && steady_seconds() < deadline && rclcpp::ok()) {
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
      }
    });
  }

  CallbackReturn on_cleanup(const rclcpp_lifecycle::State& /*previous*/) override {
    topics_.reset();
    return CallbackReturn::SUCCESS;
  }

  CallbackReturn on_activate(const rclcpp_lifecycle::State& /*previous*/) override {
    // joint_trajectory_controller would hold whatever finite values it finds there.
    clear_references();
    missed_reads_ = kMostMissedReads;
    read_inputs();
    if (const char* refusal = loop_->start(is_in_chained_mode(), measured_, steady_seconds())) {
      RCLCPP_ERROR(get_node()->get_logger(), "cannot activate: %s", refusal);
      return CallbackReturn::FAILURE;
    }
    write_commands();
    return CallbackReturn::SUCCESS;
  }

  CallbackReturn on_deactivate(const rclcpp_lifecycle::State& /*previous*/) override {
    loop_->stop(steady_seconds());
    write_commands();
    return CallbackReturn::SUCCESS;
  }

  InterfaceConfiguration command_interface_configuration() const override {
    Names kinds;
    for (const auto& output : outputs_) kinds.push_back(output.first);
    return {kIndividual, for_each_joint(kinds)};
  }

  InterfaceConfiguration state_interface_configuration() const override {
    return {kIndividual, for_each_joint({"position", "velocity"})};
  }

 protected:
  Names reference_names() const override {
    return for_each_joint({"position", "velocity", "acceleration"});
  }

  controller_interface::return_type update_and_write_commands(
      const rclcpp::Time& /*time*/, const rclcpp::Duration& period) override {
    read_inputs();
    const bool is_in_control = loop_->update(period.seconds(), measured_, written_);
    write_commands();
    // An error makes the manager deactivate this controller and start its `fallback_controllers`.
    return is_in_control ? controller_interface::return_type::OK
                         : controller_interface::return_type::ERROR;
  }

 private:
  template <class Work>
  CallbackReturn attempt(Work work) {
    try {
      work();
    } catch (const std::exception& error) {
      RCLCPP_ERROR(get_node()->get_logger(), "%s", error.what());
      return CallbackReturn::FAILURE;
    }
    return CallbackReturn::SUCCESS;
  }

  rclcpp::Parameter parameter(const std::string& name) { return get_node()->get_parameter(name); }

  Options read_options() {
    Options options;
    options.joints = parameter("joints").as_string_array();
    options.period = get_update_rate() > 0 ? 1.0 / get_update_rate() : kPeriodIfUnknown;
    for (const auto& [name, member] : kNumbers) options.*member = parameter(name).as_double();
    const std::string on_node_loss = parameter("on_node_loss").as_string();
    if (on_node_loss != "continue" && on_node_loss != "hold") {
      throw std::invalid_argument("on_node_loss must be continue or hold");
    }
    options.hold_without_node = on_node_loss == "hold";
    choose_outputs();
    options.drive_closes_loop = outputs_.size() > 1;
    return options;
  }

  void choose_outputs() {
    Names kinds = parameter("command_interfaces").as_string_array();
    std::sort(kinds.begin(), kinds.end());
    if (kinds != Names{"effort"} && kinds != Names{"effort", "position"} &&
        kinds != Names{"effort", "position", "velocity"}) {
      throw std::invalid_argument(
          "command_interfaces must be [effort], [position, effort] or [position, velocity, "
          "effort]");
    }
    outputs_ = {{"effort", &JointCommand::effort},
                {"position", &JointCommand::position},
                {"velocity", &JointCommand::velocity}};
    outputs_.resize(kinds.size());
    for (const auto& [name, member] :
         {std::pair{"kp_interface", &JointCommand::kp}, {"kd_interface", &JointCommand::kd}}) {
      const std::string interface = parameter(name).as_string();
      if (interface.empty()) continue;
      if (kinds.size() == 1) {
        throw std::invalid_argument(std::string(name) + " needs position in command_interfaces");
      }
      outputs_.emplace_back(interface, member);
    }
  }

  /// The manager lends interfaces in the order in which they are named here.
  Names for_each_joint(const Names& kinds) const {
    Names names;
    for (const std::string& joint : joints_) {
      for (const std::string& kind : kinds) names.push_back(joint + "/" + kind);
    }
    return names;
  }

  void read_inputs() {
    bool has_missed = false;
    const auto take = [&](double& value, std::optional<double> fresh) {
      has_missed = has_missed || !fresh;
      value = fresh.value_or(missed_reads_ < kMostMissedReads ? value : kAbsent);
    };
    for (std::size_t i = 0; i < joints_.size(); ++i) {
      take(measured_[i].position, read(state_interfaces_[2 * i]));
      take(measured_[i].velocity, read(state_interfaces_[2 * i + 1]));
      take(written_[i].position, reference(3 * i));
      take(written_[i].velocity, reference(3 * i + 1));
      take(written_[i].acceleration, reference(3 * i + 2));
    }
    missed_reads_ = has_missed ? std::min(missed_reads_ + 1, kMostMissedReads) : 0;
  }

  void write_commands() {
    std::size_t index = 0;
    for (const JointCommand& command : loop_->commands()) {
      for (const auto& output : outputs_)
        write(command_interfaces_[index++], command.*output.second);
    }
  }

  Names joints_;
  /// The name of each of a joint's command interfaces, and what it gets.
  std::vector<std::pair<std::string, double JointCommand::*>> outputs_;
  std::shared_ptr<ControlLoop> loop_;
  std::shared_ptr<Topics> topics_;
  Motion measured_;
  Motion written_;
  int missed_reads_ = 0;
};

}  // namespace robodyn_controller

PLUGINLIB_EXPORT_CLASS(robodyn_controller::RobodynController,
                       controller_interface::ChainableControllerInterface)
