target_sources(fvaccel PRIVATE
  core/backend.cpp core/buffer.cpp core/completion.cpp core/error.cpp core/formats.cpp
  core/files.cpp core/large_arrays.cpp core/layout.cpp core/matrix.cpp core/matrix_market.cpp
  core/matrix_state.cpp core/pool.cpp core/queue.cpp core/registry.cpp core/reorder.cpp
  core/router.cpp core/runtime.cpp cpu/cpu_backend.cpp cpu/host_kernels.cpp cpu/host_loop.cpp)

set(kernels cpu/core_kernels.cpp cpu/solver_kernels.cpp cpu/assembly_kernels.cpp)
target_sources(fvaccel PRIVATE ${kernels})
# Without the last two, a comparison or a square root keeps its loop from being vectorised.
set_source_files_properties(${kernels} TARGET_DIRECTORY fvaccel PROPERTIES
  COMPILE_OPTIONS "$<$<CONFIG:Release>:-O3>;-fno-trapping-math;-fno-math-errno")

find_package(Kokkos REQUIRED)
if(Kokkos_VERSION VERSION_LESS 4 AND TARGET trilinos_kokkoscore)
  # Debian's Kokkos::kokkos names the wrong include folder.
  target_include_directories(fvaccel SYSTEM PRIVATE ${Kokkos_INCLUDE_DIRS})
  target_link_libraries(fvaccel PRIVATE trilinos_kokkoscore)
else()
  target_link_libraries(fvaccel PRIVATE Kokkos::kokkos)
endif()
find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
target_link_libraries(fvaccel PRIVATE Threads::Threads ZLIB::ZLIB ${CMAKE_DL_LIBS})

# A plugin goes in the folder `fvaccel` beside the library, where the library looks for it.
function(fvaccel_add_plugin name)
  add_library(fvaccel_${name} MODULE ${ARGN})
  target_include_directories(fvaccel_${name} PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(fvaccel_${name} PRIVATE fvaccel fmt::fmt)
  set_target_properties(fvaccel_${name} PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY $<TARGET_FILE_DIR:fvaccel>/fvaccel)
endfunction()

fvaccel_add_plugin(checked checked/checked_backend.cpp checked/checked_memory.cpp)

option(FVACCEL_CUDA "Build the CUDA plugin if the toolkit is found" ON)
if(FVACCEL_CUDA)
  find_package(CUDAToolkit 12.8 QUIET)
endif()
if(FVACCEL_CUDA AND CUDAToolkit_FOUND)
  if(NOT CMAKE_CUDA_COMPILER)
    set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  endif()
  if(NOT CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Hopper; for other GPUs from Turing on, the driver compiles the PTX.
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual 90-real)
  endif()
  enable_language(CUDA)
  if(CMAKE_VERSION VERSION_LESS 3.25.2)  # which does not know that nvcc has C++20
    set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  endif()
  fvaccel_add_plugin(cuda cuda/cuda_backend.cpp cuda/cusparse_plan.cpp cuda/streams.cpp
    cuda/assembly_kernels.cu cuda/core_kernels.cu cuda/solver_kernels.cu cuda/scan_and_sort.cu)
  string(REPLACE ";" ", " architectures "${CMAKE_CUDA_ARCHITECTURES}")
  target_compile_definitions(fvaccel_cuda PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:FVACCEL_CUDA_ARCHITECTURES=\"${architectures}\">")
  target_link_libraries(fvaccel_cuda PRIVATE CUDA::cudart_static CUDA::cusparse)
  set_target_properties(fvaccel_cuda PROPERTIES CUDA_STANDARD 20 CUDA_EXTENSIONS OFF)
else()
  message(STATUS "fvaccel: no CUDA plugin (it needs FVACCEL_CUDA and the CUDA toolkit, 12.8 or later)")
endif()
