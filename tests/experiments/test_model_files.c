// Model descriptions, and the keys of model files and of pretrainings.
#include "data/datasets/registry.h"
#include "experiments/embeddings/embedder.h"
#include "experiments/embeddings/registry.h"
#include "experiments/models/model_file.h"
#include "experiments/models/pretraining_plan.h"
#include "experiments/store/store.h"
#include "nn/objectives/registry.h"
#include "tests/support/model_fixtures.h"

#define PREPROCESSING_TEXT                                                                         \
    "\"preprocessing\":{\"size\":28,\"resize\":32,\"interpolation\":\"bicubic\",\"mean\":[0.5],"   \
    "\"std\":[0.25]}"

static const char *format_description(const ModelDescription *description) {
    Json *json = track_json(model_description_to_json(description));
    return allocation_list_add(&scratch, json_format(json));
}

TEST(description_with_backbone_round_trips_to_the_same_text) {
    static const char *const TEXTS[] = {
        "{\"format\":1,\"model\":\"resnet18\",\"classes\":[\"a\",\"b\"],\"labeled\":7,\"bit_"
        "depth\":12,\"stem\":\"full\"," PREPROCESSING_TEXT "}",
        "{\"format\":1,\"model\":\"simclr\",\"stem\":\"pooled\"," PREPROCESSING_TEXT
        ",\"training\":{\"batch\":4}}",
    };
    for (int index = 0; index < COUNT_OF(TEXTS); index++) {
        Json *json = track_json(json_parse_trusted(TEXTS[index]));
        ModelDescription description;
        ASSERT_SUCCESS(model_description_from_json(json, &description, &error));
        ASSERT_SUCCESS(model_description_parse_backbone(&description, &error));
        assert_string_equal(format_description(&description), TEXTS[index]);
        model_description_deinit(&description);
    }
}

TEST(description_of_newer_format_is_rejected) {
    ModelDescription description;
    Json *json = track_json(json_parse_trusted("{\"format\": 2}"));
    assert_false(model_description_from_json(json, &description, &error));
    assert_int_equal(error.code, ERROR_INVALID_INPUT);
    EXPECT_CONTAINS(error.message, "newer alba");
}

TEST(model_hash_does_not_depend_on_checksum_or_provenance) {
    Parameters parameters = {};
    parameters_add(
        &parameters, "fc",
        (Parameter){.name = "bias", .rank = 1, .shape = {3}, .initializer = INITIALIZER_ONES});
    parameters_allocate(&parameters);
    parameters_initialize_values(&parameters, rng_create(1));
    ModelDescription description = {.kind = "linear"};
    ModelProvenance provenance = {.is_pretrained = true, .loss = 1};
    ASSERT_SUCCESS(model_file_write("checked", &parameters, &description, &provenance, &error));
    Json *metadata = track_json(json_create_object());
    json_add_string(metadata, "format", "pt");
    json_add_string(metadata, MODEL_DESCRIPTION_ENTRY, format_description(&description));
    ASSERT_SUCCESS(parameters_save(&parameters, metadata, "plain", &error));
    parameters_deinit(&parameters);

    ModelFiles files;
    ASSERT_SUCCESS(model_files_open("checked", &files, &error));
    ByteView plain = read_bytes("plain");
    assert_true(
        hash_equals(model_files_hash(&files), hash_bytes((Hash){}, plain.data, plain.size)));
    model_files_close(&files);
}

static Hash compute_plan_key(const PretrainingRequest *request) {
    [[gnu::cleanup(pretraining_plan_deinit)]] PretrainingPlan plan = {};
    ASSERT_SUCCESS(pretraining_plan_init(&plan, request, &error));
    return plan.key;
}

TEST(pretraining_key_of_flipped_directory_omits_the_mirror_option) {
    static const int IDS[] = {0, 1, 2, 3};
    write_class_images("images", 2);
    Dataset *dataset = dataset_open_directory("images", LAYOUT_CLASSES, &error);
    ASSERT_SUCCESS(dataset);
    Hash expected = hash_string(
        store_create_key("simclr"),
        "{\"batch\":4,\"learning_rate\":0.08,\"weight_decay\":0.0005,\"temperature\":0.2,"
        "\"stem\":\"imagenet\",\"quick_start\":true,\"size\":64,\"epochs\":200,\"seed\":1}");
    expected = hash_string(hash_string(expected, "auto"), "folder");
    expected = hash_join(expected, image_set_hash_images(&dataset->images, IDS, COUNT_OF(IDS)));
    Json *options =
        track_json(json_parse_trusted("{\"stem\": \"imagenet\", \"size\": 64, \"seed\": 1}"));
    PretrainingRequest request = {
        .method = pretraining_find_method("simclr"),
        .options = options,
        .images = &dataset->images,
        .training_images = {.ids = IDS, .count = COUNT_OF(IDS)},
    };
    assert_false(hash_equals(compute_plan_key(&request), expected));
    json_add_bool(options, "mirror", true);
    assert_true(hash_equals(compute_plan_key(&request), expected));
    dataset_close(dataset);
}

TEST(resnet_cache_key_follows_resolved_precision_and_store_keys_do_not) {
    write_class_images("images", 1);
    write_resnet("model", nullptr);
    Dataset *dataset = dataset_open_directory("images", LAYOUT_FLAT, &error);
    const Json *options =
        track_json(json_parse_trusted("{\"method\": \"vit\", \"model\": \"./model\"}"));
    EmbeddingConfig config = {};
    ASSERT_SUCCESS(embedding_config_init(&config, options, nullptr, &error));
    EmbedderRequest request = {
        .config = &config,
        .images = &dataset->images,
        .precision = {.setting = PRECISION_SETTING_AUTO, .resolved = PRECISION_F32},
    };
    Embedder *f32 = embedder_create(request, &error);
    request.precision.resolved = PRECISION_BF16;
    Embedder *bf16 = embedder_create(request, &error);
    ASSERT_SUCCESS(f32 && bf16);
    assert_false(hash_equals(f32->cache_key, bf16->cache_key));
    assert_true(hash_equals(f32->key, bf16->key));
    assert_true(hash_equals(f32->rows_key, bf16->rows_key));
    embedder_destroy(f32);
    embedder_destroy(bf16);
    embedding_config_deinit(&config);
    dataset_close(dataset);
}

RUN_CASES(CASE(description_with_backbone_round_trips_to_the_same_text),
          CASE(description_of_newer_format_is_rejected),
          CASE(model_hash_does_not_depend_on_checksum_or_provenance),
          CASE(pretraining_key_of_flipped_directory_omits_the_mirror_option),
          CASE(resnet_cache_key_follows_resolved_precision_and_store_keys_do_not))
