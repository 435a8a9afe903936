// Locates the checkpoint of a pretraining. It lies beside the model and has the plan's key in its
// name, so that a training with other settings never resumes from it.
#pragma once

#include "experiments/models/pretraining_plan.h"

// The caller frees it.
char *pretraining_checkpoint_format_path(const PretrainingPlan *plan, const char *model_path);

// Moves the plan's checkpoint beside `model_path` if the training began under another output path,
// and records its location in the cache. If the plan has no checkpoint, fails when an unfinished
// training with another key has one for `model_path`.
[[nodiscard]] bool pretraining_checkpoint_acquire(const PretrainingPlan *plan,
                                                  const char *model_path, Error *error);

// Removes the checkpoint and the record of its location.
void pretraining_checkpoint_remove(const PretrainingPlan *plan, const char *model_path);
