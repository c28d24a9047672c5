#include "server/base/log.h"
#include "server/base/process.h"
#include "server/cli/commands.h"
#include "server/load/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SIZES = 8, SIZE_STEP = 4, SLOW_SIZES = 5, SLOW_SIZE_STEP = 8 };

/* Larger batches are not tried after one that took this long. */
#define SLOW_BATCH_SECONDS 0.5

struct figures {
    struct trial batches[SIZES], stream;
};

struct bench {
    struct hasher_options options;
    const struct algo *only;
    double seconds;
    bool as_json;
    struct figures on_cpu[ALGO_COUNT];
    struct failure failure;
};

static size_t batch_size(const struct algo *algo, size_t step)
{
    bool slow = algo->family != FAMILY_HEADER;
    return slow && step >= SLOW_SIZES
               ? 0
               : (size_t)pow(slow ? SLOW_SIZE_STEP : SIZE_STEP, (double)step);
}

static void print_row(const struct bench *bench, const struct algo *algo, const char *engine,
                      const char *work, size_t batch, struct trial trial)
{
    if (bench->as_json) {
        json_t *row = json_pack("{sssssssf}", "algo", algo->name, "engine", engine, "work", work,
                                "rate", trial.rate);
        if (batch) {
            json_object_set_new(row, "batch", json_integer((json_int_t)batch));
            json_object_set_new(row, "latency_ms", json_real(1e3 * trial.latency));
        }
        print_json_line(row);
        json_decref(row);
    } else if (batch) {
        printf("  batch of %-8zu %14.0f /s %12.3f ms\n", batch, trial.rate, 1e3 * trial.latency);
    } else {
        printf("  %-17s %14.0f /s\n", work, trial.rate);
    }
    fflush(stdout);
}

static bool measure(struct bench *bench, struct hasher *hasher, const char *engine,
                    const struct algo *algo, struct figures *figures)
{
    if (!bench->as_json)
        printf("%s on %s\n", algo->name, engine);
    for (size_t step = 0; step < SIZES && batch_size(algo, step); step++) {
        struct trial *trial = &figures->batches[step];
        if (!trial_of_batches(hasher, algo, batch_size(algo, step), bench->seconds / SIZES, trial,
                              &bench->failure))
            return false;
        print_row(bench, algo, engine, "batch", batch_size(algo, step), *trial);
        if (trial->latency > SLOW_BATCH_SECONDS)
            break;
    }
    if (!trial_of_stream(hasher, algo, bench->seconds, &figures->stream, &bench->failure))
        return false;
    print_row(bench, algo, engine, "sustained", 0, figures->stream);
    return true;
}

/* 0 stands for never. */
static void print_crossover(const struct bench *bench, const struct algo *algo, const char *engine,
                            const struct figures *device)
{
    const struct figures *cpu = &bench->on_cpu[algo_index(algo)];
    size_t batch = 0;
    for (size_t step = 0; step < SIZES && device->batches[step].rate > 0; step++) {
        /* Where the CPU was too slow to be tried, its sustained rate stands in. */
        double to_beat = cpu->batches[step].rate > 0 ? cpu->batches[step].rate : cpu->stream.rate;
        if (device->batches[step].rate <= to_beat)
            batch = 0;
        else if (!batch)
            batch = batch_size(algo, step);
    }
    double rate = device->stream.rate > cpu->stream.rate ? cpu->stream.rate : 0;
    if (bench->as_json) {
        json_t *row = json_pack("{sssssssIsf}", "algo", algo->name, "engine", engine, "work",
                                "crossover", "batch", (json_int_t)batch, "rate", rate);
        print_json_line(row);
        json_decref(row);
        return;
    }
    printf(batch ? "  It answers sooner than the CPU from batches of %zu.\n"
                 : "  It answered no batch sooner than the CPU.\n",
           batch);
    printf(rate > 0 ? "  It is needed above %.0f shares a second, the CPU's most.\n"
                    : "  It sustains no more than the CPU.\n",
           rate);
}

static bool bench_device_algo(struct bench *bench, struct hasher *hasher,
                              const struct device *device, const struct algo *algo)
{
    struct figures figures = {0};
    if (!measure(bench, hasher, device->name, algo, &figures))
        return false;
    /* scrypt needs a scratchpad for each header, so it cannot have that many under way. */
    if (algo->family == FAMILY_HEADER && algo->pow != POW_SCRYPT) {
        struct trial trial;
        if (!trial_of_arrays(device, &bench->options.gpu, algo, bench->seconds / 2, &trial,
                             &bench->failure))
            return false;
        print_row(bench, algo, device->name, "header arrays", 0, trial);
    }
    if (bench->on_cpu[algo_index(algo)].stream.rate > 0)
        print_crossover(bench, algo, device->name, &figures);
    return true;
}

/* With no `device`, the CPU. */
static bool bench_engine(struct bench *bench, const struct device *device, size_t number)
{
    struct hasher_options options = bench->options;
    options.backend = device ? BACKEND_OPENCL : BACKEND_CPU;
    options.devices = device ? 1u << number : 0;
    struct hasher *hasher = hasher_open(&options, &bench->failure);
    bool fine = hasher && hasher_prepare(hasher, NULL, &bench->failure);
    for (const struct algo *algo = algos; fine && algo < algos + ALGO_COUNT; algo++) {
        if ((bench->only && algo != bench->only) || (device && algo->family == FAMILY_RANDOMX))
            continue;
        if (!hasher_prepare(hasher, algo, &bench->failure))
            fine = device && !bench->only; /* the log says why, and the others may still run */
        else if (device)
            fine = bench_device_algo(bench, hasher, device, algo);
        else
            fine = measure(bench, hasher, hasher_engine_name(hasher, 0), algo,
                           &bench->on_cpu[algo_index(algo)]);
    }
    if (hasher)
        hasher_close(hasher);
    return fine;
}

int command_bench(int argc, char **argv)
{
    static struct bench bench;
    uint64_t seconds = 2, threads = 0;
    bench.options = user_hasher_options();
    struct flag flags[] = {
        {"algo", "NAME", "only this algorithm (all)", .algo = &bench.only},
        {"backend", "auto|cpu|opencl", "the CPU and every GPU, the CPU, or every device (auto)",
         .backend = &bench.options.backend},
        {"seconds", "N", "for each sustained rate (2)", .number = &seconds, 1, 600},
        {"threads", "N", "CPU threads (one for each core)", .number = &threads, 1, 1024},
        {"json", NULL, "report as JSON Lines", .given = &bench.as_json},
    };
    parse_flags(argc, argv, (struct usage){.flags = flags, COUNT_OF(flags)});
    bench.seconds = (double)seconds;
    bench.options.cpu_threads = (unsigned)threads;
    log_at_least(LOG_WARNING);

    enum backend backend = bench.options.backend;
    if (bench.only && bench.only->family == FAMILY_RANDOMX)
        backend = BACKEND_CPU; /* which hashes it under every backend */
    struct device devices[MAX_DEVICES];
    size_t count = backend == BACKEND_CPU ? 0 : devices_list(devices);
    bool fine = backend == BACKEND_OPENCL
                    ? count || FAIL(&bench.failure, "there is no OpenCL platform")
                    : bench_engine(&bench, NULL, 0);
    for (size_t i = 0; fine && i < count; i++)
        if (devices[i].is_gpu || backend == BACKEND_OPENCL)
            fine = bench_engine(&bench, &devices[i], i);
    return fine ? EXIT_SUCCESS : report_failure(&bench.failure);
}
