/* Routing and the distrust of devices, with stand-in devices that the test drives by hand. */
#include "server/verify/hasher.h"

#include "hashcore/probe.h"
#include "server/base/files.h"
#include "server/verify/spare_memory.h"
#include "tests/unit/support.h"

#include <ftw.h>
#include <limits.h>
#include <semaphore.h>
#include <stdatomic.h>

struct stand_in {
    struct engine engine;
    struct engine_load load;
    struct queue held;
};

static struct hasher *hasher;
static struct stand_in devices[2];
static struct probe probe;
static struct hash_task tasks[1000];
static sem_t delivered;
static struct queue done_here;

static void hold(struct engine *engine, struct queue *items)
{
    queue_append(&CONTAINER_OF(engine, struct stand_in, engine)->held, items);
}

static struct engine_load report_load(struct engine *engine, const struct algo *algo)
{
    (void)algo;
    struct stand_in *device = CONTAINER_OF(engine, struct stand_in, engine);
    device->load.pending = device->held.count;
    return device->load;
}

static void close_nothing(struct engine *engine)
{
    (void)engine;
}

static void deliver(struct hash_client *client, struct queue *done)
{
    (void)client;
    while (queue_pop(done))
        sem_post(&delivered);
}

static double max_wait_seconds;

static void open_with(enum backend backend, size_t device_count)
{
    struct failure failure;
    hasher = hasher_open(&(struct hasher_options){.backend = backend,
                                                  .cpu_threads = 1,
                                                  .max_wait_seconds = max_wait_seconds},
                         &failure);
    assert_non_null(hasher);
    for (size_t i = 0; i < device_count; i++) {
        devices[i] =
            (struct stand_in){.engine = {"stand-in", NULL, hold, report_load, close_nothing},
                              .load = {.width = 1000, .seconds = 0.2}};
        hasher_add_engine(hasher, &devices[i].engine);
    }
    probe_make(&probe, algos, 0);
    sem_init(&delivered, 0, 0);
}

static void submit(size_t count, const u8 *claim)
{
    static struct hash_client client = {deliver};
    struct queue queue = {0};
    for (size_t i = 0; i < count; i++) {
        tasks[i] = (struct hash_task){.item = probe.item, .client = &client, .confirm_miss = true};
        tasks[i].item.claim = claim;
        queue_push(&queue, &tasks[i].item.link);
    }
    hasher_submit(hasher, &queue, &done_here);
}

static void finish(struct stand_in *device, const u8 *hash, bool meets_target)
{
    struct queue items = queue_take(&device->held);
    struct link *link;
    QUEUE_FOREACH (link, &items) {
        memcpy(item_of(link)->hash, hash, HASH_BYTES);
        item_of(link)->meets_target = meets_target;
    }
    hasher_callbacks(hasher).hashed(hasher, &device->engine, &items);
}

static void expect_right_results(size_t count)
{
    for (size_t i = 0; i < count; i++)
        sem_wait(&delivered);
    for (size_t i = 0; i < count; i++) {
        assert_memory_equal(tasks[i].item.hash, probe.answer, HASH_BYTES);
        assert_true(tasks[i].item.meets_target);
    }
}

static void expect_next_task_on(uint8_t engine)
{
    submit(1, probe.answer);
    assert_int_equal(devices[0].held.count, engine);
    finish(&devices[0], probe.answer, true);
    expect_right_results(1);
    assert_int_equal(tasks[0].engine, engine);
    hasher_close(hasher);
}

static const u8 forged[HASH_BYTES] = {1};

TEST(a_forged_claim_is_confirmed_on_the_cpu_and_the_device_stays)
{
    open_with(BACKEND_OPENCL, 1);
    submit(1, forged);
    finish(&devices[0], probe.answer, true);
    expect_right_results(1);
    assert_int_equal(tasks[0].engine, 0);
    expect_next_task_on(1);
}

TEST(a_wrong_hash_harms_no_share_and_ends_the_device)
{
    open_with(BACKEND_OPENCL, 1);
    submit(3, probe.answer);
    finish(&devices[0], forged, true);
    expect_right_results(3);
    expect_next_task_on(0);
}

TEST(a_wrong_comparison_does_the_same)
{
    open_with(BACKEND_OPENCL, 1);
    submit(1, probe.answer);
    finish(&devices[0], probe.answer, false);
    expect_right_results(1);
    expect_next_task_on(0);
}

TEST(a_failed_devices_work_moves_to_another)
{
    open_with(BACKEND_OPENCL, 2);
    submit(COUNT_OF(tasks), probe.answer);
    assert_int_equal(devices[0].held.count, COUNT_OF(tasks) / 2);
    struct queue lost = queue_take(&devices[0].held);
    hasher_callbacks(hasher).failed(hasher, &devices[0].engine, &lost, "unplugged");
    assert_int_equal(devices[1].held.count, COUNT_OF(tasks));
    finish(&devices[1], probe.answer, true);
    expect_right_results(COUNT_OF(tasks));
    hasher_close(hasher);
}

TEST(auto_sends_a_few_to_the_cpu_and_the_rest_to_the_device)
{
    open_with(BACKEND_AUTO, 1);
    submit(COUNT_OF(tasks), probe.answer);
    assert_in_range(COUNT_OF(tasks) - devices[0].held.count, 1, 40);
    finish(&devices[0], probe.answer, true);
    expect_right_results(COUNT_OF(tasks));
    assert_int_equal(tasks[0].engine, 0);
    hasher_close(hasher);
}

TEST(a_miss_without_a_claim_is_confirmed_too)
{
    open_with(BACKEND_OPENCL, 1);
    submit(1, NULL);
    finish(&devices[0], forged, false);
    expect_right_results(1);
    expect_next_task_on(0);
}

TEST(auto_hashes_cheap_batches_in_place_until_the_device_is_quicker)
{
    open_with(BACKEND_AUTO, 1);
    devices[0].load.seconds = 200e-6;
    probe_make(&probe, algo_find("sha256d"), PROBES - 1);
    submit(1, NULL);
    assert_int_equal(queue_take(&done_here).count, 1);
    assert_memory_equal(tasks[0].item.hash, probe.answer, HASH_BYTES);
    submit(COUNT_OF(tasks), NULL);
    assert_int_equal(devices[0].held.count, COUNT_OF(tasks));
    finish(&devices[0], probe.answer, true);
    expect_right_results(COUNT_OF(tasks));
    hasher_close(hasher);
}

TEST(what_the_cpu_cannot_confirm_in_time_comes_back_unchecked)
{
    max_wait_seconds = 0.05;
    open_with(BACKEND_OPENCL, 1);
    max_wait_seconds = 0;
    submit(COUNT_OF(tasks), forged);
    finish(&devices[0], probe.answer, true);
    assert_true(hasher_room(hasher, algos, 1) >= (int64_t)COUNT_OF(tasks));
    for (size_t i = 0; i < COUNT_OF(tasks); i++)
        sem_wait(&delivered);
    assert_false(tasks[0].unchecked);
    assert_int_equal(tasks[0].engine, 0);
    assert_true(tasks[COUNT_OF(tasks) - 1].unchecked);
    hasher_close(hasher);
}

TEST(one_algorithms_backlog_is_not_counted_against_another)
{
    open_with(BACKEND_CPU, 0);
    probe_make(&probe, algo_find("scrypt"), 0);
    submit(COUNT_OF(tasks), NULL);
    assert_true(hasher_room(hasher, algos, 1) > 0);
    expect_right_results(COUNT_OF(tasks));
    hasher_close(hasher);
}

static sem_t worker_is_held, worker_may_go;
static struct queue urgent_done;

static void hold_worker(struct hash_client *client, struct queue *done)
{
    (void)client, (void)done;
    sem_post(&worker_is_held);
    sem_wait(&worker_may_go);
}

static void note_order(struct hash_client *client, struct queue *done)
{
    (void)client;
    queue_append(&urgent_done, done);
    sem_post(&delivered);
}

TEST(urgent_tasks_overtake_a_backlog_in_their_own_order)
{
    enum { BACKLOG = 3, URGENT = 4 };
    open_with(BACKEND_CPU, 0);
    sem_init(&worker_is_held, 0, 0);
    sem_init(&worker_may_go, 0, 0);
    struct hash_client holder = {hold_worker}, noter = {note_order};
    struct hash_task first = {.item = probe.item, .client = &holder}, urgent[URGENT];
    struct queue alone = {0};
    queue_push(&alone, &first.item.link);
    hasher_submit(hasher, &alone, NULL);
    sem_wait(&worker_is_held);
    submit(BACKLOG, NULL);
    int64_t room = hasher_room(hasher, algos, 1000);

    struct probe probes[URGENT];
    for (unsigned i = 0; i < URGENT; i++) {
        probe_make(&probes[i], i % 2 ? algo_find("scrypt") : algos, i < 2 ? i : PROBES - i);
        urgent[i] = (struct hash_task){.item = probes[i].item, .client = &noter};
        hasher_submit_urgent(hasher, &urgent[i]);
    }
    for (size_t i = 0; i < URGENT; i++)
        sem_wait(&delivered);
    for (size_t i = 0; i < URGENT; i++) {
        assert_ptr_equal(task_of(queue_pop(&urgent_done)), &urgent[i]);
        probes[i].item = urgent[i].item;
        assert_true(probe_passed(&probes[i]) && !urgent[i].unchecked);
    }
    assert_int_equal(hasher_engine_report(hasher, 0).pending, 1 + BACKLOG);
    assert_int_equal(hasher_room(hasher, algos, 1000), room); /* the lane was not timed */
    sem_post(&worker_may_go);
    expect_right_results(BACKLOG);
    hasher_close(hasher);
}

static atomic_bool flooding;

static void flood(struct hash_client *client, struct queue *done)
{
    if (flooding)
        hasher_submit_urgent(hasher, task_of(queue_pop(done)));
    else
        deliver(client, done);
}

TEST(endless_urgent_tasks_do_not_starve_the_others)
{
    open_with(BACKEND_CPU, 0);
    struct hash_task forged_block = {.item = probe.item, .client = &(struct hash_client){flood}};
    flooding = true;
    hasher_submit_urgent(hasher, &forged_block);
    submit(3, NULL);
    expect_right_results(3);
    flooding = false;
    sem_wait(&delivered);
    hasher_close(hasher);
}

TEST(no_device_is_asked_about_randomx_or_given_an_urgent_task)
{
    open_with(BACKEND_OPENCL, 1); /* a stand-in has no `prepare` to call */
    struct failure failure;
    assert_true(hasher_prepare(hasher, algo_find("rx/0"), &failure));
    assert_true(hasher_room(hasher, algo_find("rx/0"), 1) < (int64_t)devices[0].load.width);
    tasks[0] = (struct hash_task){.item = probe.item, .client = &(struct hash_client){deliver}};
    hasher_submit_urgent(hasher, &tasks[0]);
    expect_right_results(1);
    expect_next_task_on(1);
}

static void put_file(const char *root, const char *directory, const char *name, const char *text)
{
    char path[PATH_MAX];
    struct failure failure;
    snprintf(path, sizeof path, "%s/%s", root, directory);
    assert_true(make_directories(path, &failure));
    snprintf(path, sizeof path, "%s/%s/%s", root, directory, name);
    FILE *file = must_have(fopen(path, "w"));
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

TEST(spare_memory_is_the_least_that_the_machine_or_any_cgroup_leaves)
{
    char root[] = "/tmp/assay-memory-XXXXXX";
    assert_non_null(mkdtemp(root));
    assert_int_equal(spare_memory_under(root), UINT64_MAX);
    put_file(root, "proc", "meminfo", "MemFree: 1 kB\nMemAvailable:    1000 kB\n");
    put_file(root, "proc/self", "cgroup", "4:memory:/docker/1\n3:cpu:/\n0::/slice/unit\n");
    put_file(root, "sys/fs/cgroup/slice/unit", "memory.max", "max\n");
    assert_int_equal(spare_memory_under(root), 1024000);
    put_file(root, "sys/fs/cgroup/slice", "memory.max", "9000\n");
    put_file(root, "sys/fs/cgroup/slice", "memory.current", "5000\n");
    put_file(root, "sys/fs/cgroup/slice", "memory.stat", "inactive_file 200\nactive_file 30\n");
    assert_int_equal(spare_memory_under(root), 4230);
    put_file(root, "sys/fs/cgroup/memory", "memory.limit_in_bytes", "700\n");
    assert_int_equal(spare_memory_under(root), 700);
    put_file(root, "sys/fs/cgroup/memory", "memory.usage_in_bytes", "800\n");
    assert_int_equal(spare_memory_under(root), 0);
    assert_int_equal(nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

RUN_TESTS(cmocka_unit_test(endless_urgent_tasks_do_not_starve_the_others),
          cmocka_unit_test(urgent_tasks_overtake_a_backlog_in_their_own_order),
          cmocka_unit_test(no_device_is_asked_about_randomx_or_given_an_urgent_task),
          cmocka_unit_test(spare_memory_is_the_least_that_the_machine_or_any_cgroup_leaves),
          cmocka_unit_test(what_the_cpu_cannot_confirm_in_time_comes_back_unchecked),
          cmocka_unit_test(one_algorithms_backlog_is_not_counted_against_another),
          cmocka_unit_test(a_miss_without_a_claim_is_confirmed_too),
          cmocka_unit_test(auto_hashes_cheap_batches_in_place_until_the_device_is_quicker),
          cmocka_unit_test(a_forged_claim_is_confirmed_on_the_cpu_and_the_device_stays),
          cmocka_unit_test(a_wrong_hash_harms_no_share_and_ends_the_device),
          cmocka_unit_test(a_wrong_comparison_does_the_same),
          cmocka_unit_test(a_failed_devices_work_moves_to_another),
          cmocka_unit_test(auto_sends_a_few_to_the_cpu_and_the_rest_to_the_device))
