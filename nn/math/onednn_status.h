// Turns a failure of oneDNN into an exception.
#pragma once

#include <dnnl_types.h>

void onednn_check_status(dnnl_status_t status);
