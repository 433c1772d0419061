target_sources(fvaccel PRIVATE
  box.cpp cell_tree.cpp elements.cpp geometry.cpp mesh.cpp ordering.cpp periodic.cpp quality.cpp
  io/foam_file.cpp io/gmsh.cpp io/gmsh_file.cpp io/polymesh.cpp io/read_mesh.cpp io/vtk.cpp
  io/vtk_cells.cpp)

find_package(OpenSSL REQUIRED COMPONENTS Crypto)  # for base64
target_link_libraries(fvaccel PRIVATE OpenSSL::Crypto)

add_subdirectory(assembly)
