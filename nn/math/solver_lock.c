#include "nn/math/solver_lock.h"

static pthread_mutex_t solver_mutex = PTHREAD_MUTEX_INITIALIZER;

pthread_mutex_t *solver_lock_acquire(void) {
    pthread_mutex_lock(&solver_mutex);
    return &solver_mutex;
}

void solver_lock_release(pthread_mutex_t **lock) {
    pthread_mutex_unlock(*lock);
}
