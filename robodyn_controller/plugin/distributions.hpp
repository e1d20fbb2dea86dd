// Everything in which ros2_control differs from Humble (2.x) through Jazzy (4.x) and Kilted (5.x)
// to Lyrical and Rolling (6.x).
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controller_interface/chainable_controller_interface.hpp"
#include "controller_interface/version.h"

#define ROBODYN_SINCE(major, minor)                                                  \
  (CONTROLLER_INTERFACE_VERSION_MAJOR * 1000 + CONTROLLER_INTERFACE_VERSION_MINOR >= \
   (major)*1000 + (minor))

namespace robodyn_controller {

/// Empty if another thread holds the interface.
template <class Interface>
std::optional<double> read(const Interface& interface) {
#if ROBODYN_SINCE(4, 27)
  return interface.get_optional();
#else
  return interface.get_value();
#endif
}

/// If another thread holds the interface, its last value stays until the next cycle.
template <class Interface>
void write(Interface& interface, double value) {
  static_cast<void>(interface.set_value(value));
}

/// A chainable controller whose reference interfaces are read and written by number.
class Chainable : public controller_interface::ChainableControllerInterface {
 protected:
  /// Each as "<joint>/<interface>".
  virtual std::vector<std::string> reference_names() const = 0;

  bool on_set_chained_mode(bool /*is_chained*/) override { return true; }

  // Upstream skips this call in chained mode, so all the work is in update_and_write_commands.
#if ROBODYN_SINCE(3, 0)
  controller_interface::return_type update_reference_from_subscribers(
      const rclcpp::Time& /*time*/, const rclcpp::Duration& /*period*/) override {
#else
  controller_interface::return_type update_reference_from_subscribers() override {
#endif
    return controller_interface::return_type::OK;
  }

  // Interfaces that own their values came in 4.44, 5.13 and 6.5. The older kind is to be removed.
#if ROBODYN_SINCE(6, 5) || (ROBODYN_SINCE(5, 13) && !ROBODYN_SINCE(6, 0)) || \
    (ROBODYN_SINCE(4, 44) && !ROBODYN_SINCE(5, 0))
  std::vector<hardware_interface::CommandInterface::SharedPtr> on_export_reference_interfaces_list()
      override {
    references_.clear();
    for (const std::string& name : reference_names()) {
      hardware_interface::InterfaceInfo info;
      info.name = name;
      references_.push_back(std::make_shared<hardware_interface::CommandInterface>(
          hardware_interface::InterfaceDescription(get_node()->get_name(), info)));
    }
    return references_;
  }

  std::optional<double> reference(std::size_t index) const {
    return read(*references_[index]);
  }

  void clear_references() {
    for (const auto& interface : references_) write(*interface, kAbsent);
  }

  std::vector<hardware_interface::CommandInterface::SharedPtr> references_;
#else
  std::vector<hardware_interface::CommandInterface> on_export_reference_interfaces() override {
    const std::vector<std::string> names = reference_names();
    reference_interfaces_.assign(names.size(), kAbsent);
    std::vector<hardware_interface::CommandInterface> interfaces;
    for (std::size_t i = 0; i < names.size(); ++i) {
      interfaces.emplace_back(get_node()->get_name(), names[i], &reference_interfaces_[i]);
    }
    return interfaces;
  }

  std::optional<double> reference(std::size_t index) const {
    return reference_interfaces_[index];
  }

  void clear_references() {
    for (double& value : reference_interfaces_) value = kAbsent;
  }
#endif

  static constexpr double kAbsent = std::numeric_limits<double>::quiet_NaN();
};

}  // namespace robodyn_controller
