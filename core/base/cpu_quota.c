#include "core/base/cpu_quota.h"

#include <limits.h>
#include <omp.h>
#include <stdio.h>

#include "core/base/memory.h"
#include "core/base/string_buffer.h"

constexpr char CGROUP_DIRECTORY[] = "/sys/fs/cgroup";
constexpr int NO_QUOTA = INT_MAX;

// Returns "" if the file cannot be read. The caller frees the result.
static char *read_kernel_file(const char *directory, const char *name) {
    AUTO_FREE char *path = string_format("%s/%s", directory, name);
    StringBuffer content = {};
    string_buffer_append_string(&content, "");
    FILE *file = fopen(path, "re");
    if (file) {
        char chunk[4096];
        while (fgets(chunk, sizeof chunk, file)) {
            string_buffer_append_string(&content, chunk);
        }
        fclose(file);
    }
    return content.data;
}

// "QUOTA PERIOD" in microseconds. Without a limit, QUOTA is "max" in v2 and -1 in v1.
static int parse_quota(const char *text) {
    char *end;
    long quota = strtol(text, &end, 10);
    long period = strtol(end, nullptr, 10);
    return quota > 0 && period > 0 ? (int)MIN((quota - 1) / period + 1, NO_QUOTA) : NO_QUOTA;
}

static int read_directory_quota(const char *directory, bool is_version2) {
    if (is_version2) {
        AUTO_FREE char *text = read_kernel_file(directory, "cpu.max");
        return parse_quota(text);
    }
    AUTO_FREE char *quota = read_kernel_file(directory, "cpu.cfs_quota_us");
    AUTO_FREE char *period = read_kernel_file(directory, "cpu.cfs_period_us");
    AUTO_FREE char *text = string_format("%s %s", quota, period);
    return parse_quota(text);
}

// A container may mount its own cgroup as the root, so the directories below that can be absent.
// Overwrites `cgroup_path`.
static int read_hierarchy_quota(const char *root_directory, char *cgroup_path, bool is_version2) {
    int min_quota = NO_QUOTA;
    for (char *end = strchr(cgroup_path, '\0'); end; end = strrchr(cgroup_path, '/')) {
        *end = '\0';
        AUTO_FREE char *directory = string_format("%s%s%s%s", root_directory, CGROUP_DIRECTORY,
                                                  is_version2 ? "" : "/cpu", cgroup_path);
        int quota = read_directory_quota(directory, is_version2);
        min_quota = MIN(min_quota, quota);
    }
    return min_quota;
}

int cpu_quota_read(const char *root_directory) {
    AUTO_FREE char *content = read_kernel_file(root_directory, "proc/self/cgroup");
    int min_quota = NO_QUOTA;
    // Each line is "ID:CONTROLLERS:PATH", where v2 has no controllers.
    for (char *remainder = content; remainder;) {
        char *line = strsep(&remainder, "\n");
        strsep(&line, ":");
        const char *controllers = strsep(&line, ":");
        if (!line) {
            continue;
        }
        AUTO_FREE char *controller_list = string_format(",%s,", controllers);
        if (!*controllers || strstr(controller_list, ",cpu,")) {
            int quota = read_hierarchy_quota(root_directory, line, !*controllers);
            min_quota = MIN(min_quota, quota);
        }
    }
    return min_quota == NO_QUOTA ? 0 : min_quota;
}

int cpu_quota_get_thread_limit(const char *root_directory) {
    int thread_count = omp_get_max_threads();
    if (getenv("OMP_NUM_THREADS") || thread_count != omp_get_num_procs()) {
        return 0;
    }
    int quota = cpu_quota_read(root_directory);
    return quota < thread_count ? quota : 0;
}
