// Two small experiments, and glob helpers, for the tests of `alba run`.
#pragma once

#include <glob.h>

#include "tests/support/dataset_fixtures.h"
#include "tests/support/program.h"

constexpr char RESNET_CONFIG[] =
    "{\"dataset\": \"mnist\", \"learner\": {\"epochs\": 1, \"batch\": 16}, \"seeds\": 1,"
    " \"budgets\": [{\"initial\": 17, \"query\": 4}],"
    " \"strategies\": [\"random\", \"least-confidence\", \"margin\", \"entropy\", \"coreset\","
    " \"badge\"]}";
constexpr char LINEAR_CONFIG[] =
    "{\"dataset\": \"mnist\", \"learner\": \"linear\", \"embedding\": \"pixels\", \"seeds\": 2,"
    " \"strategies\": [\"random\", \"margin\"],"
    " \"budgets\": [{\"initial\": 0, \"query\": 10, \"rounds\": 2},"
    " {\"initial\": 20, \"query\": 5}]}";

// Writes `config` as config.json, and a data set of 70 training and 30 test images.
static inline void write_mnist_experiment(const char *config) {
    write_mnist_dataset(70, 30);
    write_text("config.json", config);
}

// Runs that experiment into the directory "baseline", and returns its results.csv.
static inline char *run_baseline_experiment(const char *config) {
    write_mnist_experiment(config);
    RUN_EXPECT_SUCCESS("run config.json --out baseline");
    return read_text("baseline/results.csv");
}

static inline int count_matching_paths(const char *pattern) {
    glob_t matches = {};
    glob(pattern, 0, nullptr, &matches);
    int match_count = (int)matches.gl_pathc;
    globfree(&matches);
    return match_count;
}

static inline char *find_first_path(const char *pattern) {
    glob_t matches;
    assert_int_equal(glob(pattern, 0, nullptr, &matches), 0);
    char *path = FORMAT("%s", matches.gl_pathv[0]);
    globfree(&matches);
    return path;
}

static inline char *find_unique_path(const char *pattern) {
    assert_int_equal(count_matching_paths(pattern), 1);
    return find_first_path(pattern);
}

static inline char *read_unique_file(const char *pattern) {
    return read_text(find_unique_path(pattern));
}
