#include "server/load/trial.h"

#include "cl/header_batch.h"
#include "hashcore/host.h"
#include "hashcore/probe.h"
#include "hashcore/randomx/machine.h"
#include "proto/memory.h"
#include "server/base/process.h"
#include "server/load/latencies.h"

#include <math.h>
#include <string.h>

enum {
    BLOB_BYTES = 76,
    STREAM_ITEMS_MAX = 1 << 17,
    ARRAY_BATCHES = 3,
    ARRAY_ORDERS_PER_COMPUTE_UNIT = 2048
};

#define STREAM_BACKLOG_SECONDS 0.01
#define HALF_OF_HASHES (UINT64_MAX / 2)
#define SEED_POLL_SECONDS 0.05

static const u8 seed[HASH_BYTES];

struct sample {
    struct hash_task task;
    union {
        u8 blob[HEADER_BYTES];
        struct header_share share;
    };
};

struct run {
    struct hash_client client;
    struct hasher *hasher;
    const struct algo *algo;
    struct sample *samples;
    u64 noise;
    pthread_mutex_t lock;
    pthread_cond_t wake;
    struct queue done;
};

static void add_noise(u64 *noise, void *bytes, size_t size)
{
    for (size_t at = 0; at + 4 <= size; at += 4) {
        *noise = *noise * 6364136223846793005u + 1;
        store_le((u8 *)bytes + at, *noise >> 32, 4);
    }
}

static void renew(struct run *run, struct sample *sample)
{
    sample->task =
        (struct hash_task){.item = {.algo = run->algo, .seed = seed, .target = HALF_OF_HASHES},
                           .client = &run->client};
    struct hash_item *item = &sample->task.item;
    if (run->algo->family == FAMILY_HEADER) {
        u8 extranonce[EXTRANONCE_MAX];
        add_noise(&run->noise, extranonce, sizeof extranonce);
        item->work = sample_work();
        item->share = &sample->share;
        sample->share = header_share_make(item->work, extranonce, 1, 2, 3);
    } else {
        add_noise(&run->noise, sample->blob, BLOB_BYTES);
        item->input = sample->blob;
        item->length = BLOB_BYTES;
    }
}

static void deliver(struct hash_client *client, struct queue *tasks)
{
    struct run *run = CONTAINER_OF(client, struct run, client);
    pthread_mutex_lock(&run->lock);
    queue_append(&run->done, tasks);
    pthread_cond_signal(&run->wake);
    pthread_mutex_unlock(&run->lock);
}

/* Waits until `done` holds at least `count`. */
static void collect(struct run *run, struct queue *done, size_t count)
{
    pthread_mutex_lock(&run->lock);
    while (done->count + run->done.count < count)
        pthread_cond_wait(&run->wake, &run->lock);
    queue_append(done, &run->done);
    pthread_mutex_unlock(&run->lock);
}

static struct queue renew_all(struct run *run, struct queue *tasks)
{
    struct queue fresh = {0};
    for (struct link *link; (link = queue_pop(tasks)); queue_push(&fresh, link))
        renew(run, CONTAINER_OF(task_of(link), struct sample, task));
    return fresh;
}

/* A pool hashes in full mode nearly all the time, so that is what is timed, if it can be had. */
static void await_dataset(struct run *run, struct queue *tasks)
{
    struct queue one = {0}, done = {0};
    queue_push(&one, queue_pop(tasks));
    one = renew_all(run, &one);
    hasher_keep_seeds(run->hasher, 0, seed, NULL);
    hasher_submit(run->hasher, &one, NULL);
    collect(run, &done, 1);
    queue_append(tasks, &done);
    struct timespec pause = timespec_of(SEED_POLL_SECONDS);
    while (hasher_seed_mode(run->hasher, seed) == SEED_FILLING)
        nanosleep(&pause, NULL);
}

static struct queue open_run(struct run *run, struct hasher *hasher, const struct algo *algo,
                             size_t count)
{
    *run = (struct run){{deliver},
                        hasher,
                        algo,
                        NEW_ARRAY(struct sample, count),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .wake = PTHREAD_COND_INITIALIZER};
    random_bytes(&run->noise, sizeof run->noise);
    struct queue all = {0};
    for (size_t i = 0; i < count; i++)
        queue_push(&all, &run->samples[i].task.item.link);
    if (algo_needs_seed(algo))
        await_dataset(run, &all);
    return all;
}

static void hash_in_light_mode(const struct queue *alone)
{
    struct rx_tables tables = {.cache = must_have(rx_cache_new(seed, UINT64_MAX))};
    struct rx_machine machine = {0};
    item_of(alone->first)->tables = &tables;
    if (!rx_machine_hash(&machine, alone))
        must_have(NULL);
    item_of(alone->first)->tables = NULL;
    rx_machine_free(&machine);
    randomx_release_cache(tables.cache);
}

static bool agrees_with_cpu(const struct hash_item *item, struct failure *failure)
{
    struct hash_item again = *item;
    struct queue alone = {0};
    queue_push(&alone, &again.link);
    if (item->algo->family == FAMILY_HEADER) {
        header_portable(&alone);
    } else if (item->algo->family == FAMILY_RANDOMX) {
        hash_in_light_mode(&alone);
    } else {
        void *scratchpad = must_have(aligned_alloc(64, item->algo->cryptonight.memory));
        host_best().cryptonight(&alone, scratchpad, (struct breather){0});
        free(scratchpad);
    }
    return (memcmp(again.hash, item->hash, HASH_BYTES) == 0 &&
            again.meets_target == item->meets_target) ||
           FAIL(failure, "a timed %s hash was wrong", item->algo->name);
}

static bool close_run(struct run *run, size_t count, struct failure *failure)
{
    const struct hash_task *task = &run->samples[run->noise % count].task;
    bool right = task->unchecked ? FAIL(failure, "there is no memory for %s", run->algo->name)
                                 : agrees_with_cpu(&task->item, failure);
    free(run->samples);
    return right;
}

bool trial_of_batches(struct hasher *hasher, const struct algo *algo, size_t batch, double seconds,
                      struct trial *trial, struct failure *failure)
{
    struct run run;
    struct queue done = open_run(&run, hasher, algo, batch);
    struct latencies *latencies = NEW(struct latencies);
    for (double spent = 0; spent < seconds;) {
        struct queue fresh = renew_all(&run, &done);
        double start = monotonic_seconds();
        hasher_submit(hasher, &fresh, &done);
        collect(&run, &done, batch);
        double taken = monotonic_seconds() - start;
        latencies_add(latencies, taken);
        spent += taken;
    }
    trial->latency = latencies_quantile(latencies, 0.5);
    trial->rate = (double)batch / trial->latency;
    free(latencies);
    return close_run(&run, batch, failure);
}

bool trial_of_stream(struct hasher *hasher, const struct algo *algo, double seconds,
                     struct trial *trial, struct failure *failure)
{
    size_t count = (size_t)fmin(fmax((double)hasher_room(hasher, algo, STREAM_BACKLOG_SECONDS),
                                     2 * CN_MAX_WAYS * usable_cores()),
                                STREAM_ITEMS_MAX);
    struct run run;
    struct queue done = open_run(&run, hasher, algo, count);
    size_t finished = 0, counted_from = 0;
    double start = monotonic_seconds(), since = 0, now = 0;
    while (since == 0 || now - since < seconds) {
        struct queue fresh = renew_all(&run, &done);
        hasher_submit(hasher, &fresh, NULL);
        collect(&run, &done, 1);
        finished += done.count;
        now = monotonic_seconds();
        if (since == 0 && finished >= count / 2) { /* the engines are full and warm */
            since = now;
            counted_from = finished;
            seconds = fmax(seconds, 2 * (now - start)); /* slow hashes come back in waves */
        }
    }
    *trial = (struct trial){.rate = (double)(finished - counted_from) / (now - since)};
    collect(&run, &done, count);
    return close_run(&run, count, failure);
}

static bool check_array(const struct header_batch *batch, const struct algo *algo, size_t index,
                        struct failure *failure)
{
    const struct header_order *order = (const struct header_order *)batch->orders.host + index;
    struct hash_item item = {.algo = algo,
                             .input = (const u8 *)order->header,
                             .length = HEADER_BYTES,
                             .target = order->target,
                             .meets_target = header_batch_meets_target(batch, index)};
    memcpy(item.hash, (const u8 *)batch->hashes.host + index * HASH_BYTES, HASH_BYTES);
    return agrees_with_cpu(&item, failure);
}

static bool fill_array(struct header_batch *batch, struct workshop *workshop,
                       const struct algo *algo, u64 *noise, struct failure *failure)
{
    u32 capacity = workshop->device.compute_units * ARRAY_ORDERS_PER_COMPUTE_UNIT;
    if (!header_batch_open(batch, workshop, algo, capacity, failure))
        return false;
    add_noise(noise, batch->orders.host, capacity * sizeof(struct header_order));
    return true;
}

/* Each round takes every batch's results and sends it again. The first only warms up. */
static bool run_arrays(struct header_batch *batches, const struct algo *algo, double seconds,
                       struct trial *trial, struct failure *failure)
{
    double since = 0, now = 0;
    u64 rounds = 0;
    for (bool last = false; !last; rounds++) {
        now = monotonic_seconds();
        since = rounds <= 2 ? now : since;
        last = now - since >= seconds;
        for (struct header_batch *batch = batches; batch < batches + ARRAY_BATCHES; batch++) {
            enum lane_state state;
            while ((state = lane_poll(&batch->lane, FIRST_PATIENCE_SECONDS, failure)) == LANE_BUSY)
                sched_yield();
            if (state == LANE_FAILED ||
                (rounds && !check_array(batch, algo, rounds * 7919 % batch->capacity, failure)) ||
                (!last && !header_batch_send(batch, batch->capacity, false, failure)))
                return false;
        }
    }
    *trial = (struct trial){.rate = (double)((rounds - 3) * ARRAY_BATCHES * batches->capacity) /
                                    (now - since)};
    return true;
}

bool trial_of_arrays(const struct device *device, const struct gpu_options *options,
                     const struct algo *algo, double seconds, struct trial *trial,
                     struct failure *failure)
{
    struct workshop workshop;
    struct header_batch batches[ARRAY_BATCHES] = {0};
    u64 noise;
    random_bytes(&noise, sizeof noise);
    bool fine = workshop_open(&workshop, device, options, failure);
    for (size_t i = 0; fine && i < ARRAY_BATCHES; i++)
        fine = fill_array(&batches[i], &workshop, algo, &noise, failure);
    fine = fine && run_arrays(batches, algo, seconds, trial, failure);
    for (size_t i = 0; i < ARRAY_BATCHES; i++)
        header_batch_close(&batches[i]);
    workshop_close(&workshop);
    return fine;
}
