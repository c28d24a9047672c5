#include "hashcore/cpu_engine.h"

#include "hashcore/interleave.h"
#include "hashcore/probe.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#define HUGE_PAGE ((size_t)2 << 20)
/* A worker takes this much work in headers at a time: long beside a thread hop, short for a miner.
 */
#define HEADER_TURN_SECONDS 250e-6

struct worker {
    struct cpu_engine *cpu;
    pthread_t thread;
    void *scratchpads;
};

/* One algorithm's work. Those that have any get equal time, so a slow one cannot hold up a quick
 * one. */
struct backlog {
    struct queue waiting;
    size_t running; /* items that workers hold */
    double seconds_had;
    struct interleave tuner; /* a header counts as one way */
};

struct cpu_engine {
    struct engine engine;
    struct engine_callbacks callbacks;
    struct host host;

    pthread_mutex_t lock; /* guards the rest */
    pthread_cond_t wake;
    struct backlog backlogs[ALGO_COUNT];
    double seconds_had; /* by the backlog that was served last */
    unsigned busy;      /* workers */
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

/* How many items a worker would best take at once, and how long they would take. */
static struct engine_load worker_turn(const struct cpu_engine *cpu, const struct algo *algo)
{
    const struct interleave *tuner = &cpu->backlogs[algo_index(algo)].tuner;
    unsigned ways = interleave_best(tuner);
    double each = tuner->seconds_each[ways];
    if (each == 0) /* nothing measured yet: a typical core's pace */
        each = algo->family == FAMILY_HEADER ? 10e-6 : algo->cryptonight.iterations * 25e-9;
    size_t count = algo->family == FAMILY_HEADER ? (size_t)ceil(HEADER_TURN_SECONDS / each) : ways;
    return (struct engine_load){.width = count, .seconds = each * (double)count};
}

static struct backlog *next_backlog(struct cpu_engine *cpu)
{
    struct backlog *next = NULL;
    for (struct backlog *backlog = cpu->backlogs; backlog < cpu->backlogs + ALGO_COUNT; backlog++)
        if (backlog->waiting.first && (!next || backlog->seconds_had < next->seconds_had))
            next = backlog;
    return next;
}

/* Leaves the idle workers their part of the queue: apart, hashes finish sooner than interleaved. */
static struct queue take_items(struct cpu_engine *cpu, struct backlog *backlog)
{
    const struct algo *algo = item_of(backlog->waiting.first)->algo;
    struct engine_load turn = worker_turn(cpu, algo);
    size_t idle = cpu->worker_count - cpu->busy,
           fair_part = (backlog->waiting.count + idle - 1) / idle;
    size_t wanted = algo->family == FAMILY_HEADER
                        ? turn.width
                        : interleave_choose(&backlog->tuner, fair_part, cpu->worker_count);
    struct queue items = {0};
    while (items.count < wanted && backlog->waiting.first)
        queue_push(&items, queue_pop(&backlog->waiting));
    cpu->seconds_had = backlog->seconds_had;
    backlog->seconds_had += turn.seconds * (double)items.count / (double)turn.width;
    return items;
}

static void hash_and_time(struct cpu_engine *cpu, const struct queue *items, void *scratchpads)
{
    const struct algo *algo = item_of(items->first)->algo;
    bool headers = algo->family == FAMILY_HEADER;
    double start = monotonic_seconds();
    if (headers)
        cpu->host.header(items);
    else
        cpu->host.cryptonight(items, scratchpads);
    double seconds = monotonic_seconds() - start;
    pthread_mutex_lock(&cpu->lock);
    struct interleave *tuner = &cpu->backlogs[algo_index(algo)].tuner;
    if (headers) { /* one preemption can be a thousand times the true cost, so rise slowly */
        double most = tuner->samples ? 2 * tuner->seconds_each[1] : INFINITY;
        interleave_record(tuner, 1, fmin(seconds / (double)items->count, most));
    } else {
        interleave_record(tuner, (unsigned)items->count, seconds);
    }
    pthread_mutex_unlock(&cpu->lock);
}

void cpu_engine_hash_here(struct engine *engine, const struct queue *items)
{
    hash_and_time(CONTAINER_OF(engine, struct cpu_engine, engine), items, NULL);
}

double cpu_engine_cost_here(struct engine *engine, const struct algo *algo)
{
    if (algo->family != FAMILY_HEADER)
        return INFINITY;
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    struct engine_load turn = worker_turn(cpu, algo);
    pthread_mutex_unlock(&cpu->lock);
    return turn.seconds / (double)turn.width;
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    struct cpu_engine *cpu = worker->cpu;
    pthread_mutex_lock(&cpu->lock);
    while (!cpu->closing) {
        struct backlog *backlog = next_backlog(cpu);
        if (!backlog) {
            pthread_cond_wait(&cpu->wake, &cpu->lock);
            continue;
        }
        struct queue items = take_items(cpu, backlog);
        size_t count = items.count;
        cpu->busy++;
        backlog->running += count;
        if (next_backlog(cpu))
            pthread_cond_signal(&cpu->wake);
        pthread_mutex_unlock(&cpu->lock);

        hash_and_time(cpu, &items, worker->scratchpads);
        cpu->callbacks.hashed(cpu->callbacks.context, &cpu->engine, &items);

        pthread_mutex_lock(&cpu->lock);
        cpu->busy--;
        backlog->running -= count;
    }
    pthread_mutex_unlock(&cpu->lock);
    return NULL;
}

static void submit(struct engine *engine, struct queue *items)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    struct backlog *backlog = &cpu->backlogs[algo_index(item_of(items->first)->algo)];
    backlog->seconds_had = fmax(backlog->seconds_had, cpu->seconds_had); /* idling earns nothing */
    queue_append(&backlog->waiting, items);
    pthread_cond_signal(&cpu->wake);
    pthread_mutex_unlock(&cpu->lock);
}

static struct engine_load load(struct engine *engine, const struct algo *algo)
{
    struct cpu_engine *cpu = CONTAINER_OF(engine, struct cpu_engine, engine);
    pthread_mutex_lock(&cpu->lock);
    struct engine_load load = worker_turn(cpu, algo);
    load.width *= cpu->worker_count;
    const struct backlog *own = &cpu->backlogs[algo_index(algo)];
    load.pending = own->waiting.count + own->running;
    unsigned sharing = 1;
    for (const struct backlog *other = cpu->backlogs; other < cpu->backlogs + ALGO_COUNT; other++)
        sharing += other != own && other->waiting.first;
    load.seconds *= sharing;
    pthread_mutex_unlock(&cpu->lock);
    return load;
}

/* Takes a first measure of the cheap algorithms, so that the first batch is routed well. */
static bool prepare(struct engine *engine, const struct algo *algo, struct failure *failure)
{
    (void)failure;
    if (algo->family == FAMILY_HEADER) {
        struct probe probe;
        struct queue alone = {0};
        probe_make(&probe, algo, PROBES - 1);
        queue_push(&alone, &probe.item.link);
        cpu_engine_hash_here(engine, &alone);
    }
    return true;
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
        .engine = {.prepare = prepare, .submit = submit, .load = load, .close = close_engine},
        .callbacks = callbacks,
        .host = host_best(),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .wake = PTHREAD_COND_INITIALIZER,
    };
    snprintf(cpu->engine.name, sizeof cpu->engine.name, "CPU (%u thread%s, %s)", threads,
             threads == 1 ? "" : "s", cpu->host.features);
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
