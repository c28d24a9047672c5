/* The process as a whole: signals, limits, threads, clocks and randomness. */
#ifndef SERVER_BASE_PROCESS_H
#define SERVER_BASE_PROCESS_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <uv.h>

/* Call before any thread starts. From then on SIGTERM, SIGINT and SIGHUP only show in
 * stop_requested, and a broken pipe or a file past its size limit is an ordinary error. */
void catch_signals(void);

/* Waits up to `seconds` for one of those signals. Once true it stays true. Main thread only. */
bool stop_requested(double seconds);

/* Straight after catch_signals: SIGHUP, SIGUSR1 and SIGUSR2 are orders from then on. */
void catch_orders(void);

/* Waits for one and returns its number, or 0 once a stop is requested. Main thread only. */
int next_order(void);

/* Raises the limit on open files as far as allowed, and returns it. */
uint64_t raise_file_limit(void);

unsigned usable_cores(void);

/* These three end the process if the system refuses. */
pthread_t start_thread(const char *name, void *(*run)(void *), void *argument);
void open_loop(uv_loop_t *loop);
void random_bytes(void *bytes, size_t size);

/* For start_thread, with a uv_loop_t. It returns once the loop's handles are all closed. */
void *run_loop(void *loop);

uint64_t unix_microseconds(void);
struct timespec timespec_of(double seconds);

#endif
