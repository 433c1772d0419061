// Output for ParaView. Each file appears whole or not at all; failures throw FileError.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "fvaccel/mesh.hpp"

namespace fvaccel {

/// Host values in the mesh's cell order, with the components of each cell side by side.
struct CellField {
  std::string name;
  std::vector<double> values;
  int components = 1;
};

void write_vtu(const std::filesystem::path& file, const Mesh& mesh,
               const std::vector<CellField>& fields = {});

namespace detail {
struct VtkCells;
}

/// NAME.pvd, with NAME_000000.vtu, NAME_000001.vtu, ... beside it. The index is valid after every
/// step, so a run that stops early can still be viewed.
class TimeSeries {
 public:
  TimeSeries(std::filesystem::path pvd_file, const Mesh& mesh);

  /// Times must increase.
  void write(double time, const std::vector<CellField>& fields);

 private:
  std::filesystem::path file_;
  Mesh mesh_;
  std::shared_ptr<const detail::VtkCells> cells_;
  std::vector<double> times_;
};

}  // namespace fvaccel
