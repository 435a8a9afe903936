// libFuzzer's entry point; $FUZZ_PARSER names the parser.
#include <stdint.h>
#include <stdlib.h>

#include "tests/fuzz/parsers.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *parser_name = getenv("FUZZ_PARSER");
    for (const FuzzedParser *parser = FUZZED_PARSERS; parser_name && parser->name; parser++) {
        if (string_equals(parser->name, parser_name)) {
            Error ignored; // most inputs are invalid
            parser->parse((ByteView){.data = data, .size = size}, &ignored);
            return 0;
        }
    }
    abort(); // $FUZZ_PARSER is not set to a name in FUZZED_PARSERS
}
