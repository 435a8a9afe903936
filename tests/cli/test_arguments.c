// The command line itself: commands, flags, help, and the rendering of library messages.
#include "tests/support/program.h"

typedef struct {
    const char *name;
    const char *arguments; // every flag of the command's own table, with a valid value
} CommandCase;

// These names are public, so they must keep working.
static const CommandCase COMMANDS[] = {
    {.name = "run",
     .arguments = "demo --out o --set a=1 --seed 0 --dry-run --jobs 2 --shard 0/2 --stage all "
                  "--slurm --sbatch=--time=1 --data d --rerun s"},
    {.name = "report", .arguments = "first second --out o --baseline s"},
    {.name = "train",
     .arguments = "--dataset mnist --labeled 1 --labels a.csv b.csv --classes a,b --out o "
                  "--file-column f --label-column l --set a=1 --seed 0 --data d"},
    {.name = "predict", .arguments = "model images --out o --model m --data d"},
    {.name = "evaluate",
     .arguments = "model images --labels a.csv b.csv --classes a,b --file-column f "
                  "--label-column l --out o --model m --data d"},
    {.name = "pretrain", .arguments = "--dataset mnist --out o --set a=1 --seed 0 --data d"},
    {.name = "embed",
     .arguments = "--dataset mnist --out o --model m --split test --set a=1 --data d"},
    {.name = "select",
     .arguments = "--strategy random --budget 0 --embeddings e --probs p --labels l --classes 2 "
                  "--set a=1 --seed 0"},
    {.name = "query",
     .arguments = "images --budget 1 --out o --labels a.csv --classes a,b --strategy random "
                  "--file-column f --label-column l --set a=1 --seed 0 --validation 1"},
    {.name = "audit",
     .arguments = "images --labels a.csv b.csv --out o --top 1 --classes a,b --file-column f "
                  "--label-column l --set a=1 --seed 0"},
    {.name = "fetch", .arguments = "mnist cifar10 --mirror unused --data d"},
    {.name = "theory", .arguments = "--out o --set p=0.7"},
    {.name = "bench",
     .arguments = "--job vit --size 8 --batch 2 --precision bf16 --seconds 0.5 --layers"},
    {.name = "list", .arguments = ""},
};

// With --version or --help, the arguments are parsed and validated, but the command does not run.
TEST(parser_accepts_every_public_flag) {
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        ProcessResult result = RUN_EXPECT_SUCCESS("%s %s --json --threads 1 --quiet --version",
                                                  COMMANDS[i].name, COMMANDS[i].arguments);
        assert_string_equal(result.output, "alba " ALBA_VERSION "\n");
    }
    static const char *const STAGES[] = {"all", "embeddings", "starts", "cells"};
    for (int i = 0; i < COUNT_OF(STAGES); i++) {
        RUN_EXPECT_SUCCESS("run --stage %s --version", STAGES[i]);
    }
    assert_string_equal(RUN_EXPECT_SUCCESS("--version").output, "alba " ALBA_VERSION "\n");
}

TEST(help_of_every_command_has_an_example) {
    const char *usage = RUN_EXPECT_SUCCESS("--help").output;
    assert_string_equal(RUN_EXPECT_SUCCESS("-h").output, usage);
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        const char *name = COMMANDS[i].name;
        EXPECT_CONTAINS(usage, FORMAT("\n  %s ", name));
        const char *help = RUN_EXPECT_SUCCESS("%s --help", name).output;
        EXPECT_CONTAINS(help, FORMAT("\nExample:\n  alba %s", name));
        assert_string_equal(RUN_EXPECT_SUCCESS("%s -h", name).output, help);
    }
}

TEST(parser_rejects_invalid_values) {
    RUN_EXPECT_USAGE_ERROR("--threads must be an integer from 1 to 1024", "list --threads 1025");
    RUN_EXPECT_USAGE_ERROR("--size must be an integer from 8 to 1024", "bench --size 7");
    RUN_EXPECT_USAGE_ERROR("--batch must be an integer", "bench --batch 2.5");
    RUN_EXPECT_USAGE_ERROR("--seed must be an integer", "run demo --seed 99999999999999999999");
    RUN_EXPECT_USAGE_ERROR("--seconds must be a number from 0 to 3600", "bench --seconds nan");
    RUN_EXPECT_USAGE_ERROR("--precision must be one of auto|f32|bf16", "bench --precision f16");
    RUN_EXPECT_USAGE_ERROR("--shard must be I/N", "run demo --shard 1/");
}

TEST(parser_rejects_malformed_command_lines) {
    RUN_EXPECT_USAGE_ERROR("the nearest is \"train\"", "trian");
    RUN_EXPECT_USAGE_ERROR("the nearest is --json", "list --jsno");
    RUN_EXPECT_USAGE_ERROR("--json takes no value", "list --json=1");
    RUN_EXPECT_USAGE_ERROR("--out needs a value", "theory --out --json");
    RUN_EXPECT_USAGE_ERROR("--out is given twice", "theory --out a --out b");
    RUN_EXPECT_USAGE_ERROR("train needs --dataset D", "train");
    RUN_EXPECT_USAGE_ERROR("predict needs MODEL IMAGES", "predict model");
    RUN_EXPECT_USAGE_ERROR("report needs DIR...", "report");
    RUN_EXPECT_USAGE_ERROR("the operand \"--json\"", "list -- --json");
}

TEST(repeated_flag_keeps_all_values_in_order) {
    ProcessResult result = RUN_EXPECT_SUCCESS(
        "theory --set p=0.6 --set alpha=0.1 --set a=0.5 --set query=7 --set=p=0.75 --json");
    EXPECT_CONTAINS(result.output, "{\"p\":0.75,\"alpha\":0.1,\"a\":0.5,");
    EXPECT_CONTAINS(result.output, "\"query\":7,");
}

static void expect_rendered_error(const char *command_line, const char *expected_text) {
    const char *message = RUN_ALBA("%s", command_line).error_output;
    EXPECT_CONTAINS(message, expected_text);
    assert_null(strpbrk(message, (char[]){PARAMETER_MARK, OPERATION_MARK, END_MARK, '\0'}));
}

TEST(console_renders_parameter_and_operation_names) {
    expect_rendered_error("run demo --sbatch=--time=1", "--sbatch needs --slurm\n");
    expect_rendered_error("select --strategy typiclus --budget 1", "`alba list`");
    // A parameter inside an operation.
    expect_rendered_error("train --dataset cifar10 --data absent",
                          "`alba fetch cifar10 --data absent`");
}

TEST(bench_prints_throughput_and_layer_tables) {
    const char *output =
        RUN_EXPECT_SUCCESS("bench --job pooled --size 8 --batch 2 --seconds 0").output;
    EXPECT_CONTAINS(output, "infer, pooled stem, 8 px, batch 2");
    EXPECT_CONTAINS(output, "Milliseconds per step: train, pooled stem, 8 px, batch 2");
}

static const char *run_bash_script(const char *script) {
    write_text("script.sh", script);
    ProcessResult result = wait_for_program(start_program("/bin/bash", "script.sh"));
    return expect_exit_status(result, 0, __FILE__, __LINE__).output;
}

TEST(manual_has_a_section_for_every_command) {
    run_bash_script("'" SOURCE_DIRECTORY "/tools/package/manual.sh' '" ALBA_PROGRAM "' alba.1\n");
    const char *manual = read_text("alba.1");
    for (int i = 0; i < COUNT_OF(COMMANDS); i++) {
        const char *name = COMMANDS[i].name;
        EXPECT_CONTAINS(manual, FORMAT(".SS %s\n.nf\n\\&Usage: alba %s", name, name));
    }
    assert_int_equal(count_occurrences(manual, ".SS "), COUNT_OF(COMMANDS));
}

// The completions of the last word of `arguments`, separated by spaces.
static const char *list_completions(const char *arguments) {
    return run_bash_script(FORMAT("source '" SOURCE_DIRECTORY "/tools/package/completion.bash'\n"
                                  "COMP_WORDS=(alba %s)\n"
                                  "COMP_CWORD=$((${#COMP_WORDS[@]} - 1))\n"
                                  "_alba '" ALBA_PROGRAM "'\n"
                                  "printf %%s \"${COMPREPLY[*]}\"\n",
                                  arguments));
}

TEST(completion_lists_commands_flags_and_strategies) {
    assert_string_equal(list_completions("pre"), "predict pretrain");
    assert_string_equal(list_completions("run --j"), "--jobs --json");
    assert_string_equal(list_completions("select --strategy typi"), "typiclust");
}

RUN_CASES(CASE(parser_accepts_every_public_flag), CASE(help_of_every_command_has_an_example),
          CASE(parser_rejects_invalid_values), CASE(parser_rejects_malformed_command_lines),
          CASE(repeated_flag_keeps_all_values_in_order),
          CASE(console_renders_parameter_and_operation_names),
          CASE(bench_prints_throughput_and_layer_tables),
          CASE(manual_has_a_section_for_every_command),
          CASE(completion_lists_commands_flags_and_strategies))
