// Every kernel of mesh/assembly.
#pragma once

#include "fvaccel/kernels/flows.hpp"
#include "fvaccel/kernels/formula.hpp"

namespace fvaccel::kernels {

template <class T>
using AssemblyKernelsOf =
    List<Evaluate<T>, Conductances<T>, FaceFluxes<T>, ApplyCondition<T>, ShareFaceSource<T>,
         CellTerms<T>, MatrixEntries<T>, Corrections<T>, GradientWeights<T>, Gradient<T>,
         SplitVectors<T>, Sample<T>, FaceValues<T>, FaceFlows<T>, CorrectionFlows<T>, SumFlows<T>,
         SumVectors<T>, MirrorTwins<T>, SumBalance<T>, Moments<T>, RowSizes<T>, UpdateActive<T>>;

using AssemblyKernels = decltype(AssemblyKernelsOf<float>{} + AssemblyKernelsOf<double>{});

}  // namespace fvaccel::kernels
