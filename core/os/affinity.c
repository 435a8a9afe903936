#include "core/os/affinity.h"

#include <omp.h>

#include "core/base/cpu.h"
#include "core/base/memory.h"
#include "core/os/file.h"

constexpr size_t MAX_TOPOLOGY_FILE_BYTES = 1 << 16;

typedef struct {
    int package_id;
    int first_sibling_id; // of the hardware threads of its core
    int id;
} LogicalCpu;

cpu_set_t affinity_get_process_mask(void) {
    cpu_set_t mask = {};
    for (int place = 0; place < omp_get_num_places(); place++) {
        int cpu_count = omp_get_place_num_procs(place);
        AUTO_FREE int *ids = NEW(int, cpu_count);
        omp_get_place_proc_ids(place, ids);
        for (int index = 0; index < cpu_count; index++) {
            CPU_SET(ids[index], &mask);
        }
    }
    if (omp_get_num_places() == 0 && sched_getaffinity(0, sizeof mask, &mask) != 0) {
        return (cpu_set_t){};
    }
    return mask;
}

// The first number in a file of the CPU's topology; 0 where the kernel does not show it.
static int read_topology_number(int cpu_id, const char *name) {
    AUTO_FREE char *path = string_format("/sys/devices/system/cpu/cpu%d/topology/%s", cpu_id, name);
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer content = {};
    Error ignored; // the CPUs are then ordered by id
    if (!file_read(path, MAX_TOPOLOGY_FILE_BYTES, &content, &ignored)) {
        return 0;
    }
    return (int)strtol(content.data, nullptr, 10);
}

static int compare_cpus(const void *left_pointer, const void *right_pointer) {
    const LogicalCpu *left = left_pointer;
    const LogicalCpu *right = right_pointer;
    if (left->package_id != right->package_id) {
        return left->package_id - right->package_id;
    }
    if (left->first_sibling_id != right->first_sibling_id) {
        return left->first_sibling_id - right->first_sibling_id;
    }
    return left->id - right->id;
}

cpu_set_t affinity_get_partition(const cpu_set_t *mask, int part_index, int part_count) {
    // Unbound threads are balanced best by the scheduler. Bound ones would all take the first CPU.
    if (CPU_COUNT(mask) == 0 || (part_count > CPU_COUNT(mask) && omp_get_num_places() == 0)) {
        return *mask;
    }
    AUTO_FREE LogicalCpu *cpus = NEW(LogicalCpu, CPU_COUNT(mask));
    int cpu_count = 0;
    for (int id = 0; id < CPU_SETSIZE; id++) {
        if (CPU_ISSET(id, mask)) {
            cpus[cpu_count++] = (LogicalCpu){
                .package_id = read_topology_number(id, "physical_package_id"),
                .first_sibling_id = read_topology_number(id, "thread_siblings_list"),
                .id = id,
            };
        }
    }
    qsort(cpus, cpu_count, sizeof *cpus, compare_cpus);
    Range range = range_get_partition(cpu_count, part_index, part_count);
    cpu_set_t part = {};
    for (int index = range.first; index < MAX(range.end, range.first + 1); index++) {
        CPU_SET(cpus[index].id, &part);
    }
    return part;
}
