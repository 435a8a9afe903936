#include "experiments/workflows/list.h"

#include <stdio.h>

#include "core/os/process.h"
#include "experiments/workflows/front_end.h"
#include "tools/cli/commands.h"
#include "tools/cli/output.h"

constexpr int OPTION_INDENT = 6;
constexpr int MIN_NAME_WIDTH = 18;

static int get_name_width(const CatalogSection *section) {
    size_t width = MIN_NAME_WIDTH;
    for (int i = 0; i < section->entry_count; i++) {
        size_t length = strlen(section->entries[i].name);
        width = MAX(width, length);
    }
    return (int)width;
}

// tools/package/completion.bash reads the strategies from the first section.
static void print_catalog(const Catalog *catalog) {
    [[gnu::cleanup(string_buffer_deinit)]] StringBuffer text = {};
    for (int section_index = 0; section_index < catalog->section_count; section_index++) {
        const CatalogSection *section = &catalog->sections[section_index];
        string_buffer_append_format(&text, "%s%s\n", section_index > 0 ? "\n" : "",
                                    section->heading);
        int name_width = get_name_width(section);
        for (int i = 0; i < section->entry_count; i++) {
            const CatalogEntry *entry = &section->entries[i];
            string_buffer_append_format(&text, "  %-*s %s\n", name_width, entry->name,
                                        entry->summary);
            options_append_help(entry->options, OPTION_INDENT, &text);
        }
    }
    fputs(text.data, stdout);
}

static bool execute_list(void *, const GlobalOptions *options, Error *) {
    AUTO_FREE char *program_path = process_get_executable_path();
    [[gnu::cleanup(allocation_list_deinit)]] AllocationList allocations = {};
    [[gnu::cleanup(catalog_deinit)]] Catalog catalog =
        workflow_list_components(front_end_list_config_directories(program_path, &allocations));
    if (options->prints_json) {
        OWNED(Json) *json = catalog_to_json(&catalog);
        output_print_json(json);
    } else {
        print_catalog(&catalog);
    }
    return true;
}

const Command LIST_COMMAND = {
    .name = "list",
    .summary =
        "List strategies, learners, embeddings, data sets, their options, and bundled configs",
    .example = "alba list",
    .operands = NO_FLAGS,
    .flags = NO_FLAGS,
    .execute = execute_list,
};
