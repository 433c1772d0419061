// Errors, matrices and vectors, from PETSc and back.
#include <limits>

#include "interop/petsc/support.hpp"

namespace fvaccel {
namespace petsc {

void check(PetscErrorCode code) {
  if (!code) return;
  const char* general = nullptr;
  // A template, because the constness of the last argument depends on the version.
  const auto detail =
      [&]<class Code, class Text>(PetscErrorCode (*message)(Code, const char**, Text*)) {
        Text specific = nullptr;
        static_cast<void>(message(code, &general, &specific));
        return std::string(specific ? specific : "");
      };
  const std::string specific = detail(PetscErrorMessage);
  throw PetscFailed(code, "PETSc: " + (!specific.empty() ? specific : general ? general : "error"));
}

void check_mpi(int code) {
  if (code != MPI_SUCCESS) throw PetscFailed(PETSC_ERR_MPI, "MPI error " + std::to_string(code));
}

PetscErrorCode report_exception(const std::source_location& where) noexcept {
  const auto report = [&](int code, PetscErrorType type, const char* message) {
    return PetscError(PETSC_COMM_SELF, static_cast<int>(where.line()), "fvaccel", where.file_name(),
                      static_cast<PetscErrorCode>(code), type, "%s", message);
  };
  try {
    throw;
  } catch (const PetscFailed& error) {
    return report(error.code, PETSC_ERROR_REPEAT, " ");
  } catch (const AllocationFailed& error) {
    return report(PETSC_ERR_MEM, PETSC_ERROR_INITIAL, error.what());
  } catch (const std::exception& error) {
    return report(PETSC_ERR_LIB, PETSC_ERROR_INITIAL, error.what());
  } catch (...) {
    return report(PETSC_ERR_LIB, PETSC_ERROR_INITIAL, "an unknown exception");
  }
}

HostRows read_rows(Mat matrix) {
  // Other types may lack rows, or store only a triangle.
  PetscBool is_aij = PETSC_FALSE;
  check(PetscObjectBaseTypeCompareAny(as_object(matrix), &is_aij, MATSEQAIJ, MATMPIAIJ, ""));
  Owned<Mat> converted;
  if (!is_aij) {
    check(MatConvert(matrix, MATAIJ, MAT_INITIAL_MATRIX, converted.out()));
    matrix = converted;
  }
  HostRows rows;
  PetscInt first = 0, last = 0;
  MatInfo info;
  check(MatGetSize(matrix, nullptr, &rows.cols));
  check(MatGetOwnershipRange(matrix, &first, &last));
  check(MatGetInfo(matrix, MAT_LOCAL, &info));
  rows.columns.reserve(static_cast<std::size_t>(info.nz_used));
  rows.values.reserve(rows.columns.capacity());
  for (PetscInt row = first; row < last; ++row) {
    PetscInt count = 0;
    const PetscInt* columns = nullptr;
    const double* values = nullptr;
    check(MatGetRow(matrix, row, &count, &columns, &values));
    rows.columns.insert(rows.columns.end(), columns, columns + count);
    rows.values.insert(rows.values.end(), values, values + count);
    rows.offsets.push_back(rows.offsets.back() + count);
    check(MatRestoreRow(matrix, row, &count, &columns, &values));
  }
  return rows;
}

namespace {

PetscInt total_rows(MPI_Comm comm, std::size_t own) {
  std::uint64_t total = own;
  check_mpi(MPI_Allreduce(MPI_IN_PLACE, &total, 1, MPI_UINT64_T, MPI_SUM, comm));
  constexpr std::uint64_t limit = std::numeric_limits<PetscInt>::max();
  if (total > limit) throw IndexOverflow("the rows of all ranks, as a PetscInt", total, limit);
  return static_cast<PetscInt>(total);
}

}  // namespace

Owned<Mat> make_matrix(MPI_Comm comm, const HostRows& rows) {
  const PetscInt total = total_rows(comm, rows.rows());
  Owned<Mat> matrix;
  check(MatCreate(comm, matrix.out()));
  check(MatSetSizes(matrix, rows.rows(), total == rows.cols ? rows.rows() : PETSC_DECIDE, total,
                    rows.cols));
  check(MatSetType(matrix, MATAIJ));
  // Only the call for the actual type does anything.
  for (const auto fill : {MatSeqAIJSetPreallocationCSR, MatMPIAIJSetPreallocationCSR}) {
    check(fill(matrix, rows.offsets.data(), rows.columns.data(), rows.values.data()));
  }
  return matrix;
}

}  // namespace petsc

DeviceCsrMatrix<double> from_petsc(const Backend& backend, Mat matrix) {
  if (!matrix) throw InvalidArgument("the Mat is null");
  const petsc::HostRows host = petsc::read_rows(matrix);
  return DeviceCsrMatrix<double>(backend, host.rows(), host.cols, host.offsets, host.columns,
                                 host.values);
}

DeviceBuffer<double> from_petsc(const Backend& backend, Vec vector) {
  if (!vector) throw InvalidArgument("the Vec is null");
  return {backend, petsc::Borrowed<const double>(vector)};
}

Mat to_petsc(MPI_Comm comm, const DeviceCsrMatrix<double>& rows) {
  HostMatrix<double> host = rows.to_csr();
  return petsc::make_matrix(comm, {.cols = static_cast<PetscInt>(rows.cols()),
                                   .offsets = {host.offsets.begin(), host.offsets.end()},
                                   .columns = {host.columns.begin(), host.columns.end()},
                                   .values = std::move(host.values)})
      .release();
}

Vec to_petsc(MPI_Comm comm, const DeviceBuffer<double>& values) {
  const PetscInt total = petsc::total_rows(comm, values.size());
  petsc::Owned<Vec> vector;
  petsc::check(VecCreate(comm, vector.out()));
  petsc::check(VecSetSizes(vector, static_cast<PetscInt>(values.size()), total));
  petsc::check(VecSetType(vector, VECSTANDARD));
  values.download(petsc::Borrowed<double>(vector));
  return vector.release();
}

}  // namespace fvaccel
