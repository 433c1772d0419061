// Finds backends by name.
#pragma once

#include "fvaccel/accelerator_backend.hpp"

namespace fvaccel::detail {

/// Below this, starting the GPU takes longer than the CPU's whole solve (docs/performance.md).
constexpr std::size_t least_rows_for_gpu = 400'000;

/// The CPU backend is linked in; backend/cpu defines this.
extern const BackendPlugin cpu_plugin;

/// Loads a plugin on first use. Throws UnknownName or BackendUnavailable.
const BackendPlugin& find_plugin(const std::string& kind);

/// A whole number in a backend's name. Throws InvalidArgument outside the range.
std::int64_t parse_option(std::string_view text, const std::string& what, std::int64_t least,
                          std::int64_t most);

}  // namespace fvaccel::detail
