/* One line on standard error for each message, from any thread. */
#ifndef SERVER_BASE_LOG_H
#define SERVER_BASE_LOG_H

enum log_level { LOG_INFO, LOG_WARNING, LOG_ERROR, LOG_LEVELS };
enum log_format { LOG_TEXT, LOG_JSON, LOG_FORMATS };

extern const char *const log_level_names[LOG_LEVELS], *const log_format_names[LOG_FORMATS];

/* Lines of one `format` past this many in a window are only counted. */
enum { LOG_LINES_PER_WINDOW = 100, LOG_WINDOW_SECONDS = 10 };

void log_at_least(enum log_level level);
void log_as(enum log_format format);

/* The message goes through printable_add, so no text can start a line of its own. `format` must
 * last as long as the process. */
void log_line(enum log_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Says how many lines were left out since the last call, if any were. */
void log_report_omissions(void);

#endif
