# The core's test programs, which need no ROS. test/controller/ builds and runs them.
cmake_minimum_required(VERSION 3.16)
project(robodyn_controller_test CXX)

add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
find_package(Threads REQUIRED)
add_subdirectory(../core core)
link_libraries(robodyn_core Threads::Threads)

add_library(bridge SHARED bridge.cpp)
add_executable(benchmark benchmark.cpp)
add_executable(fuzz fuzz.cpp)
add_executable(torture torture.cpp)
