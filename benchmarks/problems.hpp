// The matrices that the benchmarks share: two-point Poisson problems on the unit cube with u = 0
// on the boundary and a source of 1. They are built here, on the host, without the library's help.
#pragma once

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "backend/core/stopwatch.hpp"
#include "fvaccel/matrix.hpp"
#include "fvaccel/mesh.hpp"

namespace fvaccel::bench {

struct Problem {
  std::string name;
  std::vector<Index> offsets{0}, columns;
  std::vector<double> values, rhs;

  Index rows() const { return static_cast<Index>(offsets.size()) - 1; }

  /// Sorts the entries as it adds them.
  void add_row(std::vector<std::pair<Index, double>>& entries, double source) {
    std::sort(entries.begin(), entries.end());
    for (const auto& [column, value] : entries) {
      columns.push_back(column);
      values.push_back(value);
    }
    offsets.push_back(static_cast<Index>(columns.size()));
    rhs.push_back(source);
    entries.clear();
  }

  /// The plain threaded CSR loop.
  void multiply(const double* x, double* y) const {
#pragma omp parallel for schedule(static)
    for (Index row = 0; row < rows(); ++row) {
      double sum = 0;
      for (Index k = offsets[row]; k < offsets[row + 1]; ++k) sum += values[k] * x[columns[k]];
      y[row] = sum;
    }
  }

  double relative_residual(const std::vector<double>& x) const {
    std::vector<double> product(rows());
    multiply(x.data(), product.data());
    double residual = 0, size = 0;
    for (Index row = 0; row < rows(); ++row) {
      residual += (rhs[row] - product[row]) * (rhs[row] - product[row]);
      size += rhs[row] * rhs[row];
    }
    return std::sqrt(residual / size);
  }
};

/// n^3 cells. If `hard`, they crowd towards y = 0 and 1, and a central ball conducts 1000 times
/// more.
inline Problem cube_problem(std::string name, Index n, bool hard) {
  std::vector<double> width[3], centre[3];
  for (int axis = 0; axis < 3; ++axis) {
    const bool graded = hard && axis == 1;
    const auto line = [&](int k) {
      return (1 + std::tanh(3.5 * (2.0 * k / n - 1)) / std::tanh(3.5)) / 2;
    };
    for (int k = 0; k < n; ++k) {
      width[axis].push_back(graded ? line(k + 1) - line(k) : 1.0 / n);
      centre[axis].push_back(graded ? (line(k + 1) + line(k)) / 2 : (k + 0.5) / n);
    }
  }
  using Cell = std::array<Index, 3>;
  const auto resistance = [&](const Cell& cell, int axis) {
    double squared = 0;
    for (int a = 0; hard && a < 3; ++a) squared += std::pow(centre[a][cell[a]] - 0.5, 2);
    return width[axis][cell[axis]] / 2 / (hard && squared < 0.25 * 0.25 ? 1000 : 1);
  };

  Problem problem{std::move(name)};
  const Cell strides{1, n, n * n};
  std::vector<std::pair<Index, double>> entries;
  for (Index row = 0; row < n * n * n; ++row) {
    const Cell cell{row % n, row / n % n, row / n / n};
    double diagonal = 0;
    for (int axis = 0; axis < 3; ++axis) {
      const int a = (axis + 1) % 3, b = (axis + 2) % 3;
      for (const int side : {-1, 1}) {
        Cell other = cell;
        other[axis] += side;
        const bool inside = other[axis] >= 0 && other[axis] < n;
        const double conductance =
            width[a][cell[a]] * width[b][cell[b]] /
            (resistance(cell, axis) + (inside ? resistance(other, axis) : 0));
        diagonal += conductance;
        if (inside) entries.emplace_back(row + side * strides[axis], -conductance);
      }
    }
    entries.emplace_back(row, diagonal);
    problem.add_row(entries, width[0][cell[0]] * width[1][cell[1]] * width[2][cell[2]]);
  }
  return problem;
}

/// The cells of a mesh file, in its locality order.
inline Problem mesh_problem(std::string name, const std::string& file) {
  const Mesh mesh = read_mesh(file);
  const auto order = mesh.locality_order();
  std::vector<Index> row_of(order.size());
  for (Index row = 0; row < mesh.cell_count(); ++row) row_of[order[row]] = row;

  Problem problem{std::move(name)};
  std::vector<std::pair<Index, double>> entries;
  for (const Index cell : order) {
    double diagonal = 0;
    for (const Index face : mesh.cell_faces()[cell]) {
      const bool inside = face < mesh.internal_face_count();
      const Index other = inside ? mesh.owner()[face] + mesh.neighbour()[face] - cell : -1;
      const Vec3& from = mesh.cell_centroids()[cell];
      const Vec3& to = inside ? mesh.cell_centroids()[other] : mesh.face_centroids()[face];
      const Vec3& area = mesh.face_areas()[face];
      double squared = 0, along = 0;
      for (int axis = 0; axis < 3; ++axis) {
        squared += area[axis] * area[axis];
        along += area[axis] * (to[axis] - from[axis]);
      }
      diagonal += squared / std::fabs(along);
      if (inside) entries.emplace_back(row_of[other], -squared / std::fabs(along));
    }
    entries.emplace_back(row_of[cell], diagonal);
    problem.add_row(entries, mesh.cell_volumes()[cell]);
  }
  return problem;
}

/// "hex:N", "hard:N" or "tet:FILE".
inline Problem make_problem(const std::string& name) {
  const std::size_t colon = name.find(':');
  const std::string kind = name.substr(0, colon), argument = name.substr(colon + 1);
  if (kind == "tet") return mesh_problem(kind, argument);
  if (kind != "hex" && kind != "hard") throw UnknownName("problem", kind, {"hex", "hard", "tet"});
  return cube_problem(name, std::stoi(argument), kind == "hard");
}

/// Changes every value a little, so that no two are alike.
inline void make_unsymmetric(Problem& problem) {
  std::minstd_rand random(3);
  for (double& value : problem.values) value *= 1 + 1e-10 * static_cast<double>(random());
}

template <class Work>
double wall_seconds(Work work) {
  const detail::Stopwatch watch;
  work();
  return watch.seconds();
}

}  // namespace fvaccel::bench
