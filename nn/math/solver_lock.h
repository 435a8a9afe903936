// Serializes the process's calls to ARPACK, which keeps its state in static variables, and to
// LAPACK, whose OpenBLAS build reallocates shared buffers when callers differ in thread count.
#pragma once

#include <pthread.h>

// Returns the locked mutex: `[[gnu::cleanup(solver_lock_release)]] pthread_mutex_t *lock = ...;`.
[[nodiscard]] pthread_mutex_t *solver_lock_acquire(void);
void solver_lock_release(pthread_mutex_t **lock);
