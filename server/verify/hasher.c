#include "server/verify/hasher.h"

#include "hashcore/cpu_engine.h"
#include "proto/memory.h"
#include "server/base/files.h"
#include "server/base/log.h"
#include "server/base/process.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum { CPU = 0 };

struct hasher {
    struct hasher_options options;
    struct engine *engines[MAX_ENGINES];
    atomic_bool taken_out[MAX_ENGINES];
    atomic_size_t engine_count;
};

bool backend_parse(enum backend *backend, const char *name)
{
    static const char *const names[] = {"auto", "cpu", "opencl"};
    for (*backend = 0; *backend < COUNT_OF(names); ++*backend)
        if (strcmp(name, names[*backend]) == 0)
            return true;
    return false;
}

/* The engines that take new work. Under `opencl` the CPU does so only when no device is left. */
static size_t working_engines(struct hasher *hasher, struct engine *working[MAX_ENGINES])
{
    size_t count = 0;
    for (size_t i = CPU + 1; i < hasher->engine_count; i++)
        if (!hasher->taken_out[i])
            working[count++] = hasher->engines[i];
    if (!count || hasher->options.backend != BACKEND_OPENCL)
        working[count++] = hasher->engines[CPU];
    return count;
}

/* When one more item would be done. The last term spreads a burst over devices that are alike. */
static double finishing_time(struct engine_load load)
{
    double fullness = (double)(load.pending + 1) / (double)load.width;
    return load.seconds * (fmax(fullness, 1) + fullness / 8);
}

void hasher_submit(struct hasher *hasher, struct queue *tasks)
{
    struct engine *working[MAX_ENGINES];
    struct engine_load loads[MAX_ENGINES] = {0};
    struct queue parts[MAX_ENGINES] = {0};
    size_t count = working_engines(hasher, working);
    if (count == 1)
        parts[0] = queue_take(tasks);
    const struct algo *algo = NULL;
    for (struct link *link; (link = queue_pop(tasks));) {
        if (!algo || item_of(link)->algo != algo) {
            algo = item_of(link)->algo;
            for (size_t i = 0; i < count; i++) {
                loads[i] = working[i]->load(working[i], algo);
                loads[i].pending += parts[i].count;
            }
        }
        size_t best = 0;
        for (size_t i = 1; i < count; i++)
            if (finishing_time(loads[i]) < finishing_time(loads[best]))
                best = i;
        loads[best].pending++;
        queue_push(&parts[best], link);
    }
    for (size_t i = 0; i < count; i++)
        if (parts[i].first)
            working[i]->submit(working[i], &parts[i]);
}

static double engine_room(struct engine *engine, const struct algo *algo, double seconds)
{
    struct engine_load load = engine->load(engine, algo);
    return (double)load.width * fmax(seconds / load.seconds, 2) - (double)load.pending;
}

int64_t hasher_room(struct hasher *hasher, const struct algo *algo, double seconds)
{
    struct engine *working[MAX_ENGINES], *cpu = hasher->engines[CPU];
    size_t count = working_engines(hasher, working);
    double room = 0;
    for (size_t i = 0; i < count; i++)
        room += engine_room(working[i], algo, seconds);
    /* Only the CPU can confirm a bad hash, so idle devices do not make up for its backlog. */
    double confirming = engine_room(cpu, algo, seconds);
    return (int64_t)(confirming < 0 ? fmin(room, confirming) : room);
}

static uint8_t index_of(struct hasher *hasher, const struct engine *engine)
{
    uint8_t index = 0;
    while (hasher->engines[index] != engine)
        index++;
    return index;
}

static void take_out(struct hasher *hasher, uint8_t engine, const char *reason)
{
    if (!atomic_exchange(&hasher->taken_out[engine], true))
        log_line(LOG_ERROR, "%s is taken out until the next start, and its work redone: %s",
                 hasher->engines[engine]->name, reason);
}

static bool result_is(const struct hash_item *item, const uint8_t *hash, bool meets_target)
{
    return memcmp(item->hash, hash, HASH_BYTES) == 0 && item->meets_target == meets_target;
}

/* Without a claim, a device's result rests on the known answer that ran beside it. */
static bool stands(struct hasher *hasher, const struct hash_task *task)
{
    const struct hash_item *item = &task->item;
    if (task->engine == CPU)
        return true;
    if (!item->claim)
        return !hasher->taken_out[task->engine];
    return result_is(item, item->claim, hash_meets_target(item->claim, item->target));
}

static void deliver(struct queue *tasks)
{
    while (tasks->first) {
        struct hash_client *client = task_of(tasks->first)->client;
        struct queue others = {0}, own = {0};
        for (struct link *link; (link = queue_pop(tasks));)
            queue_push(task_of(link)->client == client ? &own : &others, link);
        client->deliver(client, &own);
        *tasks = others;
    }
}

static void on_hashed(void *context, struct engine *engine, struct queue *tasks)
{
    struct hasher *hasher = context;
    uint8_t index = index_of(hasher, engine);
    struct queue settled = {0}, doubtful = {0};
    for (struct link *link; (link = queue_pop(tasks));) {
        struct hash_task *task = task_of(link);
        task->engine = index;
        if (task->doubted &&
            !result_is(&task->item, task->doubted_hash, task->doubted_meets_target))
            take_out(hasher, task->doubted, "the CPU disagrees with one of its results");
        task->doubted = stands(hasher, task) ? 0 : index;
        if (task->doubted) {
            memcpy(task->doubted_hash, task->item.hash, HASH_BYTES);
            task->doubted_meets_target = task->item.meets_target;
        }
        queue_push(task->doubted ? &doubtful : &settled, link);
    }
    if (doubtful.first)
        hasher->engines[CPU]->submit(hasher->engines[CPU], &doubtful);
    deliver(&settled);
}

static void on_failed(void *context, struct engine *engine, struct queue *tasks, const char *reason)
{
    take_out(context, index_of(context, engine), reason);
    hasher_submit(context, tasks);
}

struct engine_callbacks hasher_callbacks(struct hasher *hasher)
{
    return (struct engine_callbacks){on_hashed, on_failed, hasher};
}

void hasher_add_engine(struct hasher *hasher, struct engine *engine)
{
    hasher->engines[hasher->engine_count] = engine;
    hasher->engine_count++;
}

struct hasher *hasher_open(const struct hasher_options *options, struct failure *failure)
{
    struct hasher *hasher = NEW(struct hasher);
    hasher->options = *options;
    unsigned threads = options->cpu_threads ? options->cpu_threads : usable_cores();
    struct engine *cpu = cpu_engine_open(threads, hasher_callbacks(hasher), failure);
    if (!cpu) {
        free(hasher);
        return NULL;
    }
    hasher_add_engine(hasher, cpu);
    return hasher;
}

static bool is_wanted(const struct hasher_options *options, const struct device *devices, size_t i)
{
    if (options->devices)
        return options->devices >> i & 1;
    return devices[i].is_gpu || (options->backend == BACKEND_OPENCL && i == 0);
}

static void open_device(struct hasher *hasher, const struct device *device)
{
    struct gpu_options options = hasher->options.gpu;
    struct failure failure;
    if (options.cache_directory && !make_directories(options.cache_directory, &failure)) {
        log_line(LOG_WARNING, "kernels will not be cached: %s", failure.text);
        options.cache_directory = NULL;
    }
    struct engine *engine = gpu_engine_open(device, &options, hasher_callbacks(hasher), &failure);
    if (!engine) {
        log_line(LOG_ERROR, "not using %s: %s", device->name, failure.text);
        return;
    }
    log_line(LOG_INFO, "hashing on %s (%s)", device->name, device->platform);
    hasher_add_engine(hasher, engine);
}

bool hasher_open_devices(struct hasher *hasher, struct failure *failure)
{
    const struct hasher_options *options = &hasher->options;
    struct device devices[MAX_DEVICES];
    size_t count = options->backend == BACKEND_CPU ? 0 : devices_list(devices);
    for (size_t i = 0; i < count; i++)
        if (is_wanted(options, devices, i))
            open_device(hasher, &devices[i]);
    if (options->backend != BACKEND_CPU && (uint64_t)options->devices >> count)
        log_line(LOG_WARNING, "the config lists a device that `assay devices` does not");

    bool alone = hasher->engine_count == 1;
    if (options->backend == BACKEND_OPENCL)
        return !alone || FAIL(failure, "backend opencl needs a device, and %s",
                              count ? "none works" : "there is no OpenCL platform");
    const char *why = options->backend == BACKEND_CPU || !alone ? ""
                      : count                                   ? "no usable GPU; "
                                                                : "no OpenCL platform; ";
    log_line(LOG_INFO, "%shashing on the %s", why, hasher->engines[CPU]->name);
    return true;
}

struct hasher *hasher_start(const struct hasher_options *options, struct failure *failure)
{
    struct hasher *hasher = hasher_open(options, failure);
    if (!hasher || hasher_open_devices(hasher, failure))
        return hasher;
    hasher_close(hasher);
    return NULL;
}

void hasher_close(struct hasher *hasher)
{
    for (size_t i = hasher->engine_count; i-- > 0;)
        hasher->engines[i]->close(hasher->engines[i]);
    free(hasher);
}

const char *hasher_engine_name(struct hasher *hasher, size_t engine)
{
    return engine < hasher->engine_count ? hasher->engines[engine]->name : NULL;
}
