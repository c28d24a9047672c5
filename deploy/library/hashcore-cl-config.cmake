include(CMakeFindDependencyMacro)
find_dependency(hashcore PATHS ${CMAKE_CURRENT_LIST_DIR}/../hashcore NO_DEFAULT_PATH)
find_dependency(OpenCL)
include(${CMAKE_CURRENT_LIST_DIR}/hashcore-cl-targets.cmake)
