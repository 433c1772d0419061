# A user's project, which enables only C++. It takes fvaccel from GIT_URL if that is set.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(fvaccel GIT_REPOSITORY ${GIT_URL} GIT_TAG ${GIT_TAG})
  FetchContent_MakeAvailable(fvaccel)
else()
  find_package(fvaccel 0.1 REQUIRED)
endif()

add_executable(consumer poisson.cpp)
target_link_libraries(consumer PRIVATE fvaccel::fvaccel)
add_subdirectory(custom_backend)
if(TARGET fvaccel::petsc)
  add_executable(petsc_consumer petsc_consumer.cpp)
  target_link_libraries(petsc_consumer PRIVATE fvaccel::petsc)
endif()
