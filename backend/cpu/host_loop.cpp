#include "backend/cpu/host_loop.hpp"

#include <omp.h>

#include <Kokkos_Core.hpp>
#include <atomic>
#include <mutex>

namespace fvaccel::detail {
namespace {

using Space = Kokkos::DefaultHostExecutionSpace;

/// Kokkos, started and ended here only if the host program has not started it.
class KokkosHost {
 public:
  static KokkosHost& instance() {
    static KokkosHost host;
    return host;
  }

  bool has(int threads) const { return !finalised_ && threads == threads_; }

  /// Returns false if another thread is in Kokkos, whose host spaces take one caller at a time.
  bool try_loop(const std::function<void(int)>& body) {
    const std::unique_lock lock(busy_, std::try_to_lock);
    if (!lock) return false;
    Kokkos::parallel_for("fvaccel", Kokkos::RangePolicy<Space>(0, threads_), std::cref(body));
    Space().fence();
    return true;
  }

 private:
  KokkosHost() {
    if (!Kokkos::is_initialized()) {
#if KOKKOS_VERSION >= 30700
      // It would print advice on binding threads, and this library never prints.
      Kokkos::initialize(Kokkos::InitializationSettings().set_disable_warnings(true));
#else
      Kokkos::initialize();
#endif
      std::atexit([] {
        if (Kokkos::is_initialized()) Kokkos::finalize();
      });
    }
    Kokkos::push_finalize_hook([this] { finalised_ = true; });
    threads_ = Space().concurrency();
  }

  int threads_ = 0;
  std::atomic<bool> finalised_ = false;
  std::mutex busy_;
};

/// Starting Kokkos is for the host program to do, unless it can serve this request.
bool kokkos_serves(int threads) {
#if defined(KOKKOS_ENABLE_OPENMP) || defined(KOKKOS_ENABLE_THREADS)
  const bool may_fit = Kokkos::is_initialized() || threads == default_host_threads();
#else
  const bool may_fit = threads == 1;
#endif
#if KOKKOS_VERSION >= 30700
  if (Kokkos::is_finalized()) return false;
#endif
  return may_fit && KokkosHost::instance().has(threads);
}

}  // namespace

int default_host_threads() { return omp_get_max_threads(); }

const char* host_loop_name(int threads) { return kokkos_serves(threads) ? "Kokkos" : "OpenMP"; }

void host_loop(int threads, const std::function<void(int)>& body) {
  if (kokkos_serves(threads) && KokkosHost::instance().try_loop(body)) return;
#pragma omp parallel for num_threads(threads) schedule(static)
  for (int part = 0; part < threads; ++part) body(part);
}

}  // namespace fvaccel::detail
