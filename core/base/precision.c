#include "core/base/precision.h"

#include "core/base/cpu.h"
#include "core/base/string_buffer.h"

static const char *const SETTING_NAMES[] = {"auto", "f32", "bf16", "int16", "int8"};

Precision precision_setting_resolve(PrecisionSetting setting) {
    if (setting == PRECISION_SETTING_AUTO) {
        return cpu_has_fast_bf16() ? PRECISION_BF16 : PRECISION_F32;
    }
    if (setting == PRECISION_SETTING_INT8) {
        return PRECISION_INT16;
    }
    return (Precision)(setting - PRECISION_SETTING_F32);
}

PrecisionSetting precision_to_setting(Precision precision) {
    return (PrecisionSetting)(PRECISION_SETTING_F32 + precision);
}

const char *precision_setting_get_name(PrecisionSetting setting) {
    return SETTING_NAMES[setting];
}

Precision precision_from_name(const char *name) {
    for (Precision precision = 0; precision < PRECISION_COUNT; precision++) {
        if (string_equals(name, precision_get_name(precision))) {
            return precision;
        }
    }
    return PRECISION_F32;
}

const char *precision_get_name(Precision precision) {
    return precision_setting_get_name(precision_to_setting(precision));
}

NetworkPrecision network_precision_resolve(PrecisionSetting setting, Backend backend) {
    return (NetworkPrecision){
        .setting = setting, .resolved = precision_setting_resolve(setting), .backend = backend};
}

Hash network_precision_extend_key(NetworkPrecision precision, Hash key) {
    key = hash_string(key, precision_setting_get_name(precision.setting));
    return precision.backend == BACKEND_AUTO ? key : hash_number(key, precision.backend);
}

static bool is_supported_by_onednn(Precision precision) {
    return precision == PRECISION_F32 ||
           (precision == PRECISION_BF16 && cpu_get_isa() >= ISA_AVX512);
}

bool backend_check_precision(Backend backend, PrecisionSetting setting, Error *error) {
    if (backend == BACKEND_ONEDNN && !is_supported_by_onednn(precision_setting_resolve(setting))) {
        return error_set_invalid_input(error,
                                       "the backend onednn supports the precision f32, and bf16 "
                                       "with AVX-512; it cannot compute %s on this CPU",
                                       precision_setting_get_name(setting));
    }
    return true;
}

bool backend_uses_onednn(Backend backend, Precision precision) {
    if (backend == BACKEND_AUTO) {
        return precision == PRECISION_BF16 && cpu_has_amx();
    }
    return backend == BACKEND_ONEDNN && is_supported_by_onednn(precision);
}
