// Values and flows on faces, and their sums over cells.
#pragma once

#include "fvaccel/kernels/assembly.hpp"
#include "fvaccel/kernels/gradient.hpp"

namespace fvaccel::kernels {

/// A field and what is known about it, as seen from the faces.
template <class T>
struct Profile {
  Input<T> u;
  const StoredVector<T>* gradient;  ///< null where nothing needs it
  BoundaryData<T> boundary;         ///< any array may be null, for zeros

  /// The value on boundary face b less that in its cell.
  FVACCEL_HD double rise(Index b, Index cell, bool corrected) const {
    double rise = boundary.lift ? boundary.lift[b] : 0;
    if (boundary.hold) rise -= boundary.hold[b] * u[cell];
    if (corrected && gradient && boundary.slip) rise += dot(boundary.slip[b], gradient[cell]);
    return rise;
  }
  FVACCEL_HD Vector gradient_on(const Grid<T>& grid, Index f) const {
    if (f >= grid.faces.boundary) return gradient[grid.owner[f]];
    return 0.5 * (gradient[grid.owner[f]] + grid.in_owner_frame(f, gradient[grid.neighbour[f]]));
  }
  /// The value on a face less that in its owner.
  FVACCEL_HD double rise_to_face(const Grid<T>& grid, Index f) const {
    const Index owner = grid.owner[f];
    if (f >= grid.faces.boundary) return rise(f - grid.faces.boundary, owner, true);
    const double w = grid.weight(f), along = w * (double{u[grid.neighbour[f]]} - u[owner]);
    if (!gradient) return along;
    return along + dot(gradient_on(grid, f), grid.to_face[f] - w * Vector(grid.to_neighbour[f]));
  }
};

template <class T>
struct FaceValues {
  Grid<T> grid;
  Profile<T> profile;
  Input<T> active;
  T* values;

  FVACCEL_HD void operator()(Index f) const {
    const Index owner = grid.owner[f], other = f < grid.faces.boundary ? grid.neighbour[f] : owner;
    const bool from_owner = active[owner] != 0;
    if (from_owner == (active[other] != 0)) {
      values[f] = T(profile.u[owner] + profile.rise_to_face(grid, f));
      return;
    }
    // The inactive side's value means nothing, so the other's is extended to the face.
    const Index cell = from_owner ? owner : other;
    const Vector arm = from_owner
                           ? Vector(grid.to_face[f])
                           : grid.in_neighbour_frame(f, grid.to_face[f] - grid.to_neighbour[f]);
    values[f] = T(profile.u[cell] + (profile.gradient ? dot(profile.gradient[cell], arm) : 0));
  }
};

enum class Convection { upwind, blended, linear_upwind, minmod, van_leer, superbee };

/// The limited one of two differences: behind the upwind cell, and across the face.
FVACCEL_HD double limited(Convection scheme, double behind, double across) {
  if ((behind > 0) != (across > 0) || behind == 0 || across == 0) return 0;
  const double low = std::fmin(std::fabs(behind), std::fabs(across));
  const double high = std::fmax(std::fabs(behind), std::fabs(across));
  const double size = scheme == Convection::minmod     ? low
                      : scheme == Convection::van_leer ? 2 * low * (high / (low + high))
                                                       : std::fmin(2 * low, high);
  return across > 0 ? size : -size;
}

/// Any of the three parts of the flow out of each face's owner: two-point and upwind, the
/// non-orthogonal correction, and what the convection scheme adds to upwind.
template <class T>
struct FaceFlows {
  Grid<T> grid;
  Profile<T> profile;
  const T* conductance;         ///< null to leave out the first
  const StoredVector<T>* tilt;  ///< null to leave out the second
  Convection scheme;            ///< `upwind` to leave out the third
  T blend;
  const T* flux;  ///< null without convection
  const Range<T>* ranges;
  T* flows;

  /// The convected value less the upwind one.
  FVACCEL_HD double beyond_upwind(Index f, bool leaves_owner) const {
    const Index owner = grid.owner[f], b = f - grid.faces.boundary;
    const bool is_limited = scheme >= Convection::minmod;
    if (b >= 0 && !leaves_owner) {
      return is_limited ? 0 : profile.rise(b, owner, true) - profile.rise(b, owner, false);
    }
    const double across = b >= 0 ? profile.rise(b, owner, false)
                                 : double{profile.u[grid.neighbour[f]]} - profile.u[owner];
    if (scheme == Convection::blended) {
      return blend * (profile.rise_to_face(grid, f) - (leaves_owner ? 0 : across));
    }
    const Index cell = leaves_owner ? owner : grid.neighbour[f];
    const Vector gradient = leaves_owner ? Vector(profile.gradient[cell])
                                         : grid.in_owner_frame(f, profile.gradient[cell]);
    const Vector line = b >= 0 ? grid.to_face[f] : grid.to_neighbour[f];
    if (!is_limited) return dot(gradient, grid.to_face[f] - (leaves_owner ? Vector{} : line));

    // The value as far behind the cell as the face's other side is ahead comes from the gradient.
    // Keeping it within the neighbours' range bounds the solution on any mesh.
    const double sign = leaves_owner ? 1 : -1, u = profile.u[cell], ahead = sign * across;
    const double behind =
        std::fmin(std::fmax(2 * sign * dot(gradient, line) - ahead, u - ranges[cell].high),
                  u - ranges[cell].low);
    if (b >= 0) return limited(Convection::minmod, behind, ahead);
    const double rise =
        (leaves_owner ? grid.weight(f) : 1 - grid.weight(f)) * limited(scheme, behind, ahead);
    // A face that took the downwind value would cut that cell off from what flows into it, and
    // leave its value undetermined.
    const double most = 0.75 * ahead;
    return std::fabs(rise) < std::fabs(most) ? rise : most;
  }

  FVACCEL_HD double two_point(Index f, double out) const {
    const Index owner = grid.owner[f], b = f - grid.faces.boundary;
    const double u = profile.u[owner];
    if (b < 0) {
      const double other = profile.u[grid.neighbour[f]];
      return conductance[f] * (u - other) + out * (out > 0 ? u : other);
    }
    return profile.boundary.hold[b] * conductance[f] * u - profile.boundary.inflow[b] +
           out * (out > 0 ? u : u + profile.rise(b, owner, false));
  }

  FVACCEL_HD void operator()(Index f) const {
    double flow = 0;
    if (f < grid.faces.symmetry) {
      const double out = flux ? flux[f] : 0;
      if (conductance) flow = two_point(f, out);
      if (tilt) flow += dot(tilt[f], profile.gradient_on(grid, f));
      if (scheme != Convection::upwind && out != 0) flow += out * beyond_upwind(f, out > 0);
    }
    flows[f] = T(flow);
  }
};

/// The correction alone, which is all that most iterations need of FaceFlows.
template <class T>
struct CorrectionFlows {
  Grid<T> grid;
  Profile<T> profile;
  const StoredVector<T>* tilt;
  T* flows;

  FVACCEL_HD void operator()(Index f) const {
    flows[f] = f < grid.faces.symmetry ? T(dot(tilt[f], profile.gradient_on(grid, f))) : T(0);
  }
};

/// sums = base + scale (the flow out of each cell), over its volume if `per_volume`.
template <class T>
struct SumFlows {
  Grid<T> grid;
  const T* flows;
  Input<T> base;
  T scale;
  bool per_volume;
  T* sums;

  FVACCEL_HD void operator()(Index i) const {
    T sum = 0;
    for (Index s = grid.first_slot(i), end = grid.end_slot(i); s < end; s += slot_stride) {
      const Side side = grid.sides[s];
      read_ahead(grid.sides + s);
      if (side != no_side) sum += T(outward(side)) * flows[face_of(side)];
    }
    sums[i] = base[i] + scale * (per_volume ? sum / grid.volume[i] : sum);
  }
};

/// Gauss's theorem: the gradient from face values, or without `u` the vector that carries flows.
template <class T>
struct SumVectors {
  Grid<T> grid;
  const T *on_faces, *u;
  VectorOutput<T> out;

  FVACCEL_HD void operator()(Index i) const {
    Vector sum{};
    for (Index s = grid.first_slot(i), end = grid.end_slot(i); s < end; s += slot_stride) {
      const Side side = grid.sides[s];
      if (side == no_side) break;
      const Index f = face_of(side);
      Vector arm = u ? grid.area[f] : grid.to_face[f];
      if (!is_owner(side)) {
        arm = grid.in_neighbour_frame(f, (u ? Vector{} : Vector(grid.to_neighbour[f])) - arm);
      }
      sum = sum + (u ? double{on_faces[f]} - u[i] : on_faces[f]) * arm;
    }
    out.set(i, 1.0 / grid.volume[i] * (sum - grid.unsolved * sum));
  }
};

/// Gives the second face of each periodic pair the first one's value, times `sign`.
template <class T>
struct MirrorTwins {
  FaceRanges faces;
  T sign;
  T* values;
  FVACCEL_HD void operator()(Index i) const {
    values[faces.twins + i] = sign * values[faces.periodic + i];
  }
};

enum BalanceTotal { boundary_total, source_total, reaction_total, storage_total, gross_total };
using BalanceTotals = Totals<5>;

template <class T>
struct SumBalance {
  using Result = BalanceTotals;
  Grid<T> grid;
  VolumeTerms<T> terms;
  Input<T> active, counted;
  const T *flows, *shares, *u;
  Result* result;

  static FVACCEL_HD void add(Result& totals, BalanceTotal total, double rate) {
    totals.add(total, rate);
    totals.add(gross_total, std::fabs(rate));
  }
  FVACCEL_HD void operator()(Index i, Result& totals) const {
    if (active[i] == 0 || counted[i] == 0) return;
    const double volume = grid.volume[i];
    add(totals, source_total, volume * terms.source[i]);
    add(totals, reaction_total, volume * terms.reaction[i] * u[i]);
    add(totals, storage_total, volume * terms.capacity[i] * (terms.rate * u[i] - terms.history[i]));
    for (Index s = grid.first_slot(i), end = grid.end_slot(i); s < end; s += slot_stride) {
      const Side side = grid.sides[s];
      if (side == no_side) break;
      if (face_of(side) >= grid.faces.boundary) {
        add(totals, boundary_total, -flows[face_of(side)]);
      } else if (shares) {
        add(totals, source_total, shares[side]);
      }
    }
  }
};

/// The volume integral of x and the dot product of x and y, over the active cells from `first`.
template <class T>
struct Moments {
  using Result = Totals<2>;
  Index first;
  const T *volume, *x, *y;
  Input<T> active, counted;
  Result* result;

  FVACCEL_HD void operator()(Index k, Result& totals) const {
    const Index i = first + k;
    if (active[i] == 0 || counted[i] == 0) return;
    totals.add(0, double{volume[i]} * x[i]);
    totals.add(1, double{x[i]} * y[i]);
  }
};

/// The squared norms of b, and of |A| |u|, to which the rounding of a residual is proportional.
template <class T>
struct RowSizes {
  using Result = Totals<2>;
  const Index *offsets, *columns;
  const T *values, *u, *b;
  Input<T> active, counted;
  Result* result;

  FVACCEL_HD void operator()(Index i, Result& totals) const {
    if (active[i] == 0 || counted[i] == 0) return;
    double size = 0;
    for (Index k = offsets[i]; k < offsets[i + 1]; ++k) {
      if (values[k] != 0) size += std::fabs(double{values[k]} * u[columns[k]]);
    }
    totals.add(0, double{b[i]} * b[i]);
    totals.add(1, size * size);
  }
};

/// y = x + beta y in the active cells from `first`. The others keep y or get zero.
template <class T>
struct UpdateActive {
  Index first;
  Input<T> active, x;
  T beta;
  bool keeps_inactive;
  T* y;

  FVACCEL_HD void operator()(Index k) const {
    const Index i = first + k;
    if (active[i] != 0) {
      y[i] = beta == 0 ? x[i] : x[i] + beta * y[i];
    } else if (!keeps_inactive) {
      y[i] = 0;
    }
  }
};

}  // namespace fvaccel::kernels
