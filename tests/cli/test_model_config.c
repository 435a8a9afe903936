// Each key of a model's config files is applied or refused by name, and so is each tensor.
#include "core/options/assignment.h"
#include "tests/support/model_fixtures.h"
#include "tests/support/program.h"

#define EMBED "embed --dataset images --model ./model --set precision=f32 "
#define STATISTICS "\"image_mean\": [0.5, 0.5, 0.5], \"image_std\": [0.25, 0.25, 0.25]"
#define SIZES "\"size\": {\"shortest_edge\": 32}, \"crop_size\": {\"height\": 32, \"width\": 32}"

// Valid files, which a test changes by an assignment as for --set.
static constexpr char TIMM_CONFIG[] = "{\"pretrained_cfg\": {\"input_size\": [3, 32, 32]}}";
static constexpr char PREPROCESSOR[] = "{" SIZES ", " STATISTICS "}";

static void write_config(const char *file_name, const char *base_text, const char *assignment) {
    Json *config = track_json(json_parse_trusted(base_text));
    ASSERT_SUCCESS(options_apply_assignment(config, assignment, &error));
    ASSERT_SUCCESS(file_create_directory("model", &error));
    ASSERT_SUCCESS(json_write(FORMAT("model/%s", file_name), config, &error));
}

static void expect_keys_refused(const char *file_name, const char *base_text,
                                const char *const *assignments, int assignment_count) {
    for (int i = 0; i < assignment_count; i++) {
        write_config(file_name, base_text, assignments[i]);
        const char *key_path = FORMAT(".%.*s", (int)strcspn(assignments[i], "="), assignments[i]);
        RUN_EXPECT_USAGE_ERROR(FORMAT("\"%s\"", strrchr(key_path, '.') + 1),
                               EMBED "--out rows.npy");
    }
}

static void write_transformer_and_images() {
    write_class_images("images", 1);
    write_tiny_transformer("model", nullptr);
}

TEST(transformer_config_with_unsupported_key_is_refused_by_name) {
    static const char *const ASSIGNMENTS[] = {
        "model_type=beit",
        "num_register_tokens=4",
        "hidden_act=mish",
        "use_swiglu_ffn=true",
        "qkv_bias=false",
        "num_hidden_layers=2",
        "num_attention_heads=2",
        "hidden_size=128",
        "head_dim=32",
        "mlp_ratio=4",
        "patch_size=[8,4]",
        "image_size=64",
        "num_channels=1",
        "layer_norm_eps=0",
        "auto_map={}",
        "global_pool=avg",
        "model_args.global_pool=map",
        "architecture=vit_base_patch16_clip_quickgelu_224",
        "architecture=vit_base_patch16_gap_224",
        "architecture=vit_small_patch16_224", // 6 heads
        "model_args.act_layer=prelu",
        "model_args.num_heads=4",
        "model_args.fc_norm=true",
        "model_args.img_size=64",
        "model_args.new_argument=1",
        "pretrained_cfg.crop_mode=border",
        "pretrained_cfg.interpolation=lanczos",
        "pretrained_cfg.input_size=[3,32,64]",
        "pretrained_cfg.input_size=[3,36,36]",
        "pretrained_cfg.crop_pct=1.15",
        "pretrained_cfg.mean=[0.5]",
        "pretrained_cfg.new_key=1",
    };
    write_transformer_and_images();
    expect_keys_refused("config.json", TIMM_CONFIG, ASSIGNMENTS, COUNT_OF(ASSIGNMENTS));
}

TEST(preprocessor_with_unsupported_key_is_refused_by_name) {
    static const char *const ASSIGNMENTS[] = {
        "do_center_crop=1",
        "do_resize=false",
        "do_pad=true",
        "do_flip_channel_order=true",
        "do_normalize=0",
        "resample=1",
        "rescale_factor=-1",
        "crop_pct=0.9",
        "size={\"height\":32,\"width\":48}",
        "size={\"shortest_edge\":32,\"longest_edge\":40}",
        "size=16",
        "crop_size={\"height\":32,\"width\":16}",
        "image_processor_type=EfficientNetImageProcessor",
    };
    write_transformer_and_images();
    expect_keys_refused("preprocessor_config.json", PREPROCESSOR, ASSIGNMENTS,
                        COUNT_OF(ASSIGNMENTS));
}

TEST(resnet_config_with_unsupported_key_is_refused_by_name) {
    static const char *const ASSIGNMENTS[] = {
        "architecture=resnetblur18",   "global_pool=max",          "model_args.act_layer=silu",
        "model_args.output_stride=16", "model_args.aa_layer=blur", "model_args.avg_down=true",
    };
    write_class_images("images", 1);
    write_resnet("model", nullptr);
    expect_keys_refused("config.json", TIMM_CONFIG, ASSIGNMENTS, COUNT_OF(ASSIGNMENTS));
}

static bool rows_are_equal(const char *file_name, const char *left_config,
                           const char *right_config) {
    write_text(FORMAT("model/%s", file_name), left_config);
    RUN_EXPECT_SUCCESS(EMBED "--out left.npy");
    write_text(FORMAT("model/%s", file_name), right_config);
    RUN_EXPECT_SUCCESS(EMBED "--out right.npy");
    return files_are_equal("left.npy", "right.npy");
}

TEST(preprocessor_keys_give_the_rows_of_their_equivalents) {
    static const char *const EQUIVALENTS[][2] = {
        {"{" SIZES ", " STATISTICS ", \"do_normalize\": false}",
         "{" SIZES ", \"image_mean\": [0, 0, 0], \"image_std\": [1, 1, 1]}"},
        {"{" SIZES ", \"do_rescale\": false, \"image_mean\": [127.5, 127.5, 127.5], "
         "\"image_std\": [63.75, 63.75, 63.75]}",
         PREPROCESSOR},
        {"{" SIZES ", \"rescale_factor\": 0.00784313725490196, \"image_mean\": [1, 1, 1], "
         "\"image_std\": [0.5, 0.5, 0.5]}",
         PREPROCESSOR},
        {"{\"size\": 32, \"crop_size\": 32, \"resample\": 3, " STATISTICS "}", PREPROCESSOR},
        {"{\"size\": [32, 32], \"do_center_crop\": false, \"crop_size\": 24, " STATISTICS "}",
         "{\"size\": 32, \"resample\": 3, \"image_processor_type\": "
         "\"ViTImageProcessor\", " STATISTICS "}"},
    };
    write_transformer_and_images();
    for (int i = 0; i < COUNT_OF(EQUIVALENTS); i++) {
        EXPECT(rows_are_equal("preprocessor_config.json", EQUIVALENTS[i][0], EQUIVALENTS[i][1]),
               "other rows for %s", EQUIVALENTS[i][0]);
    }
    assert_false(rows_are_equal("preprocessor_config.json", PREPROCESSOR,
                                "{" SIZES ", " STATISTICS ", \"resample\": 2}"));
}

TEST(config_keys_give_the_rows_of_their_equivalents) {
    static const char *const EQUIVALENTS[] = {
        "{\"pretrained_cfg\": {\"input_size\": [3, 32, 32], \"interpolation\": \"bicubic\", "
        "\"crop_pct\": 0.875, \"tag\": \"a\"}, \"layer_norm_eps\": 1e-6, \"id2label\": {}}",
        "{\"pretrained_cfg\": {\"input_size\": [3, 64, 64], \"fixed_input_size\": true}, "
        "\"architecture\": \"vit_small_patch16_224\", "
        "\"model_args\": {\"img_size\": 32, \"num_heads\": 1, \"drop_path_rate\": 0.1}}",
    };
    write_transformer_and_images();
    for (int i = 0; i < COUNT_OF(EQUIVALENTS); i++) {
        EXPECT(rows_are_equal("config.json", EQUIVALENTS[i], TIMM_CONFIG), "other rows for %s",
               EQUIVALENTS[i]);
    }
    assert_false(rows_are_equal("config.json", "{}", "{\"layer_norm_eps\": 0.5}"));
    // The row cache must distinguish these too.
    assert_false(rows_are_equal("config.json", "{}", "{\"hidden_act\": \"relu\"}"));
    assert_false(rows_are_equal(
        "config.json", "{}", "{\"model_args\": {\"global_pool\": \"avg\", \"fc_norm\": false}}"));
}

TEST(unused_tensor_is_refused_unless_it_is_a_head) {
    static const char *const MODULES[] = {"fc_norm", "blocks.0.attn.k_norm", "blocks.2.norm1"};
    write_class_images("images", 1);
    write_config("config.json", TIMM_CONFIG, "num_classes=64");
    for (int i = 0; i < COUNT_OF(MODULES); i++) {
        write_tiny_transformer("model", MODULES[i]);
        RUN_EXPECT_USAGE_ERROR(MODULES[i], EMBED "--out rows.npy");
    }
    write_tiny_transformer("model", "head");
    RUN_EXPECT_SUCCESS(EMBED "--out rows.npy");
    write_resnet("model", "conv1");
    RUN_EXPECT_USAGE_ERROR("conv1.bias", EMBED "--out rows.npy");
    write_resnet("model", "fc");
    RUN_EXPECT_SUCCESS(EMBED "--out rows.npy");
}

RUN_CASES(CASE(transformer_config_with_unsupported_key_is_refused_by_name),
          CASE(preprocessor_with_unsupported_key_is_refused_by_name),
          CASE(resnet_config_with_unsupported_key_is_refused_by_name),
          CASE(preprocessor_keys_give_the_rows_of_their_equivalents),
          CASE(config_keys_give_the_rows_of_their_equivalents),
          CASE(unused_tensor_is_refused_unless_it_is_a_head))
