// A user's program that takes a vector to PETSc.
#include <fvaccel/interop/petsc.hpp>

int main(int argc, char** argv) {
  if (PetscInitialize(&argc, &argv, nullptr, nullptr)) return 1;
  const fvaccel::DeviceBuffer<double> x(fvaccel::make_backend("cpu"), std::vector{3.0, 4.0});
  Vec vector = fvaccel::to_petsc(PETSC_COMM_SELF, x);
  PetscReal length = 0;
  if (VecNorm(vector, NORM_2, &length) || VecDestroy(&vector) || PetscFinalize()) return 1;
  return length == 5 ? 0 : 1;
}
