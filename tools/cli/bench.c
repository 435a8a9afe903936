#include "experiments/benchmark/suite.h"
#include "nn/objectives/registry.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"

constexpr double MILLISECONDS_PER_SECOND = 1e3;
constexpr double FLOPS_PER_GIGAFLOPS = 1e9;

typedef struct {
    BenchmarkRequest request;
    bool prints_all_layers;
} BenchArguments;

static const Flag FLAGS[] = {
    {.name = "job",
     .value_name = "NAME",
     .help = "time only this ResNet stem or network",
     .field = FLAG_FIELD(BenchArguments, request.workload),
     .choices = WORKLOAD_CHOICES},
    {.name = "model",
     .value_name = "NAME",
     .help = "the network of the first three jobs",
     .field = FLAG_FIELD(BenchArguments, request.architecture),
     .default_value = "resnet18",
     .choices = RESNET_CHOICES},
    {.name = "method",
     .value_name = "NAME",
     .help = "time only those jobs, with this pretraining objective in place of a classifier",
     .field = FLAG_FIELD(BenchArguments, request.method_index),
     .choices = PRETRAINING_METHOD_CHOICES},
    {.name = "size",
     .value_name = "N",
     .help = "the image size in pixels (default: 32, or 224 for imagenet and vit)",
     .field = FLAG_FIELD(BenchArguments, request.image_size),
     .min = 8,
     .max = 1024},
    {.name = "batch",
     .value_name = "N",
     .help = "images per step (default: 100, or 50 for the imagenet stem)",
     .field = FLAG_FIELD(BenchArguments, request.batch_size),
     .min = 2,
     .max = 8192},
    {.name = "precision",
     .value_name = "NAME",
     .help = "the arithmetic precision",
     .field = FLAG_FIELD(BenchArguments, request.precision),
     .default_value = "auto",
     .choices = PRECISION_SETTING_CHOICES},
    {.name = "backend",
     .value_name = "NAME",
     .help = "what computes convolutions and dense layers",
     .field = FLAG_FIELD(BenchArguments, request.backend),
     .default_value = "auto",
     .choices = BACKEND_CHOICES},
    {.name = "seconds",
     .value_name = "N",
     .help = "the measurement time of each network",
     .field = FLAG_FIELD(BenchArguments, request.seconds),
     .default_value = "3",
     .min = 0,
     .max = 3600},
    {.name = "layers",
     .help = "show every network's layers, not only the first one's",
     .field = FLAG_FIELD(BenchArguments, prints_all_layers)},
    {},
};

static void set_header_row(Table *table, const char *const *headings) {
    for (int column = 0; column < table->column_count; column++) {
        table_set_entry(table, 0, column, "%s", headings[column]);
    }
}

static void print_throughput_table(const BenchmarkResult *result) {
    static const char *const HEADINGS[] = {"job", "images/s", "share of peak", "effective GFLOP/s"};
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const Machine *machine = &result->machine;
    Table *table = table_create(&allocations, result->measurement_count + 1, COUNT_OF(HEADINGS),
                                "%s (%s), %d threads, %s: peak %.0f GFLOP/s", machine->cpu_name,
                                machine->isa_name, machine->thread_count,
                                precision_get_name(machine->precision),
                                result->peak_flops / FLOPS_PER_GIGAFLOPS);
    set_header_row(table, HEADINGS);
    for (int i = 0; i < result->measurement_count; i++) {
        const BenchmarkMeasurement *measurement = &result->measurements[i];
        int row = i + 1;
        table_set_entry(table, row, 0, "%s", measurement->name);
        table_set_entry(table, row, 1, "%.1f", measurement->images_per_second);
        table_set_entry(table, row, 2, "%.0f%%", 100 * measurement->fraction_of_peak);
        table_set_entry(table, row, 3, "%.0f", measurement->effective_flops / FLOPS_PER_GIGAFLOPS);
    }
    table_add_note(table,
                   "The share counts the operations that alba executes; the effective rate, "
                   "those of direct convolution. ViT's fixed-point operations can exceed "
                   "the peak. A pretraining's effective rate counts executed operations too.");
    output_print_table(table);
}

static void set_milliseconds(Table *table, int row, int column, double seconds) {
    table_set_entry(table, row, column, "%.2f", MILLISECONDS_PER_SECOND * seconds);
}

static void print_layer_table(const BenchmarkMeasurement *measurement, double peak_flops) {
    static const char *const HEADINGS[] = {
        "layer", "algorithm", "one pass at peak", "forward", "backward", "update", "inference",
    };
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    const NetworkProfile *profile = &measurement->profile;
    Table *table = table_create(&allocations, profile->layer_count + 1, COUNT_OF(HEADINGS),
                                "Milliseconds per step: %s", measurement->name);
    set_header_row(table, HEADINGS);
    for (int i = 0; i < profile->layer_count; i++) {
        const LayerProfile *layer = &profile->layers[i];
        int row = i + 1;
        double seconds_at_peak =
            benchmark_compute_seconds_at_peak(layer, measurement->batch_size, peak_flops);
        table_set_entry(table, row, 0, "%s", layer->name);
        table_set_entry(table, row, 1, "%s", layer->algorithm_name);
        set_milliseconds(table, row, 2, seconds_at_peak);
        set_milliseconds(table, row, 3, layer->forward_seconds);
        set_milliseconds(table, row, 4, layer->backward_seconds);
        set_milliseconds(table, row, 5, layer->update_seconds);
        set_milliseconds(table, row, 6, layer->inference_seconds);
    }
    table_add_note(
        table, "A step takes %.1f, of which augmentation %.1f and the passes between layers %.1f.",
        MILLISECONDS_PER_SECOND * profile->speed.step_seconds,
        MILLISECONDS_PER_SECOND * profile->speed.batch_loading_seconds,
        MILLISECONDS_PER_SECOND * measurement->between_layers_seconds);
    output_print_table(table);
}

static void print_result(const BenchmarkResult *result, bool prints_all_layers) {
    print_throughput_table(result);
    for (int i = 0; i < result->measurement_count; i++) {
        const BenchmarkMeasurement *measurement = &result->measurements[i];
        if (measurement->profile.layer_count > 0 && (prints_all_layers || i == 0)) {
            print_layer_table(measurement, result->peak_flops);
        }
    }
}

static bool execute_bench(void *parsed_arguments, const GlobalOptions *options, Error *error) {
    const BenchArguments *arguments = parsed_arguments;
    [[gnu::cleanup(benchmark_result_deinit)]] BenchmarkResult result = {};
    if (!benchmark_run_suite(&arguments->request, &result, error)) {
        return false;
    }
    if (options->prints_json) {
        OWNED(Json) *json = benchmark_result_to_json(&result);
        output_print_json(json);
    } else {
        print_result(&result, arguments->prints_all_layers);
    }
    return true;
}

const Command BENCH_COMMAND = {
    .name = "bench",
    .summary = "Measure the throughput of each network on this CPU",
    .example = "alba bench --job pooled",
    .operands = NO_FLAGS,
    .flags = FLAGS,
    .request_bytes = sizeof(BenchArguments),
    .execute = execute_bench,
};
