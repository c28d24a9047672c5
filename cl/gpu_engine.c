#include "cl/gpu_engine.h"

#include "cl/pipeline.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    POLL_MICROSECONDS = 100,
    PATIENCE_SECONDS = 10,
    FIRST_PATIENCE_SECONDS = 300, /* some drivers compile a kernel at its first launch */
};

struct gpu_engine {
    struct engine engine;
    struct engine_callbacks callbacks;
    pthread_t thread;

    /* The engine's thread owns these. */
    struct workshop workshop;
    struct pipeline *pipelines[ALGO_COUNT];
    size_t held; /* items in the pipelines */
    bool failed;
    struct failure failure;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct queue inbox;
    struct engine_load loads[ALGO_COUNT];
    bool closing;
};

static void advance_pipelines(struct gpu_engine *gpu, struct queue *done)
{
    for (size_t i = 0; i < ALGO_COUNT && !gpu->failed; i++) {
        struct pipeline *pipeline = gpu->pipelines[i];
        if (!pipeline || !pipeline->load.pending)
            continue;
        size_t before = done->count;
        gpu->failed = !pipeline->advance(pipeline, done, &gpu->failure);
        pipeline->load.pending -= done->count - before;
        gpu->held -= done->count - before;
    }
}

static void abandon_pipelines(struct gpu_engine *gpu, struct queue *items)
{
    for (size_t i = 0; i < ALGO_COUNT; i++) {
        struct pipeline *pipeline = gpu->pipelines[i];
        if (!pipeline)
            continue;
        pipeline->abandon(pipeline, items);
        queue_append(items, &pipeline->waiting);
        pipeline->load.pending = 0;
    }
    gpu->held = 0;
}

static void take_in(struct gpu_engine *gpu, struct hash_item *item)
{
    struct pipeline *pipeline = gpu->pipelines[algo_index(item->algo)];
    queue_push(&pipeline->waiting, &item->link);
    pipeline->load.pending++;
    gpu->held++;
}

/* Takes in new items and publishes the loads, sleeping while there is no work. False at the end. */
static bool exchange(struct gpu_engine *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    for (;;) {
        for (struct link *link; (link = queue_pop(&gpu->inbox));)
            take_in(gpu, item_of(link));
        for (size_t i = 0; i < ALGO_COUNT; i++)
            if (gpu->pipelines[i])
                gpu->loads[i] = gpu->pipelines[i]->load;
        if (gpu->held || gpu->closing)
            break;
        pthread_cond_wait(&gpu->wake, &gpu->lock);
    }
    pthread_mutex_unlock(&gpu->lock);
    return gpu->held;
}

static void *work(void *argument)
{
    struct gpu_engine *gpu = argument;
    void *context = gpu->callbacks.context;
    while (exchange(gpu)) {
        struct queue done = {0}, lost = {0};
        advance_pipelines(gpu, &done);
        if (done.first)
            gpu->callbacks.hashed(context, &gpu->engine, &done);
        if (gpu->failed) {
            abandon_pipelines(gpu, &lost);
            gpu->callbacks.failed(context, &gpu->engine, &lost, gpu->failure.text);
        }
        usleep(POLL_MICROSECONDS);
    }
    return NULL;
}

static void submit(struct engine *engine, struct queue *items)
{
    struct gpu_engine *gpu = CONTAINER_OF(engine, struct gpu_engine, engine);
    pthread_mutex_lock(&gpu->lock);
    queue_append(&gpu->inbox, items);
    pthread_cond_signal(&gpu->wake);
    pthread_mutex_unlock(&gpu->lock);
}

static struct engine_load load(struct engine *engine, const struct algo *algo)
{
    struct gpu_engine *gpu = CONTAINER_OF(engine, struct gpu_engine, engine);
    pthread_mutex_lock(&gpu->lock);
    struct engine_load load = gpu->loads[algo_index(algo)];
    load.pending += gpu->inbox.count;
    pthread_mutex_unlock(&gpu->lock);
    return load;
}

static void release(struct gpu_engine *gpu)
{
    /* A failed device may still write to our buffers, or block a release for ever. */
    if (gpu->failed)
        return;
    for (size_t i = 0; i < ALGO_COUNT; i++)
        if (gpu->pipelines[i])
            gpu->pipelines[i]->close(gpu->pipelines[i]);
    arena_close(&gpu->workshop.arena);
    if (gpu->workshop.context)
        clReleaseContext(gpu->workshop.context);
    free(gpu);
}

static void close_engine(struct engine *engine)
{
    struct gpu_engine *gpu = CONTAINER_OF(engine, struct gpu_engine, engine);
    pthread_mutex_lock(&gpu->lock);
    gpu->closing = true;
    pthread_cond_signal(&gpu->wake);
    pthread_mutex_unlock(&gpu->lock);
    pthread_join(gpu->thread, NULL);
    release(gpu);
}

static bool self_test(struct gpu_engine *gpu, const struct algo *algo, struct failure *failure)
{
    struct probe probes[2 * ALGO_KNOWN_ANSWERS];
    for (unsigned i = 0; i < COUNT_OF(probes); i++) {
        probe_make(&probes[i], algo, i);
        take_in(gpu, &probes[i].item);
    }
    for (struct queue done = {0}; gpu->held && !gpu->failed; usleep(POLL_MICROSECONDS))
        advance_pipelines(gpu, &done);
    if (gpu->failed)
        return FAIL(failure, "%s", gpu->failure.text);
    for (unsigned i = 0; i < COUNT_OF(probes); i++)
        if (!probe_passed(&probes[i]))
            return FAIL(failure, "it failed its %s self-test", algo->name);
    return true;
}

static bool start(struct gpu_engine *gpu, const struct gpu_options *options,
                  struct failure *failure)
{
    struct workshop *workshop = &gpu->workshop;
    cl_int status;
    workshop->context = clCreateContext(NULL, 1, &workshop->device.id, NULL, NULL, &status);
    if (!cl_succeeded(status, "opening the device", failure))
        return false;
    arena_open(&workshop->arena, workshop->context, &workshop->device, options->memory);
    for (size_t i = 0; i < ALGO_COUNT; i++) {
        if (!options->algos[i])
            continue;
        gpu->pipelines[i] = cryptonight_pipeline_open(workshop, &algos[i], failure);
        if (!gpu->pipelines[i] || !self_test(gpu, &algos[i], failure))
            return false;
        gpu->loads[i] = gpu->pipelines[i]->load;
    }
    workshop->patience = PATIENCE_SECONDS;
    int error = pthread_create(&gpu->thread, NULL, work, gpu);
    return !error || FAIL(failure, "cannot start a thread: %s", strerror(error));
}

struct engine *gpu_engine_open(const struct device *device, const struct gpu_options *options,
                               struct engine_callbacks callbacks, struct failure *failure)
{
    struct gpu_engine *gpu = malloc(sizeof *gpu);
    if (!gpu) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *gpu = (struct gpu_engine){
        .engine = {.submit = submit, .load = load, .close = close_engine},
        .callbacks = callbacks,
        .workshop = {.device = *device,
                     .cache_directory = options->cache_directory,
                     .patience = FIRST_PATIENCE_SECONDS},
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    snprintf(gpu->engine.name, sizeof gpu->engine.name, "%s", device->name);
    if (start(gpu, options, failure))
        return &gpu->engine;
    release(gpu);
    return NULL;
}
