// The CPUs that this process may use, and their division among child processes.
#pragma once

#include <sched.h>

// Under OMP_PROC_BIND, the calling thread's own mask is only its OpenMP place; this is the union of
// all places. The mask is empty if the machine has more than CPU_SETSIZE CPUs.
cpu_set_t affinity_get_process_mask(void);

// One of `part_count` disjoint parts of `mask`, whose sizes differ by at most 1. The hardware
// threads of a core, and the cores of a package, stay together as far as those sizes allow. If
// there are more parts than CPUs, they overlap.
cpu_set_t affinity_get_partition(const cpu_set_t *mask, int part_index, int part_count);
