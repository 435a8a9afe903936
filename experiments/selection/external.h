// Runs the program of the `external` strategy: writes the pool as files, and parses its output.
#pragma once

#include "al/selection/strategy.h"

// See PoolSource.run_program.
[[nodiscard]] bool external_run_program(const SelectionRequest *request, int *selected_indices,
                                        Error *error);
