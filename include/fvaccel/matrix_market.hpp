// Matrix Market files. Failures are FileErrors, whose rows and columns count from 1 as files do.
#pragma once

#include <filesystem>
#include <span>
#include <vector>

#include "fvaccel/matrix.hpp"

namespace fvaccel {

/// Reads any real, integer or pattern matrix, plain or gzipped. Symmetry is expanded, rows are
/// sorted and duplicates summed; zeros stay. A value that is not finite is refused.
HostMatrix<double> read_matrix_market(const std::filesystem::path& file);
/// Reads a matrix of one column, or of one row.
std::vector<double> read_matrix_market_vector(const std::filesystem::path& file);

/// Values read back exactly. The file appears whole or not at all.
void write_matrix_market(const std::filesystem::path& file, const HostMatrix<double>& matrix);
void write_matrix_market_vector(const std::filesystem::path& file, std::span<const double> vector);

}  // namespace fvaccel
