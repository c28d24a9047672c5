#include "hashcore/cpu_engine.h"

#include "hashcore/interleave.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)

struct worker {
    struct cpu_engine *cpu;
    pthread_t thread;
    void *scratchpads;
};

struct cpu_engine {
    struct engine engine;
    struct engine_callbacks callbacks;
    cn_host_function *hash;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct queue waiting;
    struct interleave tuners[ALGO_COUNT];
    size_t running; /* items that workers hold */
    unsigned busy;  /* workers that hold them */
    bool closing;
    unsigned worker_count;
    struct worker workers[];
};

/* Pages are touched only as wider interleaving needs them. */
static void *allocate_scratchpads(void)
{
    size_t largest = 0;
    for (size_t i = 0; i < ALGO_COUNT; i++)
        if (algos[i].cryptonight.memory > largest)
            largest = algos[i].cryptonight.memory;
    void *memory = aligned_alloc(HUGE_PAGE, largest * CN_MAX_WAYS);
    if (memory)
        madvise(memory, largest * CN_MAX_WAYS, MADV_HUGEPAGE);
    return memory;
}

/* Leaves the idle workers their part of the queue: apart, hashes finish sooner than interleaved. */
static unsigned take_items(struct cpu_engine *cpu, struct hash_item **items)
{
    const struct algo *algo = item_of(cpu->waiting.first)->algo;
    size_t idle = cpu->worker_count - cpu->busy;
    size_t fair_part = (cpu->waiting.count + idle - 1) / idle;
    unsigned wanted = interleave_choose(&cpu->tuners[algo_index(algo)], fair_part), ways = 0;
    do
        items[ways++] = item_of(queue_pop(&cpu->waiting));
    while (ways < wanted && item_of(cpu->waiting.first)->algo == algo);
    return ways;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct cpu_engine *cpu = worker->cpu;
    pthread_mutex_lock(&cpu->lock);
    while (!cpu->closing) {
        if (!cpu->waiting.first) {
            pthread_cond_wait(&cpu->wake, &cpu->lock);
            continue;
        }
        struct hash_item *items[CN_MAX_WAYS];
        unsigned ways = take_items(cpu, items);
        struct interleave *tuner = &cpu->tuners[algo_index(items[0]->algo)];
        cpu->busy++;
        cpu->running += ways;
        if (cpu->waiting.first)
            pthread_cond_signal(&cpu->wake);
        pthread_mutex_unlock(&cpu->lock);

        double start = monotonic_seconds();
        cpu->hash(items, ways, worker->scratchpads);
        double seconds = monotonic_seconds() - start;
        struct queue done = {0};
        for (unsigned way = 0; way < ways; way++)
            queue_push(&done, &items[way]->link);
        cpu->callbacks.hashed(cpu->callbacks.context, &cpu->engine, &done);

        pthread_mutex_lock(&cpu->lock);
        interleave_record(tuner, ways, seconds);
        cpu->busy--;
        cpu->running -= ways;
    }
    pthread_mutex_unlock(&cpu->lock);
    return NULL;
}

static void submit(struct engine *engine, struct queue *items)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    queue_append(&cpu->waiting, items);
    pthread_cond_signal(&cpu->wake);
    pthread_mutex_unlock(&cpu->lock);
}

static struct engine_load load(struct engine *engine, const struct algo *algo)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    const struct interleave *tuner = &cpu->tuners[algo_index(algo)];
    unsigned ways = interleave_best(tuner);
    struct engine_load load = {
        .pending = cpu->waiting.count + cpu->running,
        .width = (size_t)cpu->worker_count * ways,
        .seconds = tuner->seconds_each[ways] * ways,
    };
    pthread_mutex_unlock(&cpu->lock);
    if (load.seconds == 0) /* nothing measured yet: a typical core's pace */
        load.seconds = algo->cryptonight.iterations * 25e-9;
    return load;
}

static void close_engine(struct engine *engine)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    cpu->closing = true;
    pthread_cond_broadcast(&cpu->wake);
    pthread_mutex_unlock(&cpu->lock);
    for (unsigned i = 0; i < cpu->worker_count; i++) {
        pthread_join(cpu->workers[i].thread, NULL);
        free(cpu->workers[i].scratchpads);
    }
    free(cpu);
}

struct engine *cpu_engine_open(unsigned threads, struct engine_callbacks callbacks,
                               struct failure *failure)
{
    struct cpu_engine *cpu = malloc(sizeof *cpu + threads * sizeof(struct worker));
    if (!cpu) {
        failure_set(failure, "out of memory");
        return NULL;
    }
    *cpu = (struct cpu_engine){
        .engine = {.submit = submit, .load = load, .close = close_engine},
        .callbacks = callbacks,
        .hash = cn_host_best(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    snprintf(cpu->engine.name, sizeof cpu->engine.name, "CPU (%u thread%s, %s)", threads,
             threads == 1 ? "" : "s", cpu->hash == cn_hash_portable ? "portable AES" : "AES-NI");
    for (; cpu->worker_count < threads; cpu->worker_count++) {
        struct worker *worker = &cpu->workers[cpu->worker_count];
        *worker = (struct worker){.cpu = cpu, .scratchpads = allocate_scratchpads()};
        int error =
            worker->scratchpads ? pthread_create(&worker->thread, NULL, work, worker) : ENOMEM;
        if (error) {
            failure_set(failure, "cannot start a hashing thread: %s", strerror(error));
            free(worker->scratchpads);
            close_engine(&cpu->engine);
            return NULL;
        }
    }
    return &cpu->engine;
}
