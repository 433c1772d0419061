// Coarsens a level by a few passes of pairwise matching.
#pragma once

#include "solver/level.hpp"

namespace fvaccel::detail {

struct Coarsening {
  Aggregates aggregates;
  CsrArrays pattern;  ///< of the next level
};

struct CoarseningRequest {
  bool holds_diagonal, symmetric;
  Index enough;  ///< passes end at this many aggregates
};

/// Gives nothing where the level would hardly shrink, or would vanish.
template <class S>
std::optional<Coarsening> coarsen(Queue& queue, const Level<S>& level, CoarseningRequest request);

}  // namespace fvaccel::detail
