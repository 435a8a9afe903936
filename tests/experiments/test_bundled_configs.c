#include <ftw.h>

#include "experiments/config/config_path.h"
#include "experiments/config/experiment_config.h"
#include "tests/support/support.h"

// nftw passes no user data to its callback.
static int loaded_count;

static int load_config(const char *path, const struct stat *, int type, struct FTW *) {
    if (type != FTW_F || !string_ends_with(path, ".json")) {
        return 0;
    }
    OWNED(ExperimentConfig) *config =
        experiment_config_read(&(ConfigRequest){.path = path}, &error);
    if (!config) {
        print_error("%s: %s\n", path, error.message);
        return 1;
    }
    OWNED(ExperimentConfig) *reparsed = experiment_config_create(config->json, &error);
    if (!reparsed || !json_equals(reparsed->json, config->json)) {
        print_error("%s: the canonical form does not parse to itself\n", path);
        return 1;
    }
    loaded_count++;
    return 0;
}

TEST(every_bundled_config_loads) {
    constexpr int max_open_directory_count = 8;
    assert_int_equal(nftw(SOURCE_DIRECTORY "/configs", load_config, max_open_directory_count, 0),
                     0);
    assert_true(loaded_count > 0);
}

static const char *find_config(const char *name) {
    static const char *const SEARCH_PATHS[] = {"first", "second"};
    return allocation_list_add(&scratch,
                               config_find_path(name, SEARCH_PATHS, COUNT_OF(SEARCH_PATHS)));
}

TEST(config_name_is_a_file_or_else_in_the_first_matching_search_path) {
    write_text("first/paper/table.json", "{}");
    write_text("second/paper/table.json", "{}");
    write_text("second/demo.json", "{}");
    assert_string_equal(find_config("paper/table"), "first/paper/table.json");
    assert_string_equal(find_config("configs/demo.json"), "second/demo.json");
    assert_string_equal(find_config("absent"), "absent");
    write_text("demo", "{}");
    assert_string_equal(find_config("demo"), "demo");
}

TEST(config_names_of_all_search_paths_are_listed_once) {
    write_text("first/paper/table.json", "{}");
    write_text("first/notes.txt", "");
    write_text("second/paper/table.json", "{}");
    write_text("second/demo.json", "{}");
    static const char *const SEARCH_PATHS[] = {"first", "absent", "second"};
    int name_count;
    const char **names =
        config_list_names(SEARCH_PATHS, COUNT_OF(SEARCH_PATHS), &name_count, &scratch);
    assert_int_equal(name_count, 2);
    assert_string_equal(names[0], "demo");
    assert_string_equal(names[1], "paper/table");
}

RUN_CASES(CASE(config_names_of_all_search_paths_are_listed_once), CASE(every_bundled_config_loads),
          CASE(config_name_is_a_file_or_else_in_the_first_matching_search_path))
