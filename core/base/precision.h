// The arithmetic of networks: its precision, and the library that computes it.
#pragma once

#include "core/base/error.h"
#include "core/base/hash.h"

// What a ResNet computes in.
typedef enum {
    PRECISION_F32,
    PRECISION_BF16,
    PRECISION_INT16, // bf16 tensors, multiplied as int16
    PRECISION_COUNT
} Precision;

// What the user asked for, in the order of PRECISION_SETTING_CHOICES.
typedef enum : int {
    PRECISION_SETTING_AUTO,
    PRECISION_SETTING_F32,
    PRECISION_SETTING_BF16,
    PRECISION_SETTING_INT16,
    PRECISION_SETTING_INT8 // for transformers; a ResNet takes int16
} PrecisionSetting;
#define PRECISION_SETTING_CHOICES "auto|f32|bf16|int16|int8"

// In the order of BACKEND_CHOICES.
typedef enum : int {
    BACKEND_AUTO,
    BACKEND_NATIVE,
    BACKEND_ONEDNN
} Backend;
#define BACKEND_CHOICES "auto|native|onednn"

typedef struct {
    PrecisionSetting setting; // what store keys name, so that "auto" is one experiment on any CPU
    Precision resolved;
    Backend backend;
} NetworkPrecision;

// PRECISION_SETTING_AUTO gives bf16 only where the CPU multiplies it faster than f32.
Precision precision_setting_resolve(PrecisionSetting setting);
PrecisionSetting precision_to_setting(Precision precision);
const char *precision_setting_get_name(PrecisionSetting setting);
// The inverse of precision_get_name. An unknown name gives f32.
Precision precision_from_name(const char *name);
const char *precision_get_name(Precision precision);

NetworkPrecision network_precision_resolve(PrecisionSetting setting, Backend backend);
// Extends a store key by the two settings.
Hash network_precision_extend_key(NetworkPrecision precision, Hash key);

// Fails if `backend` is BACKEND_ONEDNN, and oneDNN cannot compute `setting` on this CPU.
[[nodiscard]] bool backend_check_precision(Backend backend, PrecisionSetting setting, Error *error);
// BACKEND_AUTO takes oneDNN for bf16 on a CPU with AMX, which the native kernels do not use.
bool backend_uses_onednn(Backend backend, Precision precision);
