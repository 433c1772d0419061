// Arrays in device memory, and vector operations. Work on a buffer takes effect in the order of the
// calls, whichever streams they name.
#pragma once

#include <concepts>
#include <span>
#include <utility>
#include <vector>

#include "fvaccel/backend.hpp"
#include "fvaccel/types.hpp"

namespace fvaccel {

namespace detail {

struct Storage;
class Queue;

/// The part of a buffer that does not depend on its element type.
class RawBuffer {
 public:
  const Backend& backend() const { return backend_; }
  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }

  RawBuffer(RawBuffer&& other) noexcept;
  RawBuffer& operator=(RawBuffer&& other) noexcept;
  ~RawBuffer();

 protected:
  RawBuffer(const Backend& backend, std::size_t size, std::size_t width, bool pinned);
  RawBuffer(const Backend& backend, std::size_t size, std::size_t width, void* foreign);

  Completion clear(int stream);
  Completion copy_from(const RawBuffer& source, int stream);
  void upload(const void* host, std::size_t size, int stream);
  void download(void* host, std::size_t size, int stream) const;
  void* pointer_on(int stream, bool writes) const;
  void* pointer_when_idle();

 private:
  friend class Queue;
  Backend backend_;
  std::size_t size_;
  std::shared_ptr<Storage> storage_;  // null when empty
};

}  // namespace detail

/// Host memory for transfers that return at once.
template <class T>
class PinnedBuffer : public detail::RawBuffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// The elements are undefined until written.
  PinnedBuffer(const Backend& backend, std::size_t size)
      : RawBuffer(backend, size, sizeof(T), /*pinned=*/true) {}

  /// Waits for the transfers queued so far. Ask again after queueing more.
  std::span<T> host() { return {static_cast<T*>(pointer_when_idle()), size()}; }

 private:
  template <class>
  friend class DeviceBuffer;
};

/// A move-only array on a device. The host reaches its elements only by transfers.
template <class T>
class DeviceBuffer : public detail::RawBuffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// Filled with zeros.
  explicit DeviceBuffer(const Backend& backend, std::size_t size = 0)
      : DeviceBuffer(backend, size, Uninitialised{}) {
    if (size > 0) clear(0);
  }
  DeviceBuffer(const Backend& backend, std::span<const T> host)
      : DeviceBuffer(backend, host.size(), Uninitialised{}) {
    upload(host);
  }

  /// Uses the caller's device memory, which must outlive the work queued on it, without a copy.
  static DeviceBuffer wrap(const Backend& backend, T* memory, std::size_t size) {
    return DeviceBuffer(backend, size, memory);
  }
  /// For the caller's own kernels: valid for work that it queues next on this (adopted) stream.
  T* device_pointer(int stream) { return static_cast<T*>(pointer_on(stream, /*writes=*/true)); }
  const T* device_pointer(int stream) const {
    return static_cast<const T*>(pointer_on(stream, /*writes=*/false));
  }

  /// These three have finished when they return.
  void upload(std::span<const T> host, int stream = 0) {
    RawBuffer::upload(host.data(), host.size(), stream);
  }
  void download(std::span<T> host, int stream = 0) const {
    RawBuffer::download(host.data(), host.size(), stream);
  }
  std::vector<T> to_host(int stream = 0) const {
    std::vector<T> host(size());
    download(host, stream);
    return host;
  }

  Completion upload_async(const PinnedBuffer<T>& host, int stream = 0) {
    return RawBuffer::copy_from(host, stream);
  }
  Completion download_async(PinnedBuffer<T>& host, int stream = 0) const {
    return host.copy_from(*this, stream);
  }
  Completion copy_from(const DeviceBuffer& source, int stream = 0) {
    return RawBuffer::copy_from(source, stream);
  }

 private:
  friend class detail::Queue;
  struct Uninitialised {};
  DeviceBuffer(const Backend& backend, std::size_t size, Uninitialised)
      : RawBuffer(backend, size, sizeof(T), /*pinned=*/false) {}
  DeviceBuffer(const Backend& backend, std::size_t size, T* foreign)
      : RawBuffer(backend, size, sizeof(T), static_cast<void*>(foreign)) {}
};

template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

template <Real T>
Completion fill(DeviceBuffer<T>& x, std::type_identity_t<T> value, int stream = 0);

/// y = alpha x + beta y. With beta = 0, y is not read. x may be y.
template <Real T>
Completion axpby(std::type_identity_t<T> alpha, const DeviceBuffer<T>& x,
                 std::type_identity_t<T> beta, DeviceBuffer<T>& y, int stream = 0);

/// y += alpha x.
template <Real T>
Completion axpy(std::type_identity_t<T> alpha, const DeviceBuffer<T>& x, DeviceBuffer<T>& y,
                int stream = 0) {
  return axpby<T>(alpha, x, 1, y, stream);
}

enum class Norm { one, two, max };

// Reductions sum in double, repeat bit for bit on a backend, and give NaN if any element is NaN.
// The forms with a `result`, of length 1, leave it on the device and can be recorded in a Graph.

template <Real T>
double dot(const DeviceBuffer<T>& x, const DeviceBuffer<T>& y, int stream = 0);
template <Real T>
Completion dot(const DeviceBuffer<T>& x, const DeviceBuffer<T>& y, DeviceBuffer<double>& result,
               int stream = 0);

template <Real T>
double norm(const DeviceBuffer<T>& x, Norm kind = Norm::two, int stream = 0);
template <Real T>
Completion norm(const DeviceBuffer<T>& x, Norm kind, DeviceBuffer<double>& result, int stream = 0);

}  // namespace fvaccel
