/* Generated launches and PC samples in real cubins. Rank N does what the file script.N says:
 *
 *     load PATH | use PATH | launch KERNEL | sample FUNCTION SYMBOL OFFSET STALL COUNT | unload
 *     lose DROPPED NON_USER | overflow | context ID | settings | kill
 *
 * `use` is of a cubin whose loading was not seen. A sample is of the last cubin and the last
 * launch. `settings` prints the sampler's. */
#include "../programs/scenario.h"
#include "script.h"

#include <signal.h>

static char *word(FILE *script)
{
    char *text = NULL;
    return fscanf(script, "%ms", &text) == 1 ? text : NULL;
}

static uint32_t amount(FILE *script)
{
    char *text = word(script);
    EXPECT(text);
    uint32_t value = (uint32_t)strtoul(text, NULL, 10);
    free(text);
    return value;
}

static uint64_t show(CUpti_CallbackId how, FILE *script)
{
    char *path = word(script);
    EXPECT(path);
    static char cubin[1 << 22];
    FILE *file = fopen(path, "rb");
    EXPECT(file);
    free(path);
    size_t size = fread(cubin, 1, sizeof cubin, file);
    fclose(file);
    uint64_t crc = mock_show_module(how, cubin, size);
    memset(cubin, 0, size); /* CUPTI shows it only during the callback */
    return crc;
}

/* The samples are there when the call ends, as those of a serialized kernel are. */
static struct mock_call begin_launch(const char *kernel)
{
    static cuLaunchKernel_params parameters = {NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL};
    parameters.f = (CUfunction)kernel;
    struct mock_call call = mock_enter(MOCK_ID(DRIVER, cuLaunchKernel), &parameters, kernel);
    EXPECT(!(mock_sampler().serialized && strstr(kernel, "nccl"))); /* it would never end */
    mock_kernel(kernel, NULL);
    return call;
}

static void act(const char *action, FILE *script)
{
    if (strcmp(action, "unload") == 0) {
        mock_unload_module();
    } else if (strcmp(action, "lose") == 0) {
        uint32_t dropped = amount(script);
        mock_lose_samples(dropped, amount(script));
    } else if (strcmp(action, "overflow") == 0) {
        mock_overflow();
    } else if (strcmp(action, "context") == 0) {
        mock_use_context(amount(script));
    } else if (strcmp(action, "settings") == 0) {
        struct mock_sampler now = mock_sampler();
        printf("%d %u %zu %zu\n", now.serialized, now.period_log2, now.hardware_bytes,
               now.scratch_bytes);
    } else {
        EXPECT(strcmp(action, "kill") == 0);
        raise(SIGKILL);
    }
}

/* Names are never freed, since records point to them. */
static void scripted(void)
{
    char path[32];
    snprintf(path, sizeof path, "script.%d", rank);
    FILE *script = fopen(path, "r");
    EXPECT(script);
    struct mock_call launch = {0};
    struct mock_sample sample = {0};
    for (char *action; (action = word(script)); free(action)) {
        if (strcmp(action, "sample") == 0) {
            sample.function = word(script);
            sample.symbol = amount(script);
            sample.offset = amount(script);
            sample.stall = amount(script);
            sample.count = amount(script);
            mock_add_sample(sample);
            continue;
        }
        if (launch.id)
            mock_exit(launch, 0);
        launch.id = 0;
        if (strcmp(action, "launch") == 0) {
            launch = begin_launch(word(script));
            sample.launch = launch.data.correlationId;
        } else if (strcmp(action, "load") == 0) {
            sample.crc = show(CUPTI_CBID_RESOURCE_MODULE_LOADED, script);
        } else if (strcmp(action, "use") == 0) {
            sample.crc = show(CUPTI_CBID_RESOURCE_MODULE_PROFILED, script);
        } else {
            act(action, script);
        }
    }
    if (launch.id)
        mock_exit(launch, 0);
    fclose(script);
}

int main(int argc, char **argv)
{
    return run_scenario(argc, argv, MPI_THREAD_SINGLE,
                        (struct scenario[]){SCENARIO(scripted), {0}});
}
