#pragma once

#include "fvaccel/vtk.hpp"

namespace fvaccel::detail {

/// Writes the index of a partitioned result. `pieces` are VTU files, absolute or relative to the
/// working directory. Only the names and component counts of `fields` are used.
void write_pvtu(const std::filesystem::path& file, const std::vector<std::filesystem::path>& pieces,
                const std::vector<CellField>& fields);

}  // namespace fvaccel::detail
