// Sparse matrices on a device, and their products.
#pragma once

#include <iterator>

#include "fvaccel/buffer.hpp"

namespace fvaccel {

class IndexArray;

namespace detail {
template <class T>
struct MatrixState;

/// The array itself if it is one of Index, else a copy in `narrowed`. Throws IndexOverflow or
/// InvalidMatrix, naming the array, for what is no Index.
std::span<const Index> as_indices(const IndexArray& array, const std::string& name,
                                  std::vector<Index>& narrowed);
}  // namespace detail

/// A view of a host array of any 32- or 64-bit integer type.
class IndexArray {
 public:
  template <class Array, class I = std::remove_cvref_t<decltype(*std::data(std::declval<Array>()))>>
    requires(std::integral<I> && sizeof(I) >= 4)
  IndexArray(const Array& array)
      : data_(std::data(array)),
        size_(std::size(array)),
        wide_(sizeof(I) == 8),
        signed_(std::is_signed_v<I>) {}

  std::size_t size() const { return size_; }

 private:
  friend std::span<const Index> detail::as_indices(const IndexArray&, const std::string&,
                                                   std::vector<Index>&);
  const void* data_;
  std::size_t size_;
  bool wide_, signed_;
};

/// How a matrix is stored for products. `csr` is cuSPARSE on CUDA, and a plain loop elsewhere.
enum class Layout { automatic, banded, sliced, csr };

struct MatrixOptions {
  int index_base = 0;  ///< 0 or 1
  /// Anything but `automatic` throws InvalidArgument if the matrix cannot be stored that way.
  Layout layout = Layout::automatic;
};

enum class Op { plain, transposed };

/// The shape of a dense operand. `leading` is the distance between its columns (column-major) or
/// its rows (row-major); 0 means that there are no gaps.
struct DenseLayout {
  Order order = Order::column_major;
  std::size_t leading = 0;
};

// Matrices on the host. Indices count from 0, and fvaccel gives them sorted.

/// CSR.
template <class T>
struct HostMatrix {
  std::size_t rows = 0, cols = 0;
  std::vector<Index> offsets{0}, columns;
  std::vector<T> values;
};

template <class T>
struct CscArrays {
  std::vector<Index> offsets, rows;
  std::vector<T> values;
};

template <class T>
struct CooArrays {
  std::vector<Index> rows, columns;
  std::vector<T> values;
};

/// cuSPARSE's Blocked-ELL: each row of blocks has `blocks_per_row` square blocks. `block_columns`
/// lists their block columns, or -1 for padding. `values` is a row-major array that is
/// `blocks_per_row * block_size` wide. Blocks may reach past the last row and column.
template <class T>
struct BlockedEllArrays {
  Index block_size = 1, blocks_per_row = 0;
  std::vector<Index> block_columns;
  std::vector<T> values;
};

/// A validated sparse matrix of double, float, Half or BFloat16. In every input format, entries
/// may come in any order and duplicates are summed. Products may be called from several threads.
template <class T>
class DeviceCsrMatrix {
  static_assert(Real<T> || std::same_as<T, Half> || std::same_as<T, BFloat16>);

 public:
  using Scalar = Accumulator<T>;

  DeviceCsrMatrix(const Backend& backend, std::size_t rows, std::size_t cols, IndexArray offsets,
                  IndexArray columns, std::span<const T> values, MatrixOptions options = {});
  DeviceCsrMatrix(const Backend& backend, const HostMatrix<T>& host, MatrixOptions options = {})
      : DeviceCsrMatrix(backend, host.rows, host.cols, host.offsets, host.columns, host.values,
                        options) {}
  /// Takes over arrays that are on the device. Wrapped arrays must outlive the matrix unchanged.
  DeviceCsrMatrix(std::size_t rows, std::size_t cols, DeviceBuffer<Index> offsets,
                  DeviceBuffer<Index> columns, DeviceBuffer<T> values, MatrixOptions options = {});
  /// 64-bit indices are narrowed into arrays of the matrix's own.
  DeviceCsrMatrix(std::size_t rows, std::size_t cols, const DeviceBuffer<std::int64_t>& offsets,
                  const DeviceBuffer<std::int64_t>& columns, DeviceBuffer<T> values,
                  MatrixOptions options = {});

  static DeviceCsrMatrix from_csc(const Backend& backend, std::size_t rows, std::size_t cols,
                                  IndexArray offsets, IndexArray row_indices,
                                  std::span<const T> values, MatrixOptions options = {});
  static DeviceCsrMatrix from_coo(const Backend& backend, std::size_t rows, std::size_t cols,
                                  IndexArray row_indices, IndexArray column_indices,
                                  std::span<const T> values, MatrixOptions options = {});
  /// See BlockedEllArrays. With index base 1, padding is 0 or -1.
  static DeviceCsrMatrix from_blocked_ell(const Backend& backend, std::size_t rows,
                                          std::size_t cols, std::size_t block_size,
                                          IndexArray block_columns, std::span<const T> values,
                                          MatrixOptions options = {});

  DeviceCsrMatrix(DeviceCsrMatrix&&) noexcept = default;
  DeviceCsrMatrix& operator=(DeviceCsrMatrix&&) noexcept = default;

  HostMatrix<T> to_csr() const;
  CscArrays<T> to_csc() const;
  CooArrays<T> to_coo() const;
  BlockedEllArrays<T> to_blocked_ell(std::size_t block_size) const;

  const Backend& backend() const;
  std::size_t rows() const;
  std::size_t cols() const;
  /// After summing duplicates.
  std::size_t entries() const;
  Layout layout() const;

  /// Replaces the values, in the order and number first given, without a new analysis.
  void update_values(std::span<const T> values, int stream = 0);
  Completion update_values(const DeviceBuffer<T>& values, int stream = 0);

  /// y = alpha op(A) x + beta y. With beta = 0, y is not read. The first transposed product stores
  /// the transpose. After the first call of its kind on a stream, a product allocates nothing.
  Completion spmv_on(int stream_index, Scalar alpha, const DeviceBuffer<T>& x, Scalar beta,
                     DeviceBuffer<T>& y, Op op = Op::plain) const;
  /// Catches alpha in the place of the stream.
  Completion spmv_on(std::floating_point auto, auto&&...) const = delete;
  /// y = A x on stream 0.
  Completion spmv(const DeviceBuffer<T>& x, DeviceBuffer<T>& y) const {
    return spmv_on(0, 1, x, 0, y);
  }
  /// As spmv_on, for dense matrices x and y of `count` columns. Gaps in y are left as they are.
  Completion spmm_on(int stream_index, std::size_t count, Scalar alpha, const DeviceBuffer<T>& x,
                     DenseLayout x_layout, Scalar beta, DeviceBuffer<T>& y, DenseLayout y_layout,
                     Op op = Op::plain) const;

 private:
  friend struct detail::MatrixState<T>;
  explicit DeviceCsrMatrix(std::shared_ptr<detail::MatrixState<T>> state)
      : state_(std::move(state)) {}
  std::shared_ptr<detail::MatrixState<T>> state_;
};

}  // namespace fvaccel
