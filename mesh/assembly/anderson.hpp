// Anderson acceleration of a fixed-point iteration.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "backend/core/queue.hpp"

namespace fvaccel::detail {

/// Mixes the last few iterates so that the same mixture of their changes is as small as it can be.
template <class T>
class Anderson {
 public:
  using Values = DeviceBuffer<T>;
  // The caller says which elements count and change.
  using Dot = std::function<double(const Values& x, const Values& y)>;
  using Axpy = std::function<void(double alpha, const Values& x, Values& y)>;

  Anderson(const Backend& backend, std::size_t size, Dot dot, Axpy axpy)
      : dot_(std::move(dot)), axpy_(std::move(axpy)) {
    for (int k = 0; k < depth; ++k) {
      results_.push_back(Queue(backend).allocate<T>(size));
      changes_.push_back(Queue(backend).allocate<T>(size));
    }
  }

  void forget() { count_ = 0; }

  /// Call this with an iterate, and `mix` with what one iteration made of it.
  void start(const Values& u) { changes_[count_ % depth].copy_from(u); }

  void mix(Values& u) {
    const int newest = count_++ % depth, used = std::min(count_, depth);
    results_[newest].copy_from(u);
    axpby<T>(1, u, -1, changes_[newest]);
    for (int k = 0; k < used; ++k) {
      products_[k][newest] = products_[newest][k] = dot_(changes_[k], changes_[newest]);
    }
    const std::vector<double> shares = find_shares(used);
    if (shares.empty()) return forget();
    axpy_(shares[newest] - 1, results_[newest], u);
    for (int k = 0; k < used; ++k) {
      if (k != newest) axpy_(shares[k], results_[k], u);
    }
  }

 private:
  static constexpr int depth = 6;

  /// Solves products * shares = 1 and scales them to sum to 1. Empty if that fails.
  std::vector<double> find_shares(int n) const {
    double rows[depth][depth + 1];
    for (int i = 0; i < n; ++i) {
      std::copy_n(products_[i], n, rows[i]);
      rows[i][i] *= 1 + 1e-4;  // nearly equal changes must not give huge shares
      rows[i][n] = 1;
    }
    for (int pivot = 0; pivot < n; ++pivot) {
      for (int i = 0; i < n; ++i) {
        const double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
        for (int j = pivot; j <= n; ++j) rows[i][j] -= factor * rows[pivot][j];
      }
    }
    std::vector<double> shares(n);
    double sum = 0;
    for (int i = 0; i < n; ++i) sum += shares[i] = rows[i][n] / rows[i][i];
    for (double& share : shares) share /= sum;
    if (!std::ranges::all_of(shares, [](double share) { return std::isfinite(share); }))
      shares.clear();
    return shares;
  }

  Dot dot_;
  Axpy axpy_;
  std::vector<Values> results_, changes_;
  double products_[depth][depth] = {};
  int count_ = 0;
};

}  // namespace fvaccel::detail
