// The cgroup CPU quota, read from generated /proc and /sys trees, and partitions of affinity masks.
#include <omp.h>

#include "core/base/cpu_quota.h"
#include "core/os/affinity.h"
#include "tests/support/support.h"

TEST(quota_of_version2_is_the_smallest_of_the_ancestors_rounded_up) {
    write_text("proc/self/cgroup", "0::/pods/a:b/job\n");
    write_text("sys/fs/cgroup/pods/a:b/job/cpu.max", "max 100000\n");
    write_text("sys/fs/cgroup/other/cpu.max", "100000 100000\n");
    assert_int_equal(cpu_quota_read("."), 0);
    write_text("sys/fs/cgroup/pods/a:b/cpu.max", "800000 100000\n");
    assert_int_equal(cpu_quota_read("."), 8);
    write_text("sys/fs/cgroup/pods/cpu.max", "125000 50000\n");
    assert_int_equal(cpu_quota_read("."), 3);
    write_text("sys/fs/cgroup/cpu.max", "10000 100000\n");
    assert_int_equal(cpu_quota_read("."), 1);
}

TEST(quota_of_version1_is_found_at_the_root_of_a_container) {
    assert_int_equal(cpu_quota_read("."), 0);
    write_text("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/0123\n0::/\n");
    write_text("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "100000\n");
    write_text("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "100000\n");
    write_text("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    assert_int_equal(cpu_quota_read("."), 0);
    write_text("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "400000\n");
    assert_int_equal(cpu_quota_read("."), 4);
}

TEST(quota_limits_only_the_default_thread_count) {
    int cpu_count = omp_get_num_procs();
    write_text("proc/self/cgroup", "0::/\n");
    write_text("sys/fs/cgroup/cpu.max", "100000 100000\n");
    unsetenv("OMP_NUM_THREADS");
    omp_set_num_threads(cpu_count + 1);
    assert_int_equal(cpu_quota_get_thread_limit("."), 0);
    omp_set_num_threads(cpu_count);
    assert_int_equal(cpu_quota_get_thread_limit("."), cpu_count > 1 ? 1 : 0);
    setenv("OMP_NUM_THREADS", FORMAT("%d", cpu_count), 1);
    assert_int_equal(cpu_quota_get_thread_limit("."), 0);
}

TEST(partitions_of_a_mask_are_disjoint_and_cover_it) {
    constexpr int MASK_SIZE = 7;
    cpu_set_t mask = {};
    for (int index = 0; index < MASK_SIZE; index++) {
        CPU_SET(3 * index + 1, &mask);
    }
    for (int part_count = 1; part_count <= MASK_SIZE; part_count++) {
        cpu_set_t united = {};
        int total_count = 0;
        for (int part_index = 0; part_index < part_count; part_index++) {
            cpu_set_t part = affinity_get_partition(&mask, part_index, part_count);
            assert_true(CPU_COUNT(&part) >= MASK_SIZE / part_count);
            total_count += CPU_COUNT(&part);
            CPU_OR(&united, &united, &part);
        }
        assert_int_equal(total_count, MASK_SIZE);
        assert_true(CPU_EQUAL(&united, &mask));
    }
}

RUN_CASES(CASE(quota_of_version2_is_the_smallest_of_the_ancestors_rounded_up),
          CASE(quota_of_version1_is_found_at_the_root_of_a_container),
          CASE(quota_limits_only_the_default_thread_count),
          CASE(partitions_of_a_mask_are_disjoint_and_cover_it))
