// Feeds each parser the same random mutations of its seed inputs on every run. Under the sanitizers
// this is a short fuzzing run that needs no libFuzzer build.
#include <glob.h>

#include "tests/fuzz/parsers.h"
#include "tests/support/support.h"

constexpr int TRIAL_COUNT = 10'000;
constexpr int MAX_EDIT_COUNT = 3;
constexpr int MAX_SPAN_BYTES = 24;
// Binary formats have all their structure at the start.
constexpr int HEADER_BYTES = 32;

static int draw_offset(Rng *rng, size_t length) {
    int limit = rng_next_int(rng, 4) == 0 ? MIN((int)length, HEADER_BYTES) : (int)length;
    return rng_next_int(rng, limit + 1);
}

// Replaces a span by a token, a random byte or a span from elsewhere.
static void apply_random_edit(Rng *rng, StringBuffer *input) {
    static const char *const TOKENS[] = {"",   "0",  "9", "-1", "1e99", "4294967296", "null", ",",
                                         "\"", "\n", "[", "]",  "{",    "}",          "\\",   "/"};
    int offset = draw_offset(rng, input->length);
    StringBuffer edited = {};
    string_buffer_append(&edited, input->data, offset);
    int kind = rng_next_int(rng, 3);
    if (kind == 0) {
        string_buffer_append_string(&edited, TOKENS[rng_next_int(rng, COUNT_OF(TOKENS))]);
    } else if (kind == 1) {
        string_buffer_append(&edited, &(char){(char)rng_next_int(rng, 256)}, 1);
    } else {
        int source = draw_offset(rng, input->length);
        size_t span_bytes = rng_next_int(rng, MAX_SPAN_BYTES);
        string_buffer_append(&edited, input->data + source,
                             MIN(span_bytes, input->length - source));
    }
    // Half of the edits keep the length, which binary formats check first.
    size_t end =
        rng_next_int(rng, 2) ? edited.length : (size_t)offset + rng_next_int(rng, MAX_SPAN_BYTES);
    end = MIN(end, input->length);
    string_buffer_append(&edited, input->data + end, input->length - end);
    string_buffer_deinit(input);
    *input = edited;
}

static bool parse_mutation(const FuzzedParser *parser, StringBuffer seed, Rng *rng) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer input = {};
    string_buffer_append(&input, seed.data, seed.length);
    for (int edit_count = 1 + rng_next_int(rng, MAX_EDIT_COUNT); edit_count > 0; edit_count--) {
        apply_random_edit(rng, &input);
    }
    // A block of the exact size, so that AddressSanitizer detects a read past its end.
    AUTO_FREE char *bytes = NEW(char, input.length);
    memcpy(bytes, input.data, input.length);
    error = (Error){.code = ERROR_SYSTEM};
    bool is_accepted = parser->parse((ByteView){.data = bytes, .size = input.length}, &error);
    EXPECT(is_accepted || (error.code == ERROR_INVALID_INPUT && *error.message),
           "%s gives the error %d, \"%s\", for: %s", parser->name, error.code, error.message,
           input.data);
    return is_accepted;
}

// Returns the number of seeds.
static int read_seeds(const char *parser_name, StringBuffer **seeds) {
    glob_t paths = {};
    const char *pattern = FORMAT(SOURCE_DIRECTORY "/tests/fuzz/seeds/%s/{*.*,*/*.*}", parser_name);
    glob(pattern, GLOB_BRACE, nullptr, &paths);
    int seed_count = (int)paths.gl_pathc;
    *seeds = ALLOCATE(StringBuffer, seed_count);
    for (int index = 0; index < seed_count; index++) {
        ASSERT_SUCCESS(file_read(paths.gl_pathv[index], 1 << 20, &(*seeds)[index], &error));
        allocation_list_add(&scratch, (*seeds)[index].data);
    }
    globfree(&paths);
    return seed_count;
}

TEST(parsers_accept_a_mutated_input_or_reject_it_with_a_message) {
    for (const FuzzedParser *parser = FUZZED_PARSERS; parser->name; parser++) {
        StringBuffer *seeds;
        int seed_count = read_seeds(parser->name, &seeds);
        EXPECT(seed_count > 0, "%s has no seeds", parser->name);
        Rng rng = rng_derive_by_name(rng_create(1), parser->name);
        int accepted_count = 0;
        for (int trial = 0; trial < TRIAL_COUNT; trial++) {
            accepted_count += parse_mutation(parser, seeds[trial % seed_count], &rng);
        }
        // Otherwise the seeds are stale, or the mutations do not reach the code behind the checks.
        EXPECT(accepted_count > TRIAL_COUNT / 100 && accepted_count < TRIAL_COUNT,
               "%s accepts %d of %d inputs", parser->name, accepted_count, TRIAL_COUNT);
    }
}

RUN_CASES(CASE(parsers_accept_a_mutated_input_or_reject_it_with_a_message))
