/* A cache file is the Keccak-256 of the binary and then the binary: drivers may crash on a damaged
 * one. Its name is a hash of all that could change the binary. */
#include "cl/program.h"

#include "hashcore/hex.h"
#include "hashcore/primitives/keccak.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { DIGEST = 32 };

static void cache_path(char path[PATH_MAX], const char *directory, const struct device *device,
                       const char *source, const char *options)
{
    const char *parts[] = {source,
                           options,
                           device->name,
                           device->platform,
                           device->platform_version,
                           device->driver_version};
    u8 digests[sizeof parts / sizeof *parts][DIGEST], key[DIGEST];
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++)
        keccak256((const u8 *)parts[i], (u32)strlen(parts[i]), digests[i]);
    keccak256((const u8 *)digests, sizeof digests, key);
    char name[2 * DIGEST + 1];
    snprintf(path, PATH_MAX, "%s/%s.bin", directory, hex_encode(name, key, DIGEST));
}

static cl_program load_cached(cl_context context, cl_device_id device, const char *options,
                              const char *path)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    struct stat status;
    size_t size = fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0;
    u8 *contents = size > DIGEST ? malloc(size) : NULL;
    cl_program program = NULL;
    if (contents && fread(contents, size, 1, file) == 1) {
        const u8 *binary = contents + DIGEST;
        u8 digest[DIGEST];
        size -= DIGEST;
        keccak256(binary, (u32)size, digest);
        if (memcmp(digest, contents, DIGEST) == 0)
            program = clCreateProgramWithBinary(context, 1, &device, &size, &binary, NULL, NULL);
    }
    free(contents);
    fclose(file);
    if (program && clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
        clReleaseProgram(program);
        return NULL;
    }
    return program;
}

static void replace_file(const char *path, const u8 *contents, size_t size)
{
    char temporary[PATH_MAX + 8];
    snprintf(temporary, sizeof temporary, "%s.XXXXXX", path);
    int file = mkstemp(temporary);
    if (file < 0)
        return;
    if (write(file, contents, size) != (ssize_t)size || rename(temporary, path) != 0)
        unlink(temporary);
    close(file);
}

static void store_cached(cl_program program, const char *path)
{
    size_t size;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL) != CL_SUCCESS)
        return;
    u8 *contents = malloc(DIGEST + size);
    if (!contents)
        return;
    u8 *binary = contents + DIGEST;
    if (clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL) ==
        CL_SUCCESS) {
        keccak256(binary, (u32)size, contents);
        replace_file(path, contents, DIGEST + size);
    }
    free(contents);
}

static void explain_build(cl_program program, cl_device_id device, struct failure *failure)
{
    size_t size = 0;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (!log)
        return;
    clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
    failure_set(failure, "%s: %s", failure->text, log);
    free(log);
}

static cl_program compile(cl_context context, cl_device_id device, const char *source,
                          const char *options, struct failure *failure)
{
    cl_int status;
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
    if (!cl_succeeded(status, "loading the kernels", failure))
        return NULL;
    status = clBuildProgram(program, 1, &device, options, NULL, NULL);
    if (cl_succeeded(status, "building the kernels", failure))
        return program;
    explain_build(program, device, failure);
    clReleaseProgram(program);
    return NULL;
}

cl_program program_build(cl_context context, const struct device *device, const char *source,
                         const char *definitions, const char *cache_directory,
                         struct failure *failure)
{
    char options[256];
    snprintf(options, sizeof options, "-cl-std=CL1.2 %s", definitions);
    if (!cache_directory)
        return compile(context, device->id, source, options, failure);
    char path[PATH_MAX];
    cache_path(path, cache_directory, device, source, options);
    cl_program program = load_cached(context, device->id, options, path);
    if (!program && (program = compile(context, device->id, source, options, failure)))
        store_cached(program, path);
    return program;
}
