// Pins the output of the `alba` program for one instruction set (AVX2) and one thread.
// A difference means that results or store keys have changed; see snapshot.h to record new ones.
#include "tests/golden/snapshot.h"
#include "tests/support/matrix_fixtures.h"
#include "tests/support/model_fixtures.h"
#include "tests/support/program.h"

constexpr int ROW_COUNT = 120;
constexpr int DIMENSION = 8;
constexpr int CLASS_COUNT = 4;
constexpr int DROPOUT_SAMPLE_COUNT = 5;
constexpr int LABELED_COUNT = 16;
constexpr int SKIP_EXIT_STATUS = 77;

// A linear congruential generator: the inputs must not depend on libm or on vector kernels.
static int generate_integer(uint64_t *generator, int limit) {
    *generator = *generator * 6364136223846793005 + 1442695040888963407;
    return (int)((*generator >> 33) % (uint64_t)limit);
}

// Row i is in cluster i % CLASS_COUNT.
static void write_embeddings(const char *path) {
    uint64_t generator = 1;
    float *values = ALLOCATE(float, (ROW_COUNT * DIMENSION));
    for (int row = 0; row < ROW_COUNT; row++) {
        for (int column = 0; column < DIMENSION; column++) {
            int center = column == row % CLASS_COUNT ? 4096 : 0;
            int offset = generate_integer(&generator, 3001) - 1500;
            values[row * DIMENSION + column] = (float)(center + offset) / 4096;
        }
    }
    write_float_npy(path,
                    (Matrix){.data = values, .row_count = ROW_COUNT, .column_count = DIMENSION}, 0);
}

// A `sample_count` of 0 gives a two-dimensional array.
static void write_probabilities(const char *path, int sample_count) {
    uint64_t generator = 2;
    int row_count = sample_count > 0 ? sample_count * ROW_COUNT : ROW_COUNT;
    float *values = ALLOCATE(float, (row_count * CLASS_COUNT));
    for (int row = 0; row < row_count; row++) {
        float *probabilities = values + (size_t)row * CLASS_COUNT;
        float sum = 0;
        for (int label = 0; label < CLASS_COUNT; label++) {
            int limit = label == row % CLASS_COUNT ? 8000 : 1000;
            probabilities[label] = (float)(1 + generate_integer(&generator, limit));
            sum += probabilities[label];
        }
        for (int label = 0; label < CLASS_COUNT; label++) {
            probabilities[label] /= sum;
        }
    }
    Matrix matrix = {.data = values, .row_count = row_count, .column_count = CLASS_COUNT};
    write_float_npy(path, matrix, sample_count);
}

// PPM files, whose bytes depend on no encoder version, in one directory for each class.
static void write_images(void) {
    static const char *const class_names[] = {"red", "green", "blue"};
    static const char header[] = "P6\n20 16\n255\n";
    constexpr size_t header_bytes = sizeof header - 1;
    constexpr int sample_count = 20 * 16 * 3;
    uint64_t generator = 3;
    for (int image_index = 0; image_index < 24; image_index++) {
        int label = image_index % 3;
        uint8_t content[header_bytes + sample_count];
        memcpy(content, header, header_bytes);
        for (int i = 0; i < sample_count; i++) {
            int mean = i % 3 == label ? 60 : 0;
            content[header_bytes + i] = (uint8_t)(mean + generate_integer(&generator, 190));
        }
        const char *path = FORMAT("images/%s/%02d.ppm", class_names[label], image_index);
        write_bytes(path, content, sizeof content);
    }
}

static void write_selection_inputs(void) {
    write_embeddings("E.npy");
    write_probabilities("P.npy", 0);
    write_probabilities("passes.npy", DROPOUT_SAMPLE_COUNT);
    write_label_npy("Y.npy", ROW_COUNT, LABELED_COUNT, CLASS_COUNT);
    // The selected rows depend on every byte of the files that the external strategy receives.
    write_text("external.sh", "export LC_ALL=C\n"
                              "start=$(cat \"$1\"/* | cksum | cut -d' ' -f1)\n"
                              "od -An -v -td4 -w4 -j128 \"$1/unlabeled.npy\" |\n"
                              "tail -n +$((1 + start % 89)) | head -6\n");
}

typedef struct {
    const char *name;
    const char *flags;
    bool uses_only_probabilities;
} StrategyCase;

static const char FUZZY_FLAGS[] = "--set clustering.memberships=fuzzy";
static const StrategyCase STRATEGY_CASES[] = {
    {.name = "random", .uses_only_probabilities = true},
    {.name = "least-confidence", .uses_only_probabilities = true},
    {.name = "margin", .uses_only_probabilities = true},
    {.name = "entropy", .uses_only_probabilities = true},
    {.name = "dbal", .uses_only_probabilities = true},
    {.name = "bald", .uses_only_probabilities = true},
    {.name = "batchbald"},
    {.name = "batchbald", .flags = "--set candidates=40 --set labellings=50"},
    {.name = "coreset"},
    {.name = "badge"},
    {.name = "typiclust"},
    {.name = "inverse-typiclust"},
    {.name = "probcover"},
    {.name = "probcover", .flags = "--set delta=0.5 --set candidates=40"},
    {.name = "maxherding"},
    {.name = "uherding"},
    {.name = "dcom"},
    {.name = "bait"},
    {.name = "dropquery"},
    {.name = "alfamix", .flags = "--set epsilon=2"},
    {.name = "tcm"},
    {.name = "refine", .flags = "--set depth=2 --set batches=9"},
    {.name = "mix"},
    {.name = "misal", .flags = "--set folds=2"},
    {.name = "centroid", .flags = FUZZY_FLAGS},
    {.name = "border", .flags = FUZZY_FLAGS},
    {.name = "hybrid", .flags = FUZZY_FLAGS},
    {.name = "gscbs-entropy", .flags = FUZZY_FLAGS},
    {.name = "gscbs-confidence", .flags = FUZZY_FLAGS},
    {.name = "lscbs-entropy", .flags = FUZZY_FLAGS},
    {.name = "lscbs-confidence", .flags = FUZZY_FLAGS},
    {.name = "balanced"},
    {.name = "auto"},
    {.name = "auto", .flags = "--set candidates=40"},
    {.name = "external", .flags = "--set command=[\"sh\",\"external.sh\"]"},
};

static void append_selections(const char *input_flags) {
    bool has_probabilities = strstr(input_flags, "--probs") != nullptr;
    for (int i = 0; i < COUNT_OF(STRATEGY_CASES); i++) {
        StrategyCase strategy = STRATEGY_CASES[i];
        const char *title = strategy.name;
        if (strategy.flags) {
            title = FORMAT("%s %s", strategy.name, strategy.flags);
        }
        ProcessResult result =
            RUN_ALBA("select --strategy %s --budget 6 --classes %d --embeddings E.npy %s "
                     "--json --threads 1 --quiet",
                     title, CLASS_COUNT, input_flags);
        if (result.exit_status != 0) {
            append_section(&portable_snapshot, title, FORMAT("exit status %d", result.exit_status));
            continue;
        }
        if (has_probabilities && strategy.uses_only_probabilities) {
            append_section(&portable_snapshot, title, result.output);
            continue;
        }
        append_json_keys(title, result.output);
        append_section(&numeric_snapshot, title, result.output);
    }
}

TEST(select_without_labels_matches_snapshot) {
    write_selection_inputs();
    append_selections("");
    check_snapshots("select-cold-start");
}

TEST(select_with_labels_matches_snapshot) {
    write_selection_inputs();
    append_selections("--labels Y.npy");
    check_snapshots("select-labels");
}

TEST(select_with_probabilities_matches_snapshot) {
    write_selection_inputs();
    append_selections("--labels Y.npy --probs P.npy");
    check_snapshots("select-probabilities");
}

TEST(select_with_dropout_samples_matches_snapshot) {
    write_selection_inputs();
    append_selections("--labels Y.npy --probs passes.npy --seed 2");
    check_snapshots("select-dropout-samples");
}

// Runs `config`, in which ' stands for ", into the directory `name`.
static void append_run(const char *name, const char *config) {
    char *json = FORMAT("%s", config);
    for (char *quote = strchr(json, '\''); quote; quote = strchr(quote, '\'')) {
        *quote = '"';
    }
    write_text("input.json", json);
    const char *output = RUN_SINGLE_THREADED("run input.json --out %s --json", name);
    append_json_keys("run --json", output);
    append_json_keys("run.json", read_text(FORMAT("%s/run.json", name)));
    append_file(&portable_snapshot, FORMAT("%s/config.json", name));
    append_file(&portable_snapshot, FORMAT("%s/plan.json", name));
    append_matching_paths(&portable_snapshot, FORMAT("%s/{*,plots/*.svg}", name));
    append_matching_paths(&portable_snapshot, FORMAT("%s/store/{cell,precision}-*", name));

    // These keys may depend on the selected rows.
    append_matching_paths(&numeric_snapshot,
                          FORMAT("%s/store/{memberships,network,trial,weights}-*", name));
    append_file(&numeric_snapshot, FORMAT("%s/results.csv", name));
    append_file(&numeric_snapshot, FORMAT("%s/picks.jsonl", name));
    for (char **path = list_matching_paths(FORMAT("%s/tables.*", name)); *path; path++) {
        append_file(&numeric_snapshot, *path);
    }
    // The PDF and PNG files depend on the installed fonts.
    for (char **path = list_matching_paths(FORMAT("%s/plots/*.svg", name)); *path; path++) {
        if (!string_ends_with(*path, "-time.svg")) {
            append_file_hash(&numeric_snapshot, *path);
        }
    }
}

// Scores and selections are stored for every network, but for other learners only if slow.
static void append_resnet_run(const char *name, const char *config) {
    append_run(name, config);
    append_matching_paths(&numeric_snapshot, FORMAT("%s/store/{choice,score}-*", name));
}

TEST(run_with_resnet_matches_snapshot) {
    write_mnist_dataset(40, 30);
    append_resnet_run("pooled", "{'dataset': 'mnist', 'precision': 'f32', 'seeds': 1,"
                                "'learner': {'epochs': 2, 'batch': 8}, 'embedding': 'pixels',"
                                "'strategies': ['badge', {'name': 'bald', 'passes': 3}, 'auto'],"
                                "'budgets': {'initial': 12, 'query': 4}}");
    static const struct {
        const char *stem;
        const char *precision;
    } variants[] = {
        {.stem = "full", .precision = "f32"},
        {.stem = "imagenet", .precision = "f32"},
        {.stem = "pooled", .precision = "bf16"},
        {.stem = "pooled", .precision = "int16"},
    };
    write_images();
    for (int i = 0; i < COUNT_OF(variants); i++) {
        append_resnet_run(FORMAT("%s-%s", variants[i].stem, variants[i].precision),
                          FORMAT("{'dataset': 'images', 'precision': '%s', 'seeds': 1,"
                                 "'learner': {'stem': '%s', 'size': 16, 'epochs': 1, 'batch': 4},"
                                 "'strategies': 'coreset', 'budgets': {'initial': 6, 'query': 3}}",
                                 variants[i].precision, variants[i].stem));
    }
    check_snapshots("run-resnet");
}

TEST(run_with_resnet_and_misal_matches_snapshot) {
    write_images();
    append_resnet_run("misal", "{'dataset': 'images', 'precision': 'f32', 'seeds': 1,"
                               "'learner': {'size': 8, 'epochs': 1}, 'embedding': 'pixels',"
                               "'strategies': [{'name': 'misal', 'folds': 1},"
                               "{'name': 'misal', 'label': 'contrast'}],"
                               "'budgets': {'initial': 14, 'query': 3}}");
    check_snapshots("run-resnet-misal");
}

TEST(run_with_linear_learner_matches_snapshot) {
    write_mnist_dataset(120, 50);
    append_run("rounds", "{'dataset': 'mnist', 'learner': 'linear', 'embedding': 'pixels',"
                         "'strategies': ['random', 'margin', 'dcom', 'uherding',"
                         "{'name': 'misal', 'folds': 2}], 'seeds': 2,"
                         "'budgets': [{'initial': 0, 'query': 10, 'rounds': 3},"
                         "{'initial': 50, 'query': 5}]}");
    append_run("removal", "{'kind': 'removal', 'dataset': 'mnist', 'learner': 'linear',"
                          "'embedding': ['pixels', 'gradients'], 'seeds': 1,"
                          "'strategies': ['random', 'typiclust', 'inverse-typiclust'],"
                          "'budgets': {'initial': 70, 'remove': 0.3}}");
    check_snapshots("run-linear");
}

TEST(run_with_clusters_learner_matches_snapshot) {
    static const char *const methods[] = {"clustergan", "fuzzy"};
    write_mnist_dataset(120, 50);
    for (int i = 0; i < COUNT_OF(methods); i++) {
        append_run(methods[i],
                   FORMAT("{'dataset': 'mnist', 'learner': 'clusters', 'embedding': 'pixels',"
                          "'clustering': {'memberships': '%s', 'steps': 5}, 'seeds': 1,"
                          "'strategies': ['gscbs-entropy', 'lscbs-confidence'],"
                          "'budgets': {'initial': 0, 'query': 20}}",
                          methods[i]));
    }
    check_snapshots("run-clusters");
}

TEST(run_with_network_embeddings_matches_snapshot) {
    write_images();
    write_tiny_transformer("vit", nullptr);
    append_run("embeddings",
               "{'dataset': 'images', 'learner': 'linear', 'precision': 'f32', 'seeds': 1,"
               "'embedding': [{'method': 'simclr', 'epochs': 1, 'batch': 8, 'size': 8},"
               "{'method': 'vit', 'model': 'vit'}], 'strategies': ['random', 'typiclust'],"
               "'budgets': {'initial': 3, 'query': 3}}");
    check_snapshots("run-embeddings");
}

TEST(train_and_predict_match_snapshot) {
    static const struct {
        const char *name;
        const char *flags;
    } models[] = {
        {.name = "resnet", .flags = "--set learner={\"epochs\":2,\"batch\":8,\"size\":8}"},
        {.name = "linear", .flags = "--set learner=linear --set embedding=pixels"},
    };
    write_images();
    for (int i = 0; i < COUNT_OF(models); i++) {
        const char *path = FORMAT("%s.safetensors", models[i].name);
        append_json_keys(FORMAT("train --json (%s)", models[i].name),
                         RUN_SINGLE_THREADED("train --dataset images %s --out %s --json",
                                             models[i].flags, path));
        append_file_hash(&numeric_snapshot, path);
        append_section(&numeric_snapshot, FORMAT("predict %s", path),
                       RUN_SINGLE_THREADED("predict %s images", path));
    }
    check_snapshots("train");
}

TEST(pretrain_matches_snapshot) {
    write_images();
    append_json_keys("pretrain --json",
                     RUN_SINGLE_THREADED("pretrain --dataset images --out simclr.safetensors "
                                         "--set embedding.epochs=2 --set embedding.batch=8 "
                                         "--set embedding.size=8 --json"));
    append_file_hash(&numeric_snapshot, "simclr.safetensors");
    check_snapshots("pretrain");
}

TEST(embed_matches_snapshot) {
    write_images();
    write_tiny_transformer("vit", nullptr);
    RUN_SINGLE_THREADED("embed --dataset images --model pixels --out pixels.npy");
    append_file(&portable_snapshot, "pixels.ids.txt");
    append_file_hash(&portable_snapshot, "pixels.npy");
    RUN_SINGLE_THREADED("embed --dataset images --model gradients --out gradients.npy");
    append_file_hash(&numeric_snapshot, "gradients.npy");
    RUN_SINGLE_THREADED("embed --dataset images --model vit --out vit-default.npy");
    append_file_hash(&numeric_snapshot, "vit-default.npy");
    RUN_SINGLE_THREADED("embed --dataset images --model vit --set precision=f32 --out vit-f32.npy");
    append_file_hash(&numeric_snapshot, "vit-f32.npy");
    check_snapshots("embed");
}

TEST(query_matches_snapshot) {
    static const char *const label_flags[] = {"", "--labels labels.csv"};
    write_images();
    write_text("labels.csv", "file,label\nred/00.ppm,red\ngreen/01.ppm,green\nblue/02.ppm,blue\n"
                             "red/03.ppm,red\ngreen/04.ppm,green\nblue/05.ppm,blue\n");
    for (int i = 0; i < COUNT_OF(label_flags); i++) {
        const char *output = RUN_SINGLE_THREADED(
            "query images --budget 4 --set embedding=pixels --out round%d %s --json", i,
            label_flags[i]);
        append_json_keys("query --json", output);
        append_matching_paths(&portable_snapshot, FORMAT("round%d/*", i));
        append_section(&numeric_snapshot, "query --json", output);
        append_file(&numeric_snapshot, FORMAT("round%d/picks.csv", i));
    }
    check_snapshots("query");
}

TEST(theory_matches_snapshot) {
    append_section(&portable_snapshot, "defaults", RUN_SINGLE_THREADED("theory --json"));
    append_section(&portable_snapshot, "p=0.7 query=50",
                   RUN_SINGLE_THREADED("theory --set p=0.7 --set query=50 --json"));
    check_snapshots("theory");
}

// Options stay in their listed order, because store keys depend on it.
static void append_listing_entry(const char *group_name, const Json *entry) {
    string_buffer_append_format(&portable_snapshot, "== %s: %s\n", group_name, json_get_key(entry));
    JSON_EACH (option, json_get(entry, "options")) {
        json_remove(option, "help");
        string_buffer_append_format(&portable_snapshot, "%s %s\n", json_get_key(option),
                                    format_json(option));
    }
}

static bool has_strategy_case(const char *name) {
    for (int i = 0; i < COUNT_OF(STRATEGY_CASES); i++) {
        if (string_equals(STRATEGY_CASES[i].name, name)) {
            return true;
        }
    }
    return false;
}

TEST(list_matches_snapshot) {
    Json *listing = parse_json(RUN_SINGLE_THREADED("list --json"));
    json_remove(listing, "configs"); // they depend on the location of the build directory
    JSON_EACH (group, listing) {
        JSON_EACH (entry, group) {
            append_listing_entry(json_get_key(group), entry);
        }
    }
    JSON_EACH (strategy, json_get(listing, "strategies")) {
        EXPECT(has_strategy_case(json_get_key(strategy)), "STRATEGY_CASES lacks %s",
               json_get_key(strategy));
    }
    check_snapshots("list");
}

// Only a flag at the start of a line counts: descriptions and examples mention flags too.
static void append_help_flags(const char *command) {
    Json *flags = track_json(json_create_object());
    const char *help = RUN_EXPECT_SUCCESS("%s --help", command).output;
    for (const char *line = strstr(help, "\n  --"); line; line = strstr(line + 1, "\n  --")) {
        const char *flag = line + strlen("\n  ");
        json_set(flags, FORMAT("%.*s", (int)strcspn(flag, " \n"), flag), json_create_null());
    }
    append_sorted_keys(command, flags);
}

TEST(command_flags_match_snapshot) {
    static const char *const commands[] = {"run",   "report", "train",    "predict", "pretrain",
                                           "embed", "select", "query",    "fetch",   "theory",
                                           "bench", "list",   "evaluate", "audit"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        append_help_flags(commands[i]);
    }
    check_snapshots("flags");
}

TEST(timing_output_keys_match_snapshot) {
    write_mnist_dataset(40, 10);
    write_text("input.json", "{\"dataset\": \"mnist\", \"learner\": {\"batch\": 4}, \"seeds\": 1,"
                             "\"budgets\": {\"initial\": 4, \"query\": 4}}");
    append_json_keys("run --dry-run --json",
                     RUN_SINGLE_THREADED("run input.json --out out --dry-run --json"));
    append_json_keys(
        "bench --json",
        RUN_SINGLE_THREADED("bench --job pooled --size 8 --batch 2 --seconds 0 --json"));
    check_snapshots("timing-keys");
}

static bool has_avx2(void) {
#ifdef __x86_64__
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#else
    return false;
#endif
}

#define GOLDEN_CASE(name) cmocka_unit_test_setup_teardown(name, set_up_test, tear_down_snapshots)

int main(void) {
    if (!has_avx2()) {
        puts("skipped: the expected files require a CPU with AVX2 and FMA");
        return SKIP_EXIT_STATUS;
    }
    setenv("ONEDNN_MAX_CPU_ISA", "AVX2", 1);
    const struct CMUnitTest cases[] = {
        GOLDEN_CASE(select_without_labels_matches_snapshot),
        GOLDEN_CASE(select_with_labels_matches_snapshot),
        GOLDEN_CASE(select_with_probabilities_matches_snapshot),
        GOLDEN_CASE(select_with_dropout_samples_matches_snapshot),
        GOLDEN_CASE(run_with_resnet_matches_snapshot),
        GOLDEN_CASE(run_with_resnet_and_misal_matches_snapshot),
        GOLDEN_CASE(run_with_linear_learner_matches_snapshot),
        GOLDEN_CASE(run_with_clusters_learner_matches_snapshot),
        GOLDEN_CASE(run_with_network_embeddings_matches_snapshot),
        GOLDEN_CASE(train_and_predict_match_snapshot),
        GOLDEN_CASE(pretrain_matches_snapshot),
        GOLDEN_CASE(embed_matches_snapshot),
        GOLDEN_CASE(query_matches_snapshot),
        GOLDEN_CASE(theory_matches_snapshot),
        GOLDEN_CASE(list_matches_snapshot),
        GOLDEN_CASE(command_flags_match_snapshot),
        GOLDEN_CASE(timing_output_keys_match_snapshot),
    };
    return cmocka_run_group_tests(cases, nullptr, nullptr);
}
