// The pretraining methods. A new one is a file in this directory and a line in registry.c.
#pragma once

#include "nn/objectives/pretraining_method.h"

// The methods' names, in the order of their indices.
#define PRETRAINING_METHOD_CHOICES "simclr|moco|swav|scan|autoencoder"

int pretraining_get_method_count(void);
// Index 0 is the default method.
const PretrainingMethod *pretraining_get_method(int index);
// nullptr if no method has that name.
const PretrainingMethod *pretraining_find_method(const char *name);
