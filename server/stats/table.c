#include "server/stats/table.h"

#include "server/base/printable.h"
#include "server/stats/values.h"

#include <stdlib.h>
#include <time.h>

enum { COLUMNS_MAX = 32 };

void time_format(struct buffer *out, uint64_t unix_milliseconds)
{
    char text[40] = "";
    time_t seconds = (time_t)(unix_milliseconds / 1000);
    struct tm parts;
    if (gmtime_r(&seconds, &parts))
        strftime(text, sizeof text, "%FT%T", &parts);
    buffer_printf(out, "%s.%03uZ", text, (unsigned)(unix_milliseconds % 1000));
}

static json_t *value_at(const json_t *row, const char *path)
{
    size_t size = strcspn(path, ".");
    char name[32];
    snprintf(name, sizeof name, "%.*s", (int)size, path);
    json_t *value = json_object_get(row, name);
    value = path[size] ? json_object_get(value, path + size + 1) : value;
    return json_is_null(value) ? NULL : value;
}

static void add_exact(struct buffer *out, const json_t *value, enum cell_kind kind)
{
    if (kind == CELL_TIME)
        time_format(out, (uint64_t)json_integer_value(value));
    else if (json_is_string(value))
        printable_add(out, json_string_value(value));
    else if (json_is_integer(value))
        buffer_printf(out, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    else if (json_is_real(value))
        buffer_printf(out, "%.12g", json_real_value(value));
    else
        buffer_printf(out, "%s", json_is_true(value) ? "true" : "false");
}

static void add_scaled(struct buffer *out, double number, const char *unit)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P", "E", "Z"};
    size_t scale = 0;
    while (number >= 999.5 && scale + 1 < sizeof prefixes / sizeof *prefixes) {
        number /= 1000;
        scale++;
    }
    buffer_printf(out, "%.3g%s%s%s", number, scale || *unit ? " " : "", prefixes[scale], unit);
}

static void add_readable(struct buffer *out, json_t *value, enum cell_kind kind)
{
    const char *reason;
    json_t *count;
    if (kind == CELL_REASONS) {
        json_object_foreach (value, reason, count)
            if (json_integer_value(count))
                buffer_printf(out, "%s%" JSON_INTEGER_FORMAT " %s", out->size ? ", " : "",
                              json_integer_value(count), reason);
    } else if (kind == CELL_AMOUNT || kind == CELL_RATE) {
        add_scaled(out,
                   json_is_string(value) ? strtod(json_string_value(value), NULL)
                                         : json_number_value(value),
                   kind == CELL_RATE ? "H/s" : "");
    } else if (kind == CELL_PART) {
        buffer_printf(out, "%.1f%%", 100 * json_number_value(value));
    } else {
        add_exact(out, value, kind);
    }
}

/* A spreadsheet runs a cell that starts like a formula, and some split cells at a semicolon even
 * inside quotes. An apostrophe in front makes it text. */
static void print_quoted(const char *text)
{
    putchar('"');
    for (bool may_start = true; *text; text++) {
        if (may_start && strchr("=+-@", *text))
            putchar('\'');
        if (*text == '"')
            putchar('"');
        putchar(*text);
        may_start = strchr(",;", *text) || (may_start && strchr(" \"", *text));
    }
    putchar('"');
}

/* Of the heading if `row` is NULL. */
static void print_csv_cell(const json_t *row, const char *path, enum cell_kind kind)
{
    const json_t *value = value_at(row, path);
    struct buffer text = {0};
    if (value)
        add_exact(&text, value, kind);
    if (json_is_string(value))
        print_quoted(text.data);
    else if (!row || value)
        fputs(row ? text.data : path, stdout);
    buffer_free(&text);
}

static void print_csv_line(const struct column *columns, const json_t *row)
{
    for (const struct column *column = columns; column->path; column++) {
        for (enum verdict reason = VERDICT_ACCEPTED + 1;
             column->kind == CELL_REASONS && reason < VERDICT_COUNT; reason++) {
            char path[64];
            snprintf(path, sizeof path, "%s.%s", column->path, verdict_name(reason));
            putchar(',');
            print_csv_cell(row, path, CELL_COUNT);
        }
        if (column->kind == CELL_REASONS)
            continue;
        fputs(column == columns ? "" : ",", stdout);
        print_csv_cell(row, column->path, column->kind);
    }
    fputs("\r\n", stdout);
}

static void keep_text_line(struct table *table, const json_t *row)
{
    json_t *line = json_array();
    for (const struct column *column = table->columns; column->path; column++) {
        json_t *value = value_at(row, column->path);
        struct buffer text = {0};
        if (value && column->heading)
            add_readable(&text, value, column->kind);
        if (column->heading)
            json_array_append_new(line, json_string(!row        ? column->heading
                                                    : text.size ? text.data
                                                                : "-"));
        buffer_free(&text);
    }
    json_array_append_new(table->cells, line);
}

static void begin(struct table *table)
{
    if (table->format == TABLE_JSON) {
        printf("{\"%s\":[", table->name);
    } else if (table->format == TABLE_TEXT) {
        table->cells = json_array();
        keep_text_line(table, NULL);
    } else if (!table->printings) {
        print_csv_line(table->columns, NULL);
    }
}

void table_add(struct table *table, const json_t *row)
{
    if (!table->rows++)
        begin(table);
    if (table->format == TABLE_JSON) {
        fputs(table->rows > 1 ? "," : "", stdout);
        json_dumpf(row, stdout, JSON_COMPACT | REAL_DIGITS);
    } else if (table->format == TABLE_TEXT) {
        keep_text_line(table, row);
    } else {
        print_csv_line(table->columns, row);
    }
}

static int width_of(const json_t *cell)
{
    struct buffer text = {0};
    size_t width = printable_add(&text, json_string_value(cell));
    buffer_free(&text);
    return (int)width;
}

static void print_text_line(const struct table *table, const json_t *line, const int *widths)
{
    int spaces = 0; /* not printed until something follows */
    size_t i = 0;
    for (const struct column *column = table->columns; column->path; column++) {
        if (!column->heading)
            continue;
        const json_t *cell = json_array_get(line, i);
        int padding = widths[i++] - width_of(cell);
        bool to_right = column->kind >= CELL_COUNT && column->kind <= CELL_PART;
        printf("%*s%s", spaces + (to_right ? padding : 0), "", json_string_value(cell));
        spaces = 2 + (to_right ? 0 : padding);
    }
    putchar('\n');
}

static void print_text(const struct table *table)
{
    int widths[COLUMNS_MAX] = {0};
    size_t row, i;
    const json_t *line, *cell;
    json_array_foreach (table->cells, row, line)
        json_array_foreach (line, i, cell)
            widths[i] = width_of(cell) > widths[i] ? width_of(cell) : widths[i];
    json_array_foreach (table->cells, row, line)
        print_text_line(table, line, widths);
}

void table_end(struct table *table)
{
    if (!table->rows)
        begin(table);
    if (table->format == TABLE_JSON)
        puts("]}");
    else if (table->format == TABLE_TEXT)
        print_text(table);
    json_decref(table->cells);
    table->cells = NULL;
    table->rows = 0;
    table->printings++;
}
