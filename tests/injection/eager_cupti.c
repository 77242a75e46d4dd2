/* The mock CUPTI, but loading it starts CUDA: the injection is entered from within itself. */
void start_cuda(void);

__attribute__((constructor)) static void on_load(void)
{
    start_cuda();
}
