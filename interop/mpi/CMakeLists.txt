find_package(CLI11 REQUIRED)

add_executable(fvaccel_mpi main.cpp distribute.cpp part.cpp petsc_ranks.cpp)
set_target_properties(fvaccel_mpi PROPERTIES OUTPUT_NAME fvaccel-mpi)
target_link_libraries(fvaccel_mpi PRIVATE fvaccel_case fvaccel_petsc CLI11::CLI11 OpenMP::OpenMP_CXX)
# It only parses and prints, so optimising it would only slow the build.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
