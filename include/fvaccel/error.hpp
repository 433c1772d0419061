// The errors of every layer. Rows, cells and entries count from 0; lines of a file from 1.
#pragma once

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <vector>

namespace fvaccel {

struct AcceleratorError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A value or a call that makes no sense. The next five are special cases of it.
struct InvalidArgument : AcceleratorError {
  using AcceleratorError::AcceleratorError;
};

struct UnknownName : InvalidArgument {
  /// `kind` says what was looked for, such as "patch".
  UnknownName(const std::string& kind, std::string name, std::vector<std::string> valid);
  std::string name;
  std::vector<std::string> valid;
};

struct LengthMismatch : InvalidArgument {
  LengthMismatch(const std::string& operand, std::size_t expected, std::size_t found);
  std::size_t expected, found;
};

struct BackendMismatch : InvalidArgument {
  BackendMismatch(const std::string& operand, std::string expected, std::string found);
  std::string expected, found;
};

/// An output shares memory with an input.
struct AliasedBuffers : InvalidArgument {
  AliasedBuffers(const std::string& output, const std::string& input);
};

struct InvalidStreamIndex : InvalidArgument {
  InvalidStreamIndex(int index, int count);
  int index, count;
};

struct InvalidMatrix : AcceleratorError {
  explicit InvalidMatrix(const std::string& reason, std::int64_t row = -1);
  std::int64_t row;  ///< -1 where no one row is at fault
};

struct IndexOverflow : AcceleratorError {
  IndexOverflow(const std::string& quantity, std::uint64_t count, std::uint64_t limit);
  std::uint64_t count, limit;
};

struct AllocationFailed : AcceleratorError {
  AllocationFailed(std::size_t bytes, std::string reason);
  std::size_t bytes;
  std::string reason;
};

struct BackendUnavailable : AcceleratorError {
  BackendUnavailable(std::string backend, std::string reason);
  std::string backend, reason;
};

/// A call into a device's runtime failed; `status` is that runtime's code.
struct DeviceError : AcceleratorError {
  DeviceError(std::string call, int status, const std::string& reason);
  std::string call;
  int status;
};

struct KernelLaunchFailed : DeviceError {
  using DeviceError::DeviceError;
};

struct SparseLibraryFailed : DeviceError {
  using DeviceError::DeviceError;
};

/// A fatal fault. The backend throws this same error from every later call.
struct DeviceLost : DeviceError {
  using DeviceError::DeviceError;
};

/// A part of the system is singular, and its right-hand side does not balance.
struct InconsistentSystem : AcceleratorError {
  InconsistentSystem(const std::string& reason, double imbalance);
  double imbalance;
};

struct InvalidMesh : AcceleratorError {
  explicit InvalidMesh(const std::string& reason, std::int64_t cell = -1);
  std::int64_t cell;  ///< -1 where no one cell is at fault
};

/// A file cannot be read, understood or written.
struct FileError : AcceleratorError {
  FileError(std::string path, std::size_t line, const std::string& reason);
  std::string path;
  std::size_t line;  ///< 0 where no one line is at fault
};

}  // namespace fvaccel
