cmake_minimum_required(VERSION 3.16)
project(robodyn_controller CXX)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
foreach(package ament_cmake controller_interface diagnostic_msgs pluginlib rcl_interfaces std_msgs)
  find_package(${package} REQUIRED)
endforeach()

add_subdirectory(core)
add_library(robodyn_controller SHARED plugin/controller.cpp plugin/topics.cpp)
target_compile_options(robodyn_controller PRIVATE -Wall -Wextra)
target_link_libraries(robodyn_controller PRIVATE
  robodyn_core
  controller_interface::controller_interface
  pluginlib::pluginlib
  ${diagnostic_msgs_TARGETS}
  ${rcl_interfaces_TARGETS}
  ${std_msgs_TARGETS})

pluginlib_export_plugin_description_file(controller_interface plugin/plugins.xml)
install(TARGETS robodyn_controller LIBRARY DESTINATION lib)
ament_package()
