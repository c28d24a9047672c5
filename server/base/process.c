#include "server/base/process.h"

#include "server/base/log.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static sigset_t stop_signals, order_signals;
static bool stopping;

void catch_signals(void)
{
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGTERM);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
}

struct timespec timespec_of(double seconds)
{
    time_t whole = (time_t)seconds;
    return (struct timespec){whole, (long)((seconds - (double)whole) * 1e9)};
}

void catch_orders(void)
{
    sigdelset(&stop_signals, SIGHUP);
    order_signals = stop_signals;
    sigaddset(&order_signals, SIGHUP);
    sigaddset(&order_signals, SIGUSR1);
    sigaddset(&order_signals, SIGUSR2);
    pthread_sigmask(SIG_BLOCK, &order_signals, NULL);
}

bool stop_requested(double seconds)
{
    struct timespec wait = timespec_of(seconds);
    stopping = stopping || sigtimedwait(&stop_signals, NULL, &wait) > 0;
    return stopping;
}

int next_order(void)
{
    int number = 0;
    if (!stopping)
        sigwait(&order_signals, &number);
    stopping = stopping || sigismember(&stop_signals, number) == 1;
    return stopping ? 0 : number;
}

uint64_t raise_file_limit(void)
{
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
    getrlimit(RLIMIT_NOFILE, &limit);
    return limit.rlim_cur;
}

unsigned usable_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? (unsigned)CPU_COUNT(&cores) : 1;
}

static void give_up(const char *verb, int error)
{
    log_line(LOG_ERROR, "cannot %s: %s", verb, strerror(error));
    _exit(EXIT_FAILURE);
}

pthread_t start_thread(const char *name, void *(*run)(void *), void *argument)
{
    pthread_t thread;
    int error = pthread_create(&thread, NULL, run, argument);
    if (error)
        give_up("start a thread", error);
    pthread_setname_np(thread, name);
    return thread;
}

void open_loop(uv_loop_t *loop)
{
    int error = uv_loop_init(loop);
    if (error)
        give_up("start an event loop", -error);
}

void *run_loop(void *loop)
{
    uv_run(loop, UV_RUN_DEFAULT);
    return NULL;
}

void random_bytes(void *bytes, size_t size)
{
    if (getentropy(bytes, size) != 0)
        give_up("get random bytes", errno);
}

uint64_t unix_microseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}
