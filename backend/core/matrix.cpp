// DeviceCsrMatrix: its facts, new values, and products.
#include "fvaccel/matrix.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "backend/core/matrix_state.hpp"
#include "fvaccel/kernels/product.hpp"

namespace fvaccel {

using detail::MatrixState;
using detail::Queue;
using kernels::LayoutKind;

namespace {

/// Checks a dense operand, and returns its leading dimension.
std::size_t check_dense(const Queue& queue, const detail::RawBuffer& buffer, const char* name,
                        std::size_t rows, std::size_t count, DenseLayout layout) {
  const bool by_rows = layout.order == Order::row_major;
  const std::size_t inner = by_rows ? count : rows, outer = by_rows ? rows : count;
  const std::size_t leading = layout.leading == 0 ? inner : layout.leading;
  if (leading < inner) {
    throw InvalidArgument(fmt::format("the leading dimension of {} is {}, less than its {} {}",
                                      name, leading, inner, by_rows ? "columns" : "rows"));
  }
  detail::to_index(leading, "a leading dimension");
  // The gap after the last row or column is optional.
  const std::size_t least = inner == 0 || outer == 0 ? 0 : (outer - 1) * leading + inner;
  queue.require(buffer, std::clamp(buffer.size(), least, outer * leading), name);
  return leading;
}

/// The columns of a dense operand from `first` on.
template <class T>
kernels::DenseView<T> dense_view(T* data, Order order, std::size_t leading, std::size_t first) {
  if (order == Order::row_major) return {data + first, leading, 1};
  return {data + first * leading, 1, leading};
}

/// Calls `launch(first, count)` for runs of columns short enough that a launch's size is an Index.
template <class Launch>
void for_each_column_run(std::size_t rows, std::size_t count, std::size_t tile, Launch launch) {
  const std::size_t run = std::max<std::size_t>((1U << 30) / rows, 1) * tile;
  for (std::size_t first = 0; first < count; first += run) {
    launch(first, static_cast<Index>(std::min(run, count - first)));
  }
}

/// `call` has the shapes, checked; its pointers are filled in here.
template <class T>
void multiply(Queue& queue, const std::shared_ptr<MatrixState<T>>& owner, Op op, ProductCall call,
              const DeviceBuffer<T>& x, DeviceBuffer<T>& y) {
  Queue::require_distinct(y, "y", x, "x");
  const MatrixState<T>& matrix = op == Op::plain ? *owner : owner->transpose(queue);
  Queue::require_distinct(y, "y", owner->values, "the matrix's values");
  const Index rows = matrix.csr().rows;
  if (rows == 0 || call.count == 0) return;
  const auto alpha = static_cast<Accumulator<T>>(call.alpha);
  const auto beta = static_cast<Accumulator<T>>(call.beta);
  const auto y_view = [&](std::size_t first) {
    return dense_view(queue.write(y), call.y_order, call.y_leading, first);
  };

  if (matrix.csr().entries() == 0 || alpha == 0) {
    for_each_column_run(rows, call.count, 1, [&](std::size_t first, Index count) {
      queue.launch(rows * count, kernels::ScaleDense<T>{beta, y_view(first), rows});
    });
  } else if (SparsePlan* plan = matrix.vendor_plan.get()) {
    matrix.view(queue);  // orders the call after changes to the arrays that the plan reads
    call.x = queue.read(x);
    call.y = queue.write(y);
    const int stream = queue.stream();
    queue.run_now([&] { plan->prepare(stream, call); });
    queue.submit([owner, plan, stream, call] { plan->multiply(stream, call); });
  } else if (call.is_vector()) {
    queue.launch(rows,
                 kernels::Spmv<T>{matrix.view(queue), queue.read(x), alpha, beta, queue.write(y)});
  } else {
    for_each_column_run(rows, call.count, kernels::spmm_tile, [&](std::size_t first, Index count) {
      const Index tiles = (count - 1) / kernels::spmm_tile + 1;
      queue.launch(rows * tiles,
                   kernels::Spmm<T>{matrix.view(queue),
                                    dense_view(queue.read(x), call.x_order, call.x_leading, first),
                                    alpha, beta, y_view(first), count});
    });
  }
}

}  // namespace

template <class T>
const Backend& DeviceCsrMatrix<T>::backend() const {
  return MatrixState<T>::of(*this)->values.backend();
}

template <class T>
std::size_t DeviceCsrMatrix<T>::rows() const {
  return MatrixState<T>::of(*this)->csr().rows;
}

template <class T>
std::size_t DeviceCsrMatrix<T>::cols() const {
  return MatrixState<T>::of(*this)->csr().cols;
}

template <class T>
std::size_t DeviceCsrMatrix<T>::entries() const {
  return MatrixState<T>::of(*this)->csr().entries();
}

template <class T>
Layout DeviceCsrMatrix<T>::layout() const {
  const LayoutKind kind = MatrixState<T>::of(*this)->pattern.layout();
  return kind == LayoutKind::banded   ? Layout::banded
         : kind == LayoutKind::sliced ? Layout::sliced
                                      : Layout::csr;
}

template <class T>
void DeviceCsrMatrix<T>::update_values(std::span<const T> values, int stream) {
  auto staged = Queue(backend(), stream).template allocate<T>(values.size());
  staged.upload(values, stream);
  update_values(staged, stream);
}

template <class T>
Completion DeviceCsrMatrix<T>::update_values(const DeviceBuffer<T>& values, int stream) {
  detail::RecordingScope::forbid("changing a matrix");
  Queue queue(backend(), stream);
  queue.require(values, state_->given_count(), "values");
  state_->take_values(queue, values);
  return queue.completion();
}

template <class T>
Completion DeviceCsrMatrix<T>::spmv_on(int stream_index, Scalar alpha, const DeviceBuffer<T>& x,
                                       Scalar beta, DeviceBuffer<T>& y, Op op) const {
  return spmm_on(stream_index, 1, alpha, x, {}, beta, y, {}, op);
}

template <class T>
Completion DeviceCsrMatrix<T>::spmm_on(int stream_index, std::size_t count, Scalar alpha,
                                       const DeviceBuffer<T>& x, DenseLayout x_layout, Scalar beta,
                                       DeviceBuffer<T>& y, DenseLayout y_layout, Op op) const {
  Queue queue(backend(), stream_index);
  const bool plain = op == Op::plain;
  const ProductCall call{
      .alpha = alpha,
      .beta = beta,
      .count = detail::to_index(count, "the number of dense columns"),
      .x_order = x_layout.order,
      .y_order = y_layout.order,
      .x_leading = check_dense(queue, x, "x", plain ? cols() : rows(), count, x_layout),
      .y_leading = check_dense(queue, y, "y", plain ? rows() : cols(), count, y_layout)};
  multiply(queue, state_, op, call, x, y);
  return queue.completion();
}

template class DeviceCsrMatrix<double>;
template class DeviceCsrMatrix<float>;
template class DeviceCsrMatrix<Half>;
template class DeviceCsrMatrix<BFloat16>;

}  // namespace fvaccel
