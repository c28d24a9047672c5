/* Why JSON that a person wrote or saved was refused. */
#ifndef PROTO_JSON_MISTAKE_H
#define PROTO_JSON_MISTAKE_H

#include <jansson.h>

/* Takes the error that json_parse gave for `text`. It moves the line and column to the cause, and
 * names that in words that quote no value, since one could be a password. */
void json_explain(json_error_t *error, const char *text, size_t size);

#endif
