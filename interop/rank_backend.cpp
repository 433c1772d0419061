#include "interop/rank_backend.hpp"

#include <sched.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cstdlib>

#include "backend/core/registry.hpp"
#include "backend/cpu/host_loop.hpp"

namespace fvaccel::detail {

Seat own_seat() {
  utsname system{};
  uname(&system);
  Seat seat{.node = static_cast<int>(std::hash<std::string_view>{}(system.nodename))};
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return seat;
  seat.cores = CPU_COUNT(&allowed);
  while (!CPU_ISSET(seat.first_core, &allowed)) ++seat.first_core;
  return seat;
}

int rank_threads(std::span<const Seat> seats, int rank) {
  if (std::getenv("OMP_NUM_THREADS")) return default_host_threads();
  const Seat& own = seats[rank];
  const auto rivals = std::ranges::count_if(seats, [&](const Seat& seat) {
    return seat.node == own.node && seat.first_core == own.first_core;
  });
  return std::max(own.cores / static_cast<int>(rivals), 1);
}

Backend rank_backend(const std::string& name, std::size_t rows, std::span<const Seat> seats,
                     int rank) {
  const Seat& own = seats[rank];
  const auto same_node = [&](const Seat& seat) { return seat.node == own.node; };
  const Backend unshared = make_backend(name, rows);
  if (name.find(':') != std::string::npos || std::ranges::count_if(seats, same_node) == 1) {
    return unshared;
  }

  const std::string kind = unshared.name().substr(0, unshared.name().find(':'));
  const BackendPlugin& plugin = find_plugin(kind);
  const auto with_option = [&](std::ptrdiff_t option) {
    return Backend(plugin.create(std::to_string(option)), unshared.reason());
  };
  if (kind == "cpu") return with_option(rank_threads(seats, rank));
  const int devices = plugin.count_devices ? plugin.count_devices() : 1;
  if (devices < 2) return unshared;
  return with_option(std::ranges::count_if(seats.first(rank), same_node) % devices);
}

}  // namespace fvaccel::detail
