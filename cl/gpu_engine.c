#include "cl/gpu_engine.h"

#include "cl/pipeline.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { POLL_MICROSECONDS = 50, PATIENCE_SECONDS = 10, SELF_TEST_ROUNDS = 3 };

struct gpu_engine {
    struct engine engine;
    struct engine_callbacks callbacks;
    pthread_t thread;

    /* The engine's thread owns these. */
    struct workshop workshop;
    struct pipeline *pipelines[ALGO_COUNT];
    bool failed;
    struct failure failure;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct queue inboxes[ALGO_COUNT];
    struct engine_load loads[ALGO_COUNT];
    const struct algo *to_prepare;
    struct failure refusal; /* why the last one could not be prepared */
    pthread_cond_t prepared;
    bool closing;
};

static bool holds_items(const struct gpu_engine *gpu)
{
    for (size_t i = 0; i < ALGO_COUNT; i++)
        if (gpu->pipelines[i] && gpu->pipelines[i]->load.pending)
            return true;
    return false;
}

static void advance_pipeline(struct gpu_engine *gpu, struct pipeline *pipeline,
                             const struct algo *algo, struct queue *done)
{
    gpu->failed = !pipeline->advance(pipeline, done, &gpu->failure);
    if (!pipeline->waiting.first)
        arena_renounce(&gpu->workshop.arena, algo);
}

static void advance_pipelines(struct gpu_engine *gpu, struct queue *done)
{
    for (size_t i = 0; i < ALGO_COUNT && !gpu->failed; i++) {
        struct pipeline *pipeline = gpu->pipelines[i];
        if (!pipeline || !pipeline->load.pending)
            continue;
        size_t before = done->count;
        advance_pipeline(gpu, pipeline, &algos[i], done);
        pipeline->load.pending -= done->count - before;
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
}

static void take_turn(struct gpu_engine *gpu)
{
    struct queue done = {0}, lost = {0};
    advance_pipelines(gpu, &done);
    if (done.first)
        gpu->callbacks.hashed(gpu->callbacks.context, &gpu->engine, &done);
    if (gpu->failed && holds_items(gpu)) {
        abandon_pipelines(gpu, &lost);
        gpu->callbacks.failed(gpu->callbacks.context, &gpu->engine, &lost, gpu->failure.text);
    }
    usleep(POLL_MICROSECONDS);
}

/* The other pipelines go on meanwhile, as they may hold the scratchpads that this one needs. */
static bool run_probes(struct gpu_engine *gpu, struct pipeline *pipeline, const struct algo *algo)
{
    struct probe probes[PROBES];
    for (unsigned i = 0; i < PROBES; i++) {
        probe_make(&probes[i], algo, i);
        queue_push(&pipeline->waiting, &probes[i].item.link);
    }
    struct queue done = {0};
    for (; done.count < PROBES && !gpu->failed; take_turn(gpu))
        advance_pipeline(gpu, pipeline, algo, &done);
    if (gpu->failed)
        return FAIL(&gpu->refusal, "it failed its %s self-test: %s", algo->name, gpu->failure.text);
    for (unsigned i = 0; i < PROBES; i++)
        if (!probe_passed(&probes[i]))
            return FAIL(&gpu->refusal, "it failed its %s self-test", algo->name);
    return true;
}

static void open_pipeline(struct gpu_engine *gpu, const struct algo *algo)
{
    gpu->refusal = gpu->failure;
    if (gpu->failed)
        return;
    gpu->workshop.patience = FIRST_PATIENCE_SECONDS;
    bool headers = algo->family == FAMILY_HEADER;
    struct pipeline *pipeline = (headers ? header_pipeline_open : cryptonight_pipeline_open)(
        &gpu->workshop, algo, &gpu->refusal);
    bool passed = pipeline;
    /* The first launches are slow, and a header pipeline takes its pace from the fastest. */
    for (int round = 0; passed && round < (headers ? SELF_TEST_ROUNDS : 1); round++)
        passed = run_probes(gpu, pipeline, algo);
    if (passed)
        gpu->pipelines[algo_index(algo)] = pipeline;
    else if (pipeline && !gpu->failed)
        pipeline->close(pipeline);
    gpu->workshop.patience = PATIENCE_SECONDS;
}

static void prepare_if_asked(struct gpu_engine *gpu)
{
    const struct algo *algo = gpu->to_prepare;
    if (!algo)
        return;
    pthread_mutex_unlock(&gpu->lock);
    open_pipeline(gpu, algo);
    pthread_mutex_lock(&gpu->lock);
    gpu->to_prepare = NULL;
    pthread_cond_signal(&gpu->prepared);
}

/* Takes in new items and publishes the loads, sleeping while there is no work. False at the end. */
static bool exchange(struct gpu_engine *gpu)
{
    pthread_mutex_lock(&gpu->lock);
    for (;; pthread_cond_wait(&gpu->wake, &gpu->lock)) {
        prepare_if_asked(gpu);
        for (size_t i = 0; i < ALGO_COUNT; i++) {
            struct pipeline *pipeline = gpu->pipelines[i];
            if (!pipeline)
                continue;
            pipeline->load.pending += gpu->inboxes[i].count;
            queue_append(&pipeline->waiting, &gpu->inboxes[i]);
            gpu->loads[i] = pipeline->load;
        }
        if (holds_items(gpu) || gpu->closing)
            break;
    }
    pthread_mutex_unlock(&gpu->lock);
    return holds_items(gpu);
}

static bool prepare(struct engine *engine, const struct algo *algo, struct failure *failure)
{
    struct gpu_engine *gpu = CONTAINER_OF(engine, struct gpu_engine, engine);
    if (algo->family == FAMILY_RANDOMX)
        return FAIL(failure, "RandomX runs only on the CPU");
    struct engine_load *load = &gpu->loads[algo_index(algo)];
    pthread_mutex_lock(&gpu->lock);
    gpu->to_prepare = load->width ? NULL : algo;
    pthread_cond_signal(&gpu->wake);
    while (gpu->to_prepare)
        pthread_cond_wait(&gpu->prepared, &gpu->lock);
    bool ready = load->width || FAIL(failure, "%s", gpu->refusal.text);
    pthread_mutex_unlock(&gpu->lock);
    return ready;
}

static void *work(void *gpu)
{
    while (exchange(gpu))
        take_turn(gpu);
    return NULL;
}

static void submit(struct engine *engine, struct queue *items)
{
    struct gpu_engine *gpu = CONTAINER_OF(engine, struct gpu_engine, engine);
    pthread_mutex_lock(&gpu->lock);
    queue_append(&gpu->inboxes[algo_index(item_of(items->first)->algo)], items);
    pthread_cond_signal(&gpu->wake);
    pthread_mutex_unlock(&gpu->lock);
}

static struct engine_load load(struct engine *engine, const struct algo *algo)
{
    struct gpu_engine *gpu = CONTAINER_OF(engine, struct gpu_engine, engine);
    pthread_mutex_lock(&gpu->lock);
    struct engine_load load = gpu->loads[algo_index(algo)];
    load.pending += gpu->inboxes[algo_index(algo)].count;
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
    workshop_close(&gpu->workshop);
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

struct engine *gpu_engine_open(const struct device *device, const struct gpu_options *options,
                               struct engine_callbacks callbacks, struct failure *failure)
{
    struct gpu_engine *gpu = malloc(sizeof *gpu);
    if (!gpu) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *gpu = (struct gpu_engine){
        .engine = {.prepare = prepare, .submit = submit, .load = load, .close = close_engine},
        .callbacks = callbacks,
        .prepared = PTHREAD_COND_INITIALIZER,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    snprintf(gpu->engine.name, sizeof gpu->engine.name, "%s", device->name);
    if (workshop_open(&gpu->workshop, device, options, failure)) {
        int error = pthread_create(&gpu->thread, NULL, work, gpu);
        if (!error)
            return &gpu->engine;
        failure_set(failure, "cannot start a thread: %s", strerror(error));
    }
    release(gpu);
    return NULL;
}
