#include "experiments/store/machine.h"

#include <stdio.h>

#include "core/base/string_buffer.h"
#include "nn/math/matrix.h"

#define COPY_TRUNCATED(array, text) snprintf(array, sizeof(array), "%s", text)

Machine machine_get_current(Precision precision) {
    Machine machine = {.precision = precision, .thread_count = cpu_get_thread_count()};
    COPY_TRUNCATED(machine.alba_version, ALBA_VERSION);
    COPY_TRUNCATED(machine.compiler_version, __VERSION__);
    COPY_TRUNCATED(machine.library_version, onednn_get_version().text);
    COPY_TRUNCATED(machine.cpu_name, cpu_get_model_name());
    COPY_TRUNCATED(machine.isa_name, cpu_get_isa_name(cpu_get_isa()));
    return machine;
}

bool machine_equals(const Machine *left, const Machine *right) {
    return string_equals(left->alba_version, right->alba_version) &&
           string_equals(left->compiler_version, right->compiler_version) &&
           string_equals(left->library_version, right->library_version) &&
           string_equals(left->cpu_name, right->cpu_name) &&
           string_equals(left->isa_name, right->isa_name) && left->precision == right->precision &&
           left->thread_count == right->thread_count;
}

Json *machine_to_json(const Machine *machine) {
    Json *json = json_create_object();
    json_add_string(json, "alba", machine->alba_version);
    json_add_string(json, "compiler", machine->compiler_version);
    json_add_string(json, "library", machine->library_version);
    json_add_string(json, "cpu", machine->cpu_name);
    json_add_string(json, "isa", machine->isa_name);
    json_add_string(json, "precision", precision_get_name(machine->precision));
    json_add_number(json, "threads", machine->thread_count);
    return json;
}

Machine machine_from_json(const Json *json) {
    Machine machine = {
        .precision = precision_from_name(json_get_string(json, "precision")),
        .thread_count = json_get_int(json, "threads"),
    };
    COPY_TRUNCATED(machine.alba_version, json_get_string(json, "alba"));
    COPY_TRUNCATED(machine.compiler_version, json_get_string(json, "compiler"));
    COPY_TRUNCATED(machine.library_version, json_get_string(json, "library"));
    COPY_TRUNCATED(machine.cpu_name, json_get_string(json, "cpu"));
    COPY_TRUNCATED(machine.isa_name, json_get_string(json, "isa"));
    return machine;
}
