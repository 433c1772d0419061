// One-call products of arrays that live on the host, run wherever suits them.
#pragma once

#include <optional>

#include "fvaccel/matrix.hpp"

namespace fvaccel {

/// y = alpha op(A) x + beta y for a CSR matrix A, by the rules of DeviceCsrMatrix::spmm_on. It only
/// views the arrays, which must outlive it.
template <Real T>
struct HostProduct {
  std::size_t rows = 0, cols = 0;
  IndexArray offsets, columns;
  std::span<const T> values, x;
  std::span<T> y;
  T alpha = 1, beta = 0;
  Op op = Op::plain;
  std::size_t count = 1;  ///< the columns of x and y
  DenseLayout x_layout, y_layout;
  int index_base = 0;
};

/// One attempt at a product.
struct Route {
  std::string device;
  std::string reason;       ///< why it went there
  std::uint64_t bytes = 0;  ///< of the operands, with y twice where it is read
  std::uint64_t flops = 0;
  double seconds = 0;
  std::exception_ptr error;  ///< the device's failure, after which the CPU takes over
};

struct RouterOptions {
  /// Backend names. None means every usable GPU, started when work first needs one.
  std::vector<std::string> devices;
  std::string cpu = "cpu";
  /// Smaller products stay on the CPU, and others go to a device. Unset, it is the measured
  /// crossover, and larger products too stay on the CPU while it has two threads for each caller.
  std::optional<std::uint64_t> least_device_flops;
  /// Called after each attempt on the calling thread, so perhaps on several threads at once.
  std::function<void(const Route&)> diagnostics;
};

/// Sends small products to the CPU, and others to the device with the fewest at work. Thread-safe.
class Router {
 public:
  /// Throws BackendUnavailable for a named device that cannot be used.
  explicit Router(RouterOptions options = {});
  // No move: a handle is never empty.
  Router(const Router&) = default;
  Router& operator=(const Router&) = default;

  /// Returns the attempt that gave y. A failed one leaves y as it was, and a lost device is not
  /// tried again. Errors in the operands are thrown.
  template <Real T>
  Route multiply(const HostProduct<T>& product) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace fvaccel
