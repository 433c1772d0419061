// A face-based mesh's cells in the form that VTK expects.
#pragma once

#include "fvaccel/mesh.hpp"

namespace fvaccel::detail {

struct VtkCells {
  IndexLists nodes;
  std::vector<std::uint8_t> types;
  /// Polyhedra only. Per cell: the number of faces, then each face's size and nodes.
  std::vector<Index> faces;
  std::vector<std::int64_t> face_ends;
};

/// If one cell must be a polyhedron then all are, since meshio cannot read a mixture.
VtkCells list_vtk_cells(const Mesh& mesh);

}  // namespace fvaccel::detail
