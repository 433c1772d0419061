find_package(ZLIB REQUIRED)
fvaccel_add_tests(mesh ZLIB::ZLIB OpenMP::OpenMP_CXX)
target_sources(test_mesh PRIVATE fixtures.cpp)
