// The architecture of a ResNet: its stem, its block type and the depth of each stage.
#pragma once

#include "core/formats/safetensors.h"

typedef enum : int {
    STEM_POOLED,  // 3x3, then a max-pool: the MiSAL classifier's
    STEM_FULL,    // 3x3: SimCLR's, and the usual one for CIFAR
    STEM_IMAGENET // 7x7 with stride 2, then a max-pool
} StemKind;

// For an OPTION_CHOICE that binds to a StemKind.
#define STEM_CHOICES "pooled|full|imagenet"

typedef struct [[gnu::designated_init]] {
    const char *name;
    int kernel_size;
    int stride;
    bool has_max_pool;
} StemSpec;

const StemSpec *stem_get_spec(StemKind stem);
const char *stem_get_name(StemKind stem);
[[nodiscard]] bool stem_parse_name(const char *name, StemKind *stem, Error *error);

constexpr int RESNET_STAGE_COUNT = 4;
constexpr int RESNET_MAX_BRANCH_LENGTH = 3;

// One convolution of a residual branch.
typedef struct [[gnu::designated_init]] {
    int kernel_size;
    // The output channel count, as a multiple of the stage's base channel count.
    int channel_multiplier;
    // Whether it applies the block's stride; the others have stride 1.
    bool is_strided;
} BranchConvSpec;

// A block computes relu(branch(x) + shortcut(x)). Each convolution is followed by a batch norm and,
// except for the branch's last, by a ReLU.
typedef struct [[gnu::designated_init]] {
    int branch_length; // at least 2
    BranchConvSpec branch[RESNET_MAX_BRANCH_LENGTH];
} ResNetBlockType;

typedef struct [[gnu::designated_init]] {
    const char *name; // for messages
    const ResNetBlockType *block_type;
    int depths[RESNET_STAGE_COUNT]; // the block count of each stage
} ResNetSpec;

extern const ResNetSpec RESNET_18;
extern const ResNetSpec RESNET_34;
extern const ResNetSpec RESNET_50;

// For an OPTION_CHOICE, whose index resnet_get_spec takes.
#define RESNET_CHOICES "resnet18|resnet34|resnet50"
const ResNetSpec *resnet_get_spec(int choice_index);
// The architecture that the tensors' names indicate. resnet_check_tensors confirms it.
const ResNetSpec *resnet_detect_spec(const Safetensors *tensors);

// The position and the dimensions of one block.
typedef struct {
    int stage_index;
    int index_in_stage;
    int stride;
    int base_channel_count;
    int output_channel_count;
    // Whether the shortcut is a 1x1 convolution rather than the identity.
    bool has_projection;
} ResNetBlockSpec;

int resnet_get_block_count(const ResNetSpec *spec);
ResNetBlockSpec resnet_get_block_spec(const ResNetSpec *spec, int block_index);
// The dimension of one image's feature vector.
int resnet_get_feature_count(const ResNetSpec *spec);

constexpr int RESNET_NAME_CAPACITY = 32;

// torchvision's module names for a convolution and its batch norm.
typedef struct {
    char conv[RESNET_NAME_CAPACITY];
    char batch_norm[RESNET_NAME_CAPACITY];
} ResNetLayerNames;

ResNetLayerNames resnet_get_stem_names(void);
ResNetLayerNames resnet_get_branch_names(const ResNetBlockSpec *block, int conv_index);
ResNetLayerNames resnet_get_projection_names(const ResNetBlockSpec *block);

// Fails if `tensors` has a tensor that `spec` would not use. A deeper ResNet's file contains every
// tensor of a shallower one, so loading alone would succeed.
[[nodiscard]] bool resnet_check_tensors(const ResNetSpec *spec, const Safetensors *tensors,
                                        Error *error);
