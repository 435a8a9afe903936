#include "nn/math/onednn_status.h"

#include <dnnl_debug.h>

#include "core/base/exception.h"
#include "core/base/memory.h"

void onednn_check_status(dnnl_status_t status) {
    if (status == dnnl_out_of_memory) {
        memory_report_exhaustion(0);
    }
    if (status != dnnl_success) {
        Error error;
        error_set(&error, ERROR_SYSTEM, "oneDNN failed with the status %s",
                  dnnl_status2str(status));
        exception_throw(&error);
    }
}
