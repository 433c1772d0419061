#include "interop/openfoam/krylov.hpp"

#include "backend/core/queue.hpp"

#include <cmath>

namespace fvaccel::openfoam {
namespace {

Vector scratch_like(const Vector& other) {
  return detail::Queue(other.backend()).allocate<double>(other.size());
}

}  // namespace

Vector conjugate_gradients(const CoupledSystem& system, Vector& r) {
  Vector x(r.backend(), r.size()), p(r.backend(), r.size()), q = scratch_like(r),
                                                             z = scratch_like(r);
  double curvature = 0;
  do {
    system.precondition(r, z);
    axpby(1, z, curvature == 0 ? 0 : -system.sum(dot(z, q)) / curvature, p);
    system.multiply(p, q);
    curvature = system.sum(dot(p, q));
    const double alpha = system.sum(dot(p, r)) / curvature;
    if (!std::isnormal(alpha)) break;
    axpy(alpha, p, x);
    axpy(-alpha, q, r);
  } while (system.go_on(system.sum(norm(r, Norm::one))));
  return x;
}

Vector bicgstab(const CoupledSystem& system, Vector& r) {
  Vector x(r.backend(), r.size()), shadow = scratch_like(r), p = scratch_like(r);
  Vector v = scratch_like(r), t = scratch_like(r), z = scratch_like(r);
  shadow.copy_from(r);
  p.copy_from(r);
  for (double rho = system.sum(dot(r, r));;) {
    system.precondition(p, z);
    system.multiply(z, v);
    const double alpha = rho / system.sum(dot(shadow, v));
    if (!std::isnormal(alpha)) return x;
    axpy(alpha, z, x);
    axpy(-alpha, v, r);

    system.precondition(r, z);
    system.multiply(z, t);
    const double along = system.sum(dot(t, r)), omega = along / system.sum(dot(t, t));
    if (std::isnormal(omega)) {
      axpy(omega, z, x);
      axpy(-omega, t, r);
    }
    if (!system.go_on(system.sum(norm(r, Norm::one))) || !std::isnormal(omega)) return x;

    const double last_rho = std::exchange(rho, system.sum(dot(shadow, r)));
    axpy(-omega, v, p);
    axpby(1, r, rho / last_rho * alpha / omega, p);
  }
}

}  // namespace fvaccel::openfoam
