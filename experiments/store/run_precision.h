// Gives the precision "auto" one meaning for a whole run, whichever CPUs compute its tasks.
#pragma once

#include "core/base/cpu.h"
#include "experiments/store/store.h"

typedef struct {
    Precision resolved;
    // The store holds networks of both precisions under the keys of "auto". Keys then name the
    // resolved precision, so that none of those networks is used.
    bool is_named_in_keys;
} RunPrecision;

// What "auto" means in `output_directory`: the pinned precision, else that of its finished tasks,
// else this CPU's. Writes nothing.
[[nodiscard]] bool run_precision_read(const char *output_directory, const Store *store,
                                      RunPrecision *precision, Error *error);
// Pins `precision`, or replaces it by the one that another process has pinned since it was read.
[[nodiscard]] bool run_precision_pin(const Store *store, RunPrecision *precision, Error *error);
