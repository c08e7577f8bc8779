# One package of message types, for benchmarks/message_types.py, which gives PACKAGE, MESSAGES and DEPENDENCIES.
cmake_minimum_required(VERSION 3.20)
project(${PACKAGE} C CXX)

find_package(ament_cmake REQUIRED)
find_package(rosidl_core_generators REQUIRED)
foreach(dependency action_msgs service_msgs ${DEPENDENCIES})
  find_package(${dependency} REQUIRED)
endforeach()

# The wheels' Python bindings name include folders of the machine that built them.
get_directory_property(imported IMPORTED_TARGETS)
list(FILTER imported INCLUDE REGEX "__rosidl_generator_py$")
set_property(TARGET ${imported} PROPERTY INTERFACE_INCLUDE_DIRECTORIES "")

rosidl_generate_interfaces(${PACKAGE} ${MESSAGES} DEPENDENCIES ${DEPENDENCIES})
ament_package()
