/* Mixes the functions of NVTX's payload extension with the plain ones. */
#include <mpi.h>
#include <nvtx3/nvToolsExtPayload.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxPayloadData_t data = {NVTX_TYPE_PAYLOAD_SCHEMA_RAW, sizeof argc, &argc};
    nvtxEventAttributes_t plain = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                   .message.ascii = "plain"};
    nvtxDomainRangePushEx(domain, &plain);
    nvtxRangePopPayload(domain, &data, 1);
    nvtxRangePushPayload(domain, &data, 1);
    nvtxDomainRangePop(domain);
    nvtxRangeEndPayload(domain, nvtxRangeStartPayload(domain, &data, 1), &data, 1);
    nvtxMarkPayload(domain, &data, 1);
    return MPI_Finalize();
}
