# Serves both `colcon build` and, through scikit-build-core, `pip install`.
cmake_minimum_required(VERSION 3.22)
project(tactile_manipulation)

if(SKBUILD)
  set(Python3_EXECUTABLE "${Python_EXECUTABLE}")
  set(AMENT_CMAKE_UNINSTALL_TARGET OFF CACHE BOOL "")
  set(BUILD_TESTING OFF CACHE BOOL "")
endif()
find_package(Python3 REQUIRED COMPONENTS Interpreter)
include(cmake/ros_wheels.cmake)
find_ros_wheels()

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(action_msgs REQUIRED)
mend_ros_wheel_targets()

if(SKBUILD) # first, or they would inherit this package's exports
  add_subdirectory(cmake/wheel_interfaces/tf2_msgs)
  add_subdirectory(cmake/wheel_interfaces/control_msgs)
endif()

file(GLOB interfaces CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" msg/*.msg srv/*.srv action/*.action)
rosidl_generate_interfaces(${PROJECT_NAME} ${interfaces} DEPENDENCIES std_msgs geometry_msgs sensor_msgs)
mend_generated_target()

if(NOT SKBUILD) # a wheel takes these from pyproject.toml
  foreach(package tactile_core tactile_drivers tactile_perception manipulation_policies tactile_sim tactile_tools)
    ament_python_install_package(${package})
  endforeach()
  install(PROGRAMS scripts/tactile DESTINATION bin)
endif()
install(PROGRAMS scripts/tactile DESTINATION lib/${PROJECT_NAME})
install(FILES LICENSE NOTICE DESTINATION share/${PROJECT_NAME})
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
