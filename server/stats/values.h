/* How values appear in answers. None of these returns NULL, whatever Redis or a miner supplied. */
#ifndef SERVER_STATS_VALUES_H
#define SERVER_STATS_VALUES_H

#include "server/ledger/history.h"

#include <jansson.h>

/* Enough for any statistic, without a double's noise. */
#define REAL_DIGITS JSON_REAL_PRECISION(12)

/* As it is if it is UTF-8, else made printable. */
json_t *text_value(struct span text);
/* A name that redis_escape made. */
json_t *name_value(struct span escaped);
/* Null unless it is finite and above 0. */
json_t *positive_value(double number);
/* Decimal digits; 0 for anything else. */
json_t *count_value(const char *digits);
json_t *whole_value(double number);
json_t *hex_value(struct span bytes);

double unix_seconds(void);

/* {"step", "points"}: a point for each bucket of the last `seconds`, oldest first. `describe` gets
 * a bucket's columns and the seconds that it has run; its "time" is added. */
json_t *history_value(const struct history *history, u32 seconds,
                      json_t *(*describe)(const double *columns, double seconds));

#endif
