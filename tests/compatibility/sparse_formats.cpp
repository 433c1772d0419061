// One matrix from four formats and in two precisions: plain, transposed and multi-column products.
#include <cstdio>
#include <vector>

#include "fvaccel/matrix.hpp"

using fvaccel::DeviceBuffer;
using Matrix = fvaccel::DeviceCsrMatrix<double>;
using Indices = std::vector<int>;
using Values = std::vector<double>;

bool report(const char* what, bool right) {
  std::printf("%-28s %s\n", what, right ? "right" : "WRONG");
  return right;
}

int main(int argc, char** argv) try {
  const auto backend = fvaccel::make_backend(argc > 1 ? argv[1] : "auto");

  // 1 2 0 0
  // 0 3 0 0
  // 0 0 4 5
  const Matrix csr(backend, 3, 4, Indices{0, 2, 3, 5}, Indices{0, 1, 1, 2, 3},
                   Values{1, 2, 3, 4, 5});
  const DeviceBuffer<double> x(backend, Values{1, 10, 100, 1000});
  DeviceBuffer<double> y(backend, 3);
  csr.spmv(x, y);

  const auto multiplies_right = [&](const Matrix& matrix) {
    matrix.spmv(x, y);
    return y.to_host() == Values{21, 30, 5400};
  };
  bool right = report("CSR", multiplies_right(csr));

  // From Fortran: counted from 1, unsorted, and with the 3 in two parts.
  const auto coo =
      Matrix::from_coo(backend, 3, 4, Indices{3, 2, 1, 1, 3, 2}, Indices{4, 2, 1, 2, 3, 2},
                       Values{5, 1, 1, 2, 4, 2}, {.index_base = 1});
  right &= report("COO", multiplies_right(coo));

  const auto csc = coo.to_csc();
  right &= report(
      "CSC", multiplies_right(Matrix::from_csc(backend, 3, 4, csc.offsets, csc.rows, csc.values)));

  const auto ell = csr.to_blocked_ell(2);
  right &=
      report("Blocked-ELL", multiplies_right(Matrix::from_blocked_ell(
                                backend, 3, 4, ell.block_size, ell.block_columns, ell.values)));

  // Two columns at once, stored row by row: out = A' in.
  const DeviceBuffer<double> in(backend, Values{1, 0, 1, 0, 1, 1});
  DeviceBuffer<double> out(backend, 4 * 2);
  const fvaccel::DenseLayout by_rows{fvaccel::Order::row_major};
  csr.spmm_on(0, 2, 1.0, in, by_rows, 0.0, out, by_rows, fvaccel::Op::transposed);
  right &= report("transposed, two columns", out.to_host() == Values{1, 0, 5, 0, 4, 4, 5, 5});

  // Halves are summed in float: 2048 + 1 + 1 would stay 2048 in half.
  using fvaccel::Half;
  const std::vector<std::size_t> offsets{0, 3}, columns{0, 1, 2};
  const fvaccel::DeviceCsrMatrix<Half> row(backend, 1, 3, offsets, columns,
                                           std::vector{Half(2048), Half(1), Half(1)});
  DeviceBuffer<Half> sum(backend, 1);
  row.spmv({backend, std::vector(3, Half(1))}, sum);
  right &= report("Half, with size_t indices", sum.to_host()[0] == 2050);
  return right ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
