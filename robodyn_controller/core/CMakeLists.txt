# Everything that the controller decides. It includes no ROS header.
add_library(robodyn_core STATIC compliance.cpp control_loop.cpp heartbeat.cpp program.cpp
            readings.cpp routine.cpp status.cpp targets.cpp)
target_compile_features(robodyn_core PUBLIC cxx_std_17)
target_compile_options(robodyn_core PRIVATE -Wall -Wextra -Wpedantic -Wconversion -Wshadow)
target_include_directories(robodyn_core PUBLIC ..)
set_target_properties(robodyn_core PROPERTIES POSITION_INDEPENDENT_CODE ON)
