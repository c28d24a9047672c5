#include "tests/unit/primitives.h"

#include "cl/program.h"
#include "tests/unit/support.h"

enum { CASES_MAX = 256 };

extern const char primitives_source[];

static const struct {
    const char *file;
    enum primitive primitive;
} files[] = {
    {"blake256", BLAKE256},         {"groestl256", GROESTL256},           {"jh256", JH256},
    {"skein512-256", SKEIN512_256}, {"skein512-256-short", SKEIN512_256}, {"keccak256", KECCAK256},
    {"keccak1600", KECCAK1600},     {"whirlpool512", WHIRLPOOL},
};

static struct primitive_case cases[CASES_MAX], expected[CASES_MAX];

static size_t load_cases(void)
{
    size_t count = 0, i;
    for (size_t file = 0; file < COUNT_OF(files); file++) {
        json_t *vectors = load_vectors(files[file].file), *vector;
        json_array_foreach (vectors, i, vector) {
            assert_true(count < CASES_MAX);
            struct primitive_case test = {.primitive = files[file].primitive};
            test.length = vector_bytes(vector, "input", test.input, sizeof test.input);
            cases[count] = test;
            vector_bytes(vector, "hash", test.output, sizeof test.output);
            expected[count++] = test;
        }
        json_decref(vectors);
    }
    return count;
}

TEST(vectors_pass_on_the_host)
{
    size_t count = load_cases();
    for (size_t i = 0; i < count; i++) {
        run_primitive(&cases[i], whirlpool_row);
        assert_memory_equal(cases[i].output, expected[i].output, sizeof cases[i].output);
    }
}

static void run_on(const struct device *device, size_t count)
{
    struct failure failure;
    cl_context context = clCreateContext(NULL, 1, &device->id, NULL, NULL, NULL);
    cl_program program = program_build(context, device, primitives_source, "", NULL, &failure);
    if (!program)
        fail_msg("%s", failure.text);
    cl_kernel kernel = clCreateKernel(program, "run_cases", NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device->id, 0, NULL);
    size_t size = count * sizeof *cases, group = 1;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, size, cases, NULL);
    assert_int_equal(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer), CL_SUCCESS);
    assert_int_equal(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, &group, 0, NULL, NULL),
                     CL_SUCCESS);
    assert_int_equal(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, size, cases, 0, NULL, NULL),
                     CL_SUCCESS);
    clReleaseMemObject(buffer);
    clReleaseCommandQueue(queue);
    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseContext(context);
}

TEST(vectors_pass_on_every_device)
{
    struct device devices[MAX_DEVICES];
    size_t device_count = devices_list(devices);
    assert_true(device_count > 0);
    for (size_t device = 0; device < device_count; device++) {
        size_t count = load_cases();
        print_message("%zu vectors on %s\n", count, devices[device].name);
        run_on(&devices[device], count);
        for (size_t i = 0; i < count; i++)
            assert_memory_equal(cases[i].output, expected[i].output, sizeof cases[i].output);
    }
}

RUN_TESTS(cmocka_unit_test(vectors_pass_on_the_host),
          cmocka_unit_test(vectors_pass_on_every_device))
