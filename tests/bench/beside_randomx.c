/* beside_randomx [THREADS [HASHES_EACH [ROUNDS]]] prints, as JSON Lines: rx/0 on Assay's engine and
 * in plain loops over librandomx, taking turns; the wait for a hash across seed changes; and the
 * wait in the urgent lane while every worker is busy. It needs 6 GiB of memory. */
#include "hashcore/randomx/dataset.h"
#include "proto/memory.h"
#include "server/base/log.h"
#include "server/base/process.h"
#include "server/load/latencies.h"
#include "server/verify/hasher.h"

#include <errno.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

enum { BLOB_BYTES = 76, SAMPLES = 100, BACKLOG_EACH = 64 };

#define HUGE_PAGE ((size_t)2 << 20)
#define PAUSE_SECONDS 0.02
#define URGENT_PAUSE_SECONDS 0.3

struct job {
    struct hash_task task;
    u8 blob[BLOB_BYTES];
};

struct loop {
    pthread_t thread;
    randomx_vm *vm;
    struct job *jobs;
    bool pipelined;
};

static const u8 seeds[2][HASH_BYTES] = {{1}, {2}};
static unsigned threads;
static size_t hashes_each;
static struct hasher *hasher;
static sem_t returned;
static atomic_bool saturating;

static _Thread_local bool allocating_for_library;

/* librandomx takes its memory from this call. Even on a machine with no huge pages reserved, the
 * library's side gets them throughout, which is more than Assay's does. */
/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name) */
int posix_memalign(void **result, size_t alignment, size_t size)
{
    bool huge = allocating_for_library && size >= HUGE_PAGE;
    *result = memalign(huge ? HUGE_PAGE : alignment, size);
    if (huge && *result)
        madvise(*result, size, MADV_HUGEPAGE);
    return *result ? 0 : ENOMEM;
}

static void give_up(const char *why)
{
    fprintf(stderr, "beside_randomx: %s\n", why);
    exit(EXIT_FAILURE);
}

static void count_back(struct hash_client *client, struct queue *tasks)
{
    (void)client;
    for (struct link *link; (link = queue_pop(tasks)); sem_post(&returned))
        if (task_of(link)->unchecked)
            give_up("memory is short");
}

static void send_round_again(struct hash_client *client, struct queue *tasks)
{
    if (saturating)
        hasher_submit(hasher, tasks, NULL);
    else
        count_back(client, tasks);
}

static struct hash_client once = {count_back}, again = {send_round_again};

static struct queue set_jobs(struct job *jobs, size_t count, const char *algo, const u8 *seed,
                             struct hash_client *client)
{
    struct queue tasks = {0};
    for (struct job *job = jobs; job < jobs + count; job++) {
        *job = (struct job){.task = {.item = {.algo = algo_find(algo),
                                              .input = job->blob,
                                              .length = BLOB_BYTES,
                                              .seed = seed},
                                     .client = client}};
        store_le(job->blob, (u64)(job - jobs), 8);
        queue_push(&tasks, &job->task.item.link);
    }
    return tasks;
}

static void await(size_t count)
{
    while (count--)
        sem_wait(&returned);
}

static double cpu_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void *hash_in_loop(void *argument)
{
    struct loop *loop = argument;
    struct job *job = loop->jobs, *last = job + hashes_each - 1;
    if (!loop->pipelined) {
        for (; job <= last; job++)
            randomx_calculate_hash(loop->vm, job->blob, BLOB_BYTES, job->task.item.hash);
        return NULL;
    }
    randomx_calculate_hash_first(loop->vm, job->blob, BLOB_BYTES);
    for (; job < last; job++)
        randomx_calculate_hash_next(loop->vm, job[1].blob, BLOB_BYTES, job->task.item.hash);
    randomx_calculate_hash_last(loop->vm, job->task.item.hash);
    return NULL;
}

enum side { ASSAY, LIBRARY_AT_ITS_BEST, LIBRARY_UNPIPELINED, SIDES };

static void run_library(enum side side, randomx_dataset *dataset, struct job *jobs)
{
    struct loop *loops = NEW_ARRAY(struct loop, threads);
    for (unsigned i = 0; i < threads; i++) {
        loops[i].vm = must_have(rx_vm_new(NULL, dataset));
        loops[i].jobs = jobs + i * hashes_each;
        loops[i].pipelined = side != LIBRARY_UNPIPELINED;
        loops[i].thread = start_thread("loop", hash_in_loop, &loops[i]);
    }
    for (unsigned i = 0; i < threads; i++) {
        pthread_join(loops[i].thread, NULL);
        randomx_destroy_vm(loops[i].vm);
    }
    free(loops);
}

/* Returns CPU seconds for each hash. */
static double time_side(enum side side, randomx_dataset *dataset, struct job *jobs)
{
    static const char *const names[] = {"assay", "library at its best", "library, unpipelined"};
    size_t count = threads * hashes_each;
    struct queue tasks = set_jobs(jobs, count, "rx/0", seeds[0], &once);
    double cpu = cpu_seconds(), start = monotonic_seconds();
    if (side == ASSAY) {
        hasher_submit(hasher, &tasks, NULL);
        await(count);
    } else {
        run_library(side, dataset, jobs);
    }
    double each = (cpu_seconds() - cpu) / (double)count;
    printf("{\"side\":\"%s\",\"cpu_ms_each\":%.3f,\"rate\":%.0f}\n", names[side], 1e3 * each,
           (double)count / (monotonic_seconds() - start));
    return each;
}

static int by_value(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void compare_rates(size_t rounds)
{
    static const _Atomic enum fill_pace hurried = FILL_HURRIED;
    allocating_for_library = true;
    randomx_cache *cache = must_have(rx_cache_new(seeds[0], UINT64_MAX));
    randomx_dataset *dataset = must_have(rx_dataset_new(UINT64_MAX));
    rx_dataset_fill(dataset, cache, usable_cores(), &hurried);
    randomx_release_cache(cache);
    size_t count = threads * hashes_each;
    struct job *ours = NEW_ARRAY(struct job, count), *theirs = NEW_ARRAY(struct job, count);
    double *ratios = NEW_ARRAY(double, rounds);
    for (size_t round = 0; round < rounds; round++) {
        double each[SIDES] = {time_side(ASSAY, NULL, ours)};
        for (enum side side = ASSAY + 1; side < SIDES; side++) {
            each[side] = time_side(side, dataset, theirs);
            for (size_t i = 0; i < count; i++)
                if (memcmp(ours[i].task.item.hash, theirs[i].task.item.hash, HASH_BYTES) != 0)
                    give_up("the two sides' hashes differ");
        }
        ratios[round] = each[ASSAY] / each[LIBRARY_AT_ITS_BEST];
    }
    qsort(ratios, rounds, sizeof *ratios, by_value);
    printf("{\"threads\":%u,\"assay_cpu_over_library\":%.3f,\"least\":%.3f,\"most\":%.3f}\n",
           threads, ratios[rounds / 2], ratios[0], ratios[rounds - 1]);
    allocating_for_library = false;
    free(ratios);
    free(ours);
    free(theirs);
    randomx_release_dataset(dataset);
}

static bool is_to_come(const u8 *seed)
{
    enum seed_mode mode = hasher_seed_mode(hasher, seed);
    if (mode == SEED_LIGHT)
        give_up("there is no memory for a dataset");
    return mode != SEED_FULL;
}

/* Hashes one at a time, SAMPLES times and then until the `awaited` seed has its dataset. */
static void time_waits(const char *when, const char *algo, const u8 *seed, const u8 *awaited)
{
    struct latencies *waits = NEW(struct latencies);
    struct timespec pause = timespec_of(saturating ? URGENT_PAUSE_SECONDS : PAUSE_SECONDS);
    double began = monotonic_seconds();
    size_t count = 0;
    for (; count < SAMPLES || is_to_come(awaited); count++) {
        struct job job;
        struct queue alone = set_jobs(&job, 1, algo, seed, &once);
        double start = monotonic_seconds();
        if (saturating)
            hasher_submit_urgent(hasher, &job.task);
        else
            hasher_submit(hasher, &alone, NULL);
        await(1);
        latencies_add(waits, monotonic_seconds() - start);
        nanosleep(&pause, NULL);
    }
    printf("{\"when\":\"%s\",\"algo\":\"%s\",\"seconds\":%.1f,\"hashes\":%zu,\"p50_ms\":%.1f,"
           "\"p99_ms\":%.1f,\"max_ms\":%.1f}\n",
           when, algo, monotonic_seconds() - began, count, 1e3 * latencies_quantile(waits, 0.5),
           1e3 * latencies_quantile(waits, 0.99), 1e3 * latencies_quantile(waits, 1));
    free(waits);
}

static void time_urgent_lane(const char *algo, const u8 *seed)
{
    size_t count = (size_t)threads * BACKLOG_EACH;
    struct job *jobs = NEW_ARRAY(struct job, count);
    struct queue backlog = set_jobs(jobs, count, algo, seed, &again);
    saturating = true;
    hasher_submit(hasher, &backlog, NULL);
    time_waits("urgent, workers saturated", algo, seed, seed);
    saturating = false;
    await(count);
    free(jobs);
}

static unsigned argument(int argc, char **argv, int index, unsigned otherwise)
{
    if (index >= argc)
        return otherwise;
    char *end;
    unsigned long number = strtoul(argv[index], &end, 10);
    if (*end || number < 1 || number > 100000)
        give_up("usage: beside_randomx [THREADS [HASHES_EACH [ROUNDS]]]");
    return (unsigned)number;
}

int main(int argc, char **argv)
{
    threads = argument(argc, argv, 1, usable_cores());
    hashes_each = argument(argc, argv, 2, 500);
    unsigned rounds = argument(argc, argv, 3, 7);
    setvbuf(stdout, NULL, _IOLBF, 0);
    sem_init(&returned, 0, 0);
    log_at_least(LOG_WARNING);
    struct failure failure;
    hasher = hasher_open(&(struct hasher_options){BACKEND_CPU, .cpu_threads = threads}, &failure);
    if (!hasher)
        give_up(failure.text);

    hasher_keep_seeds(hasher, 0, seeds[0], NULL);
    time_waits("from a cold start", "rx/0", seeds[0], seeds[0]);
    compare_rates(rounds);
    time_waits("steady", "rx/0", seeds[0], seeds[0]);
    hasher_keep_seeds(hasher, 0, seeds[0], seeds[1]);
    time_waits("while the next seed is built", "rx/0", seeds[0], seeds[1]);
    hasher_keep_seeds(hasher, 0, seeds[1], NULL);
    time_waits("from the change", "rx/0", seeds[1], seeds[1]);
    time_urgent_lane("rx/0", seeds[1]);
    time_urgent_lane("cn/0", seeds[1]);
    hasher_close(hasher);
    return EXIT_SUCCESS;
}
