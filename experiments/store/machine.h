// The build, the CPU and the thread count: what bit-identical results depend on.
#pragma once

#include "core/base/cpu.h"
#include "core/formats/json.h"

// A plain value. Longer strings are truncated.
typedef struct {
    char alba_version[32];
    char compiler_version[128];
    char library_version[64]; // oneDNN's
    char cpu_name[128];
    char isa_name[32];
    Precision precision;
    int thread_count;
} Machine;

// This process, with the current context's instruction set and thread count.
Machine machine_get_current(Precision precision);
bool machine_equals(const Machine *left, const Machine *right);

Json *machine_to_json(const Machine *machine);
Machine machine_from_json(const Json *json);
