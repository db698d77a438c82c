cmake_minimum_required(VERSION 3.16)
project(stct_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/FollowerStatus.msg
  msg/InputHealth.msg
  msg/TrackerStatus.msg
  srv/EnableFromPage.srv
  srv/SetTarget.srv
  DEPENDENCIES builtin_interfaces std_msgs
)

# CMake refuses to export a path inside the source, and NumPy's headers may be in ./.venv.
set(python_library ${PROJECT_NAME}__rosidl_generator_py)
if(TARGET ${python_library})
  get_target_property(includes ${python_library} INTERFACE_INCLUDE_DIRECTORIES)
  if(includes)
    set_property(TARGET ${python_library}
      PROPERTY INTERFACE_INCLUDE_DIRECTORIES "$<BUILD_INTERFACE:${includes}>")
  endif()
endif()

# rosidl has already made a Python package of this name, so ament_python_install_package fails.
ament_get_python_install_dir(python_dir)
install(DIRECTORY ${PROJECT_NAME} DESTINATION ${python_dir} PATTERN __pycache__ EXCLUDE)
set(programs scripts/follower_node scripts/operator_node scripts/stct scripts/tracker_node)
install(PROGRAMS ${programs} DESTINATION lib/${PROJECT_NAME})
install(PROGRAMS ${programs} DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME} PATTERN __pycache__ EXCLUDE)

if(BUILD_TESTING)
  find_package(ament_cmake_pytest REQUIRED)
  # Not from the source folder, so that it is the installed package that is tested.
  ament_add_pytest_test(tests test
    APPEND_ENV PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/test
    WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}
    TIMEOUT 3600
  )
endif()

ament_export_dependencies(rosidl_default_runtime)
ament_package()
