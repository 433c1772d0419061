#include "fvaccel/router.hpp"

#include <atomic>
#include <cmath>
#include <map>
#include <mutex>
#include <thread>

#include "tests/backend/reference.hpp"

namespace fvaccel::test {
namespace {

ON_EVERY_BACKEND(Routing);

/// y = 2 A x + y, with y a sawtooth at first.
struct Job {
  explicit Job(Index rows = 50)
      : triplets(banded(rows, rows, {-2, 0, 1})),
        csr(on_device(make_backend("cpu"), triplets).to_csr()),
        x(sawtooth(rows)),
        expected(times(triplets, x)) {
    for (Index i = 0; i < rows; ++i) expected[i] = 2 * expected[i] + x[i];
  }
  HostProduct<double> into(Values& y) const {
    y = x;
    return {x.size(), x.size(), csr.offsets, csr.columns, csr.values, x, y, 2, 1};
  }
  Route run(const Router& router) const {
    Values y;
    Route route = router.multiply(into(y));
    EXPECT_TRUE(y == expected);
    return route;
  }

  Triplets triplets;
  HostMatrix<double> csr;
  Values x, expected;
};

TEST_P(Routing, EveryProductIsRightOnEitherSide) {
  Random random(1);
  const Triplets triplets = scattered(random, 37, 45, 6);
  const HostMatrix<double> csr = on_device(backend(), triplets).to_csr();
  std::vector<std::size_t> offsets, columns;
  for (const Index offset : csr.offsets) offsets.push_back(offset + 1);
  for (const Index column : csr.columns) columns.push_back(column + 1);
  for (const std::uint64_t least : {std::uint64_t{0}, UINT64_MAX}) {
    const Router router({.devices = {GetParam()}, .cpu = "cpu:3", .least_device_flops = least});
    for (int k = 0; k < 20; ++k) {
      const Product p = random_product(random);
      Dense x(p.op == Op::plain ? 45 : 37, p.count, p.x_order, p.x_gap);
      Dense y(p.op == Op::plain ? 37 : 45, p.count, p.y_order, p.y_gap);
      x.values = random_values(random, x.values.size());
      y.values = p.beta == 0 ? Values(y.values.size(), NAN) : sawtooth(y.values.size());
      Values found = y.values;
      const Route route =
          router.multiply<double>({37, 45, offsets, columns, csr.values, x.values, found, p.alpha,
                                   p.beta, p.op, p.count, x.layout, y.layout, 1});
      EXPECT_EQ(route.device, least == 0 ? backend().name() : "cpu:3");
      ASSERT_TRUE(is_product(triplets, ValueType::f64, p, x, y, found));
    }
  }
}

TEST(Router, ByDefaultADeviceGetsLargeWorkOnlyWhenThreadsAreScarce) {
  const Job small(1000), large(100'000);
  const Router scarce({.devices = {"checked:0"}, .cpu = "cpu:1"});
  const Router plenty({.devices = {"checked:0"}, .cpu = "cpu:4"});
  EXPECT_EQ(small.run(scarce).device, "cpu:1");
  EXPECT_EQ(large.run(scarce).device, "checked:0");
  EXPECT_CONTAINS(large.run(plenty).reason, "4 free CPU threads");
}

TEST(Router, SizeDecidesAndTheHookHearsOfIt) {
  std::vector<Route> heard;
  const Router router({.devices = {"checked:4"},
                       .least_device_flops = 1000,
                       .diagnostics = [&](const Route& route) { heard.push_back(route); }});
  Job(10).run(router);
  Job(1000).run(router);
  ASSERT_EQ(heard.size(), 2U);
  EXPECT_TRUE(heard[0].device.starts_with("cpu"));
  EXPECT_CONTAINS(heard[0].reason, "54 flops are too few");
  EXPECT_EQ(heard[0].bytes, 11 * 4 + 27 * 12 + 3 * 80U);
  EXPECT_EQ(heard[1].device, "checked:4");
  EXPECT_EQ(heard[1].flops, 2 * 2997U);
  EXPECT_GT(heard[1].seconds, 0);
}

TEST(Router, WithoutNamesItTakesAGpuOrSaysWhyNot) {
  const Route route = Job().run(Router({.least_device_flops = 0}));
  const bool has_gpu = make_backend("auto").name().starts_with("cuda");
  EXPECT_TRUE(route.device.starts_with(has_gpu ? "cuda" : "cpu"));
  EXPECT_CONTAINS(route.reason, has_gpu ? "idle" : "no GPU is usable: ");
  EXPECT_THROW(Router({.devices = {"cuda:99"}}), BackendUnavailable);
  EXPECT_THROW(Router({.cpu = "checked"}), UnknownName);
}

TEST(Router, AnyFailureFallsBackToTheCpuWithYUntouched) {
  const Job job;
  for (const std::string option : {"fail_allocation", "fail_launch", "lose_at_launch"}) {
    int call = 1;
    for (;; ++call) {
      Values y;
      int failures = 0;
      const Router router({.devices = {"checked:0," + option + "=" + std::to_string(call)},
                           .least_device_flops = 0,
                           .diagnostics = [&](const Route& route) {
                             failures += route.error != nullptr;
                             EXPECT_EQ(y, route.error ? job.x : job.expected);
                           }});
      const Route route = router.multiply(job.into(y));
      if (failures == 0) break;
      EXPECT_TRUE(route.device.starts_with("cpu") && !route.error);
      EXPECT_CONTAINS(route.reason, "injected");
      EXPECT_EQ(router.multiply(job.into(y)).reason,
                option == "lose_at_launch" ? "every device is lost" : "it is idle");
    }
    EXPECT_GT(call, 2);
  }
}

TEST(Router, ALostDeviceGivesWayToTheNext) {
  const Router router({{"checked:0,lose_at_launch=1", "checked:1"}, "cpu:1", 0});
  EXPECT_EQ(Job().run(router).device, "cpu:1");
  EXPECT_EQ(Job().run(router).device, "checked:1");
}

TEST(Router, BadOperandsAreThrownAndCostNoDevice) {
  const Job job;
  for (const std::uint64_t least : {std::uint64_t{0}, UINT64_MAX}) {
    const Router router({{"checked:0"}, "cpu:1", least});
    Values y;
    HostProduct<double> product = job.into(y);
    product.index_base = 1;
    EXPECT_THROW(router.multiply(product), InvalidMatrix);
    product.index_base = 0;
    product.x = y;
    EXPECT_THROW(router.multiply(product), AliasedBuffers);
    product.x = std::span(job.x).first(3);
    EXPECT_THROW(router.multiply(product), LengthMismatch);
    EXPECT_EQ(y, job.x);
    EXPECT_CONTAINS(job.run(router).reason, least == 0 ? "it is idle" : "too few");
  }
}

TEST(RouterThreads, ConcurrentCallersSpreadOverTheDevices) {
  const Job job(20'000);
  std::mutex mutex;
  std::map<std::string, int> idle_uses, other_uses;
  std::atomic<bool> all_used = false;
  const Router router({{"checked:0", "checked:1", "checked:2"}, "cpu", 0, [&](const Route& route) {
                         const std::lock_guard lock(mutex);
                         ++(route.reason == "it is idle" ? idle_uses : other_uses)[route.device];
                         all_used = idle_uses.size() == 3;
                       }});
  {
    std::vector<std::jthread> threads(3);
    for (std::jthread& thread : threads) {
      thread = std::jthread([&] {
        for (int k = 0; k < 1000 && !all_used; ++k) job.run(router);
      });
    }
  }
  EXPECT_TRUE(all_used);
  EXPECT_TRUE(other_uses.empty());
}

}  // namespace
}  // namespace fvaccel::test
