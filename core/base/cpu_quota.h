// The CPU time that a container or a service manager grants to this process through its cgroup.
#pragma once

// The smallest quota of the process's cgroup and its ancestors, in CPUs and rounded up, under
// cgroup v1 or v2. 0 if there is none. `root_directory` is "" for this machine's /proc and /sys.
int cpu_quota_read(const char *root_directory);

// OpenMP's default thread count is that of the affinity mask, which a quota does not change.
// Returns the quota if it is lower, and 0 if it is not or if the caller has set a thread count.
int cpu_quota_get_thread_limit(const char *root_directory);
