# Lets the build use a ROS 2 that was installed from wheels. Does nothing for any other ROS.

macro(find_ros_wheels)
  execute_process(
    COMMAND "${Python3_EXECUTABLE}" -c
      "import importlib.metadata as m; print(m.distribution('ros-ament-package').locate_file('../../..').resolve(), end='')"
    OUTPUT_VARIABLE ROS_WHEELS_PREFIX ERROR_QUIET)
  if(ROS_WHEELS_PREFIX)
    list(PREPEND CMAKE_PREFIX_PATH "${ROS_WHEELS_PREFIX}")
    set(ENV{AMENT_PREFIX_PATH} "${ROS_WHEELS_PREFIX}")
  endif()
endmacro()

# Their imported targets name include folders of the machine that built them.
function(mend_ros_wheel_targets)
  if(ROS_WHEELS_PREFIX)
    get_directory_property(targets IMPORTED_TARGETS)
    list(FILTER targets INCLUDE REGEX "__rosidl_generator_py$")
    set_target_properties(${targets} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  endif()
endfunction()

# CMake refuses to export NumPy's include folder when the venv lies inside the checkout.
function(mend_generated_target)
  if(ROS_WHEELS_PREFIX)
    set_target_properties(${PROJECT_NAME}__rosidl_generator_py PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "")
  endif()
endfunction()
