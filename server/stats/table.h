/* Prints rows of JSON on standard output: as a table for people, as JSON, or as CSV. */
#ifndef SERVER_STATS_TABLE_H
#define SERVER_STATS_TABLE_H

#include "proto/buffer.h"

#include <jansson.h>

enum table_format { TABLE_TEXT, TABLE_JSON, TABLE_CSV };

/* How a table shows a value. CSV has it unrounded, and a column for each of the reasons. */
enum cell_kind {
    CELL_TEXT,
    CELL_COUNT,
    CELL_AMOUNT,
    CELL_RATE,
    CELL_PART,
    CELL_TIME,
    CELL_REASONS
};

struct column {
    const char *path;    /* a member, or member.member; NULL ends a list */
    const char *heading; /* NULL if only CSV has room for it */
    enum cell_kind kind;
};

/* Start with the first three set and all else zero. */
struct table {
    enum table_format format;
    const char *name; /* of the list in JSON */
    const struct column *columns;
    size_t rows;
    size_t printings; /* so far; CSV has its heading in the first only */
    json_t *cells;    /* a text table's, until their widths are known */
};

void table_add(struct table *table, const json_t *row);
/* After this the table can take the rows of another printing. */
void table_end(struct table *table);

/* As 2026-01-31T03:00:00.000Z. */
void time_format(struct buffer *out, uint64_t unix_milliseconds);

#endif
