if(NOT FVACCEL_BUILD_COMMAND AND NOT FVACCEL_BUILD_TESTS)
  return()
endif()

find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

# Case files, from reading to the report, for every program that solves them.
add_library(fvaccel_case STATIC arguments.cpp case_file.cpp case_setup.cpp case_run.cpp report.cpp)
target_include_directories(fvaccel_case PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(fvaccel_case
  PUBLIC fvaccel::fvaccel fmt::fmt
  PRIVATE nlohmann_json::nlohmann_json tomlplusplus::tomlplusplus OpenMP::OpenMP_CXX)

add_executable(fvaccel_command main.cpp matrix_commands.cpp mesh_commands.cpp)
set_target_properties(fvaccel_command PROPERTIES OUTPUT_NAME fvaccel)
target_link_libraries(fvaccel_command PRIVATE fvaccel_case CLI11::CLI11 nlohmann_json::nlohmann_json)

# These only parse and print, so optimising them would only slow the build.
set_source_files_properties(main.cpp case_file.cpp report.cpp PROPERTIES COMPILE_OPTIONS -O0)
