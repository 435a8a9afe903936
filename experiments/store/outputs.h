// The report files in an output directory, and their backups under earlier/.
#pragma once

#include "core/formats/json.h"
#include "core/os/file.h"

// Writes `output_directory`/`name`. An existing file that alba did not write, or that was edited,
// is first copied under earlier/.
[[nodiscard]] bool outputs_write(const char *output_directory, const char *name, const char *text,
                                 Error *error);
[[nodiscard]] bool outputs_write_json(const char *output_directory, const char *name,
                                      const Json *json, Error *error);

typedef struct [[gnu::designated_init]] {
    ByteView svg;
    ByteView pdf;
    ByteView png;
} PlotContents;

// The same for plots/`name`.svg, .pdf and .png.
[[nodiscard]] bool outputs_write_plot(const char *output_directory, const char *name,
                                      PlotContents contents, Error *error);

// Copies the existing report files to a directory under earlier/, and logs `reason`. `config` is
// the config that produced them, or nullptr if they may not come from a run.
[[nodiscard]] bool outputs_archive(const char *output_directory, const Json *config,
                                   const char *reason, Error *error);
// Removes the report files, so that they are not mistaken for those of a changed experiment.
void outputs_remove(const char *output_directory);
// Removes each plot whose SVG report.html contains, with its PDF and PNG unless they were edited.
// Any other plot belongs to the user.
void outputs_remove_plots(const char *output_directory);
