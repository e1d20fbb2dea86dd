cmake_minimum_required(VERSION 3.16)
project(robodyn_interfaces)

set(dependencies geometry_msgs sensor_msgs std_msgs trajectory_msgs)
foreach(package ament_cmake rosidl_default_generators ${dependencies})
  find_package(${package} REQUIRED)
endforeach()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES ${dependencies})

# Parsing the same headers for each type would be most of the build, so each C++ library is one unit.
# For that, a message must come before, in the alphabet, any other message here that holds it.
foreach(library c cpp fastrtps_c fastrtps_cpp introspection_cpp)
  set(target ${PROJECT_NAME}__rosidl_typesupport_${library})
  if(TARGET ${target})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    target_compile_options(${target} PRIVATE -Wno-redundant-decls)
  endif()
endforeach()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
