// DeviceCsrMatrix: from and to CSR, CSC, COO and Blocked-ELL.
#include <fmt/core.h>

#include <algorithm>

#include "backend/core/matrix_state.hpp"
#include "fvaccel/kernels/reorder.hpp"

namespace fvaccel {

using detail::CsrArrays;
using detail::MatrixState;
using detail::Queue;
using detail::to_index;

namespace {

template <class I>
Index narrow_one(I value, const std::string& name, std::size_t k) {
  if (std::cmp_greater(value, max_index)) {
    throw IndexOverflow(fmt::format("{}[{}]", name, k), value, max_index);
  }
  if (std::cmp_less(value, -max_index))
    throw InvalidMatrix(fmt::format("{}[{}] is {}", name, k, value));
  return static_cast<Index>(value);
}

DeviceBuffer<Index> narrow_on_device(const DeviceBuffer<std::int64_t>& wide, const char* name) {
  Queue queue(wide.backend());
  auto narrowed = queue.allocate<Index>(wide.size());
  const double bad =
      -queue.reduce(wide.size(), kernels::Narrow{queue.read(wide), queue.write(narrowed)})[0];
  if (bad < max_index) {
    const auto k = static_cast<std::size_t>(bad);
    narrow_one(queue.fetch(wide, k), name, k);
  }
  return narrowed;
}

template <class I>
std::vector<Index> narrow(const void* data, std::size_t size, const std::string& name) {
  std::vector<Index> narrowed(size);
  for (std::size_t k = 0; k < size; ++k) {
    I value;  // copied, because the caller's type may be another one of this size
    std::memcpy(&value, static_cast<const char*>(data) + k * sizeof(I), sizeof(I));
    narrowed[k] = narrow_one(value, name, k);
  }
  return narrowed;
}

struct Shape {
  Index rows, cols;
};

/// Leaves room to round the rows up to whole slices.
Shape checked_shape(std::size_t rows, std::size_t cols, const MatrixOptions& options) {
  detail::RecordingScope::forbid("making a matrix");
  constexpr std::size_t limit = max_index - 2 * kernels::slice_rows;
  if (rows > limit) throw IndexOverflow("the number of rows", rows, limit);
  if (cols > limit) throw IndexOverflow("the number of columns", cols, limit);
  if (options.index_base != 0 && options.index_base != 1) {
    throw InvalidArgument(fmt::format("index_base is {}, expected 0 or 1", options.index_base));
  }
  return {static_cast<Index>(rows), static_cast<Index>(cols)};
}

template <class T>
DeviceBuffer<T> upload_values(const Backend& backend, std::span<const T> values) {
  to_index(values.size(), "the number of entries");
  return {backend, values};
}

DeviceBuffer<Index> upload(const Backend& backend, const IndexArray& array, const char* name) {
  std::vector<Index> narrowed;
  return {backend, detail::as_indices(array, name, narrowed)};
}

DeviceBuffer<Index> from_base(Queue& queue, DeviceBuffer<Index> given, int base) {
  if (base == 0) return given;
  auto rebased = queue.allocate<Index>(given.size());
  queue.launch(given.size(), kernels::Rebase{queue.read(given), queue.write(rebased)});
  return rebased;
}

/// The matrix of CSR arrays, or with Op::transposed, of CSC arrays.
template <class T>
auto from_compressed(Shape shape, DeviceBuffer<Index> offsets, DeviceBuffer<Index> indices,
                     DeviceBuffer<T> values, const MatrixOptions& options, Op op) {
  Queue queue(values.backend());
  const detail::ProfileRange range(queue.backend(), "fvaccel: matrix analysis");
  const bool transposed = op == Op::transposed;
  if (transposed) std::swap(shape.rows, shape.cols);
  queue.require(offsets, shape.rows + std::size_t{1}, "offsets");
  queue.require(indices, to_index(values.size(), "the number of entries"),
                transposed ? "row indices" : "columns");
  CsrArrays csr{shape.rows, shape.cols, from_base(queue, std::move(offsets), options.index_base),
                from_base(queue, std::move(indices), options.index_base)};
  const detail::RowSurvey survey = survey_rows(queue, csr, options.index_base, transposed);
  if (survey.sorted && !transposed) {
    return std::make_shared<MatrixState<T>>(queue, std::move(csr), survey, options.layout,
                                            std::move(values));
  }
  return MatrixState<T>::from_sorted(queue, sort_entries(queue, csr, op), options.layout, values);
}

template <class T>
auto from_entries(const Backend& backend, Shape shape, const std::vector<Index>& row_of,
                  const std::vector<Index>& column_of, std::span<const T> values, Layout layout) {
  Queue queue(backend);
  const detail::ProfileRange range(backend, "fvaccel: matrix analysis");
  auto sorted =
      sort_entries(queue, shape.rows, shape.cols, {backend, row_of}, {backend, column_of});
  return MatrixState<T>::from_sorted(queue, std::move(sorted), layout, {backend, values});
}

std::vector<Index> coo_indices(const IndexArray& given, const char* name, std::size_t entries,
                               Index size, int base) {
  if (given.size() != entries) throw LengthMismatch(name, entries, given.size());
  std::vector<Index> narrowed, from_zero(entries);
  const std::span<const Index> indices = detail::as_indices(given, name, narrowed);
  for (std::size_t k = 0; k < entries; ++k) {
    if (indices[k] < base || indices[k] - base >= size) {
      throw InvalidMatrix(fmt::format("{}[{}] is {}, outside {} to {} (index base {})", name, k,
                                      indices[k], base, size - 1 + base, base));
    }
    from_zero[k] = indices[k] - base;
  }
  return from_zero;
}

std::size_t count_blocks(std::size_t size, std::size_t block_size) {
  if (block_size == 0) throw InvalidArgument("the block size is 0");
  return (size + to_index(block_size, "the block size") - 1) / block_size;
}

/// The row and column of each value of a Blocked-ELL matrix. Padding gets the row past the last.
std::pair<std::vector<Index>, std::vector<Index>> blocked_ell_entries(
    Shape shape, std::size_t block_size, const IndexArray& given, std::size_t values, int base) {
  const std::size_t block_rows = count_blocks(shape.rows, block_size);
  const std::size_t per_row = block_rows == 0 ? 0 : given.size() / block_rows;
  if (given.size() != per_row * block_rows) {
    throw InvalidMatrix(fmt::format("{} block columns do not divide among {} rows of blocks",
                                    given.size(), block_rows));
  }
  const char* entries = "the number of entries";
  const std::size_t expected = to_index(given.size() * block_size, entries) * block_size;
  if (values != static_cast<std::size_t>(to_index(expected, entries))) {
    throw LengthMismatch("values", expected, values);
  }
  std::vector<Index> narrowed;
  const std::span<const Index> blocks = detail::as_indices(given, "block columns", narrowed);
  const auto block_cols = static_cast<Index>(count_blocks(shape.cols, block_size));
  std::vector<Index> row_of(values, shape.rows), column_of(values, 0);
  for (std::size_t k = 0; k < values; ++k) {
    const std::size_t row = k / (per_row * block_size), place = k % (per_row * block_size);
    const std::size_t slot = row / block_size * per_row + place / block_size;
    if (blocks[slot] == -1 || blocks[slot] == base - 1) continue;
    if (blocks[slot] < base || blocks[slot] - base >= block_cols) {
      throw InvalidMatrix(fmt::format("block columns[{}] is {}, outside {} to {}", slot,
                                      blocks[slot], base, block_cols - 1 + base),
                          static_cast<std::int64_t>(row));
    }
    const std::size_t column = (blocks[slot] - base) * block_size + place % block_size;
    if (std::cmp_less(row, shape.rows) && std::cmp_less(column, shape.cols)) {
      row_of[k] = static_cast<Index>(row);
      column_of[k] = static_cast<Index>(column);
    }
  }
  return {std::move(row_of), std::move(column_of)};
}

/// The shape of the Blocked-ELL form of a pattern, and where in its values each entry goes.
struct BlockedPattern {
  std::size_t per_row = 0;
  std::vector<Index> block_columns;
  std::vector<std::size_t> positions;
};

BlockedPattern blocked_pattern(const std::vector<Index>& offsets, const std::vector<Index>& columns,
                               std::size_t block_size) {
  const std::size_t rows = offsets.size() - 1;
  std::vector<std::vector<Index>> blocks(count_blocks(rows, block_size));
  BlockedPattern result;
  for (std::size_t b = 0; b < blocks.size(); ++b) {
    const Index end = offsets[std::min(rows, (b + 1) * block_size)];
    for (Index k = offsets[b * block_size]; k < end; ++k) {
      blocks[b].push_back(static_cast<Index>(columns[k] / block_size));
    }
    std::sort(blocks[b].begin(), blocks[b].end());
    blocks[b].erase(std::unique(blocks[b].begin(), blocks[b].end()), blocks[b].end());
    result.per_row = std::max(result.per_row, blocks[b].size());
  }
  const char* size = "the size of the Blocked-ELL form";
  to_index(to_index(blocks.size() * result.per_row * block_size, size) * block_size, size);
  for (std::size_t row = 0; row < rows; ++row) {
    const std::vector<Index>& own = blocks[row / block_size];
    for (Index k = offsets[row]; k < offsets[row + 1]; ++k) {
      const auto slot = std::lower_bound(own.begin(), own.end(), columns[k] / Index(block_size));
      result.positions.push_back((row * result.per_row + (slot - own.begin())) * block_size +
                                 columns[k] % block_size);
    }
  }
  for (std::vector<Index>& own : blocks) {
    own.resize(result.per_row, -1);
    result.block_columns.insert(result.block_columns.end(), own.begin(), own.end());
  }
  return result;
}

}  // namespace

std::span<const Index> detail::as_indices(const IndexArray& array, const std::string& name,
                                          std::vector<Index>& narrowed) {
  const auto [data, size, wide, is_signed] =
      std::tuple(array.data_, array.size_, array.wide_, array.signed_);
  to_index(size, ("the length of " + name).c_str());
  if (is_signed && !wide) return {static_cast<const Index*>(data), size};
  const auto convert =
      !wide ? narrow<std::uint32_t> : (is_signed ? narrow<std::int64_t> : narrow<std::uint64_t>);
  return narrowed = convert(data, size, name);
}

template <class T>
DeviceCsrMatrix<T>::DeviceCsrMatrix(const Backend& backend, std::size_t rows, std::size_t cols,
                                    IndexArray offsets, IndexArray columns,
                                    std::span<const T> values, MatrixOptions options)
    : DeviceCsrMatrix(rows, cols, upload(backend, offsets, "offsets"),
                      upload(backend, columns, "columns"), upload_values(backend, values),
                      options) {}

template <class T>
DeviceCsrMatrix<T>::DeviceCsrMatrix(std::size_t rows, std::size_t cols, DeviceBuffer<Index> offsets,
                                    DeviceBuffer<Index> columns, DeviceBuffer<T> values,
                                    MatrixOptions options)
    : state_(from_compressed(checked_shape(rows, cols, options), std::move(offsets),
                             std::move(columns), std::move(values), options, Op::plain)) {}

template <class T>
DeviceCsrMatrix<T>::DeviceCsrMatrix(std::size_t rows, std::size_t cols,
                                    const DeviceBuffer<std::int64_t>& offsets,
                                    const DeviceBuffer<std::int64_t>& columns,
                                    DeviceBuffer<T> values, MatrixOptions options)
    : DeviceCsrMatrix(rows, cols, narrow_on_device(offsets, "offsets"),
                      narrow_on_device(columns, "columns"), std::move(values), options) {}

template <class T>
DeviceCsrMatrix<T> DeviceCsrMatrix<T>::from_csc(const Backend& backend, std::size_t rows,
                                                std::size_t cols, IndexArray offsets,
                                                IndexArray row_indices, std::span<const T> values,
                                                MatrixOptions options) {
  return DeviceCsrMatrix(from_compressed(checked_shape(rows, cols, options),
                                         upload(backend, offsets, "offsets"),
                                         upload(backend, row_indices, "row indices"),
                                         upload_values(backend, values), options, Op::transposed));
}

template <class T>
DeviceCsrMatrix<T> DeviceCsrMatrix<T>::from_coo(const Backend& backend, std::size_t rows,
                                                std::size_t cols, IndexArray row_indices,
                                                IndexArray column_indices,
                                                std::span<const T> values, MatrixOptions options) {
  const Shape shape = checked_shape(rows, cols, options);
  const int base = options.index_base;
  const auto row_of = coo_indices(row_indices, "row indices", values.size(), shape.rows, base);
  const auto column_of =
      coo_indices(column_indices, "column indices", values.size(), shape.cols, base);
  return DeviceCsrMatrix(from_entries(backend, shape, row_of, column_of, values, options.layout));
}

template <class T>
DeviceCsrMatrix<T> DeviceCsrMatrix<T>::from_blocked_ell(const Backend& backend, std::size_t rows,
                                                        std::size_t cols, std::size_t block_size,
                                                        IndexArray block_columns,
                                                        std::span<const T> values,
                                                        MatrixOptions options) {
  const Shape shape = checked_shape(rows, cols, options);
  const auto [row_of, column_of] =
      blocked_ell_entries(shape, block_size, block_columns, values.size(), options.index_base);
  return DeviceCsrMatrix(from_entries(backend, shape, row_of, column_of, values, options.layout));
}

template <class T>
HostMatrix<T> DeviceCsrMatrix<T>::to_csr() const {
  const CsrArrays& csr = MatrixState<T>::of(*this)->csr();
  return {rows(), cols(), csr.offsets.to_host(), csr.columns.to_host(), state_->values.to_host()};
}

template <class T>
CscArrays<T> DeviceCsrMatrix<T>::to_csc() const {
  Queue queue(backend());
  const auto transpose = MatrixState<T>::from_sorted(
      queue, sort_entries(queue, state_->csr(), Op::transposed), Layout::csr, state_->values);
  return {transpose->csr().offsets.to_host(), transpose->csr().columns.to_host(),
          transpose->values.to_host()};
}

template <class T>
CooArrays<T> DeviceCsrMatrix<T>::to_coo() const {
  HostMatrix<T> csr = to_csr();
  std::vector<Index> row_of;
  for (std::size_t row = 0; row < rows(); ++row) {
    row_of.resize(csr.offsets[row + 1], static_cast<Index>(row));
  }
  return {std::move(row_of), std::move(csr.columns), std::move(csr.values)};
}

template <class T>
BlockedEllArrays<T> DeviceCsrMatrix<T>::to_blocked_ell(std::size_t block_size) const {
  const HostMatrix<T> csr = to_csr();
  BlockedPattern pattern = blocked_pattern(csr.offsets, csr.columns, block_size);
  std::vector<T> values(pattern.block_columns.size() * block_size * block_size, T(0.0F));
  for (std::size_t k = 0; k < csr.values.size(); ++k) values[pattern.positions[k]] = csr.values[k];
  return {static_cast<Index>(block_size), static_cast<Index>(pattern.per_row),
          std::move(pattern.block_columns), std::move(values)};
}

// matrix.cpp instantiates the class, and so the members that are defined there.
#define FVACCEL_FORMATS(T)                                                                      \
  template DeviceCsrMatrix<T>::DeviceCsrMatrix(const Backend&, std::size_t, std::size_t,        \
                                               IndexArray, IndexArray, std::span<const T>,      \
                                               MatrixOptions);                                  \
  template DeviceCsrMatrix<T>::DeviceCsrMatrix(std::size_t, std::size_t, DeviceBuffer<Index>,   \
                                               DeviceBuffer<Index>, DeviceBuffer<T>,            \
                                               MatrixOptions);                                  \
  template DeviceCsrMatrix<T>::DeviceCsrMatrix(                                                 \
      std::size_t, std::size_t, const DeviceBuffer<std::int64_t>&,                              \
      const DeviceBuffer<std::int64_t>&, DeviceBuffer<T>, MatrixOptions);                       \
  template DeviceCsrMatrix<T> DeviceCsrMatrix<T>::from_csc(const Backend&, std::size_t,         \
                                                           std::size_t, IndexArray, IndexArray, \
                                                           std::span<const T>, MatrixOptions);  \
  template DeviceCsrMatrix<T> DeviceCsrMatrix<T>::from_coo(const Backend&, std::size_t,         \
                                                           std::size_t, IndexArray, IndexArray, \
                                                           std::span<const T>, MatrixOptions);  \
  template DeviceCsrMatrix<T> DeviceCsrMatrix<T>::from_blocked_ell(                             \
      const Backend&, std::size_t, std::size_t, std::size_t, IndexArray, std::span<const T>,    \
      MatrixOptions);                                                                           \
  template HostMatrix<T> DeviceCsrMatrix<T>::to_csr() const;                                    \
  template CscArrays<T> DeviceCsrMatrix<T>::to_csc() const;                                     \
  template CooArrays<T> DeviceCsrMatrix<T>::to_coo() const;                                     \
  template BlockedEllArrays<T> DeviceCsrMatrix<T>::to_blocked_ell(std::size_t) const;
FVACCEL_FORMATS(double)
FVACCEL_FORMATS(float)
FVACCEL_FORMATS(Half)
FVACCEL_FORMATS(BFloat16)

}  // namespace fvaccel
