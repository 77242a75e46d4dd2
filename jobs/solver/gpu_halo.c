#include "gpu_halo.h"

#include <string.h>

#include "cuda_check.h"

/* What a neighbour needs to read this rank's edge row. */
struct offer {
    bool valid;
    char host[MPI_MAX_PROCESSOR_NAME];
    cudaIpcMemHandle_t grids[GRIDS];
    cudaIpcEventHandle_t swept;
    size_t edges[SIDES];
};

enum route { NO_NEIGHBOUR, BY_MPI, BY_IPC };

struct link {
    enum route route;
    /* By MPI: a pinned row for each direction. */
    double *out, *in;
    /* By IPC: the neighbour's grids and event, and where its edge row lies. */
    double *grids[GRIDS];
    cudaEvent_t swept;
    size_t edge;
};

static struct {
    struct slab slab;
    size_t row_bytes;
    double *grids[GRIDS];
    cudaStream_t stream;
    cudaEvent_t swept; /* NULL unless it was made for IPC */
    struct link links[SIDES];
} halo;

/* For the calls whose failure only means that MPI carries the halo. The error is cleared, or the
 * check after the next launch would report it. */
static bool worked(cudaError_t error)
{
    if (error != cudaSuccess)
        (void)cudaGetLastError();
    return error == cudaSuccess;
}

static void make_offer(struct offer *offer)
{
    int length;
    memset(offer, 0, sizeof *offer);
    MPI_Get_processor_name(offer->host, &length);
    for (enum side side = ABOVE; side < SIDES; side++)
        offer->edges[side] = slab_edge(&halo.slab, side);

    cudaEvent_t event;
    if (!worked(cudaEventCreateWithFlags(&event, cudaEventInterprocess | cudaEventDisableTiming)))
        return;
    halo.swept = event;
    offer->valid = worked(cudaIpcGetEventHandle(&offer->swept, event));
    for (int grid = 0; grid < GRIDS && offer->valid; grid++)
        offer->valid = worked(cudaIpcGetMemHandle(&offer->grids[grid], halo.grids[grid]));
}

/* After a failure the link holds what was opened until then. */
static bool open_handles(struct link *link, const struct offer *offer)
{
    for (int grid = 0; grid < GRIDS; grid++) {
        void *memory;
        if (!worked(
                cudaIpcOpenMemHandle(&memory, offer->grids[grid], cudaIpcMemLazyEnablePeerAccess)))
            return false;
        link->grids[grid] = memory;
    }
    cudaEvent_t event;
    if (!worked(cudaIpcOpenEventHandle(&event, offer->swept)))
        return false;
    link->swept = event;
    return true;
}

static void close_handles(const struct link *link)
{
    for (int grid = 0; grid < GRIDS; grid++)
        if (link->grids[grid])
            CUDA_CHECK(cudaIpcCloseMemHandle(link->grids[grid]));
    if (link->swept)
        CUDA_CHECK(cudaEventDestroy(link->swept));
}

/* Turns a link over to IPC if both of its ends could open the other's handles. */
static void connect_by_ipc(void)
{
    struct offer mine, theirs[SIDES] = {0};
    make_offer(&mine);
    struct swap offers[SIDES] = {{&mine, &theirs[ABOVE], sizeof mine},
                                 {&mine, &theirs[BELOW], sizeof mine}};
    slab_swap(&halo.slab, offers, MPI_BYTE);

    int opened_here[SIDES], opened_there[SIDES] = {0};
    struct swap answers[SIDES];
    for (enum side side = ABOVE; side < SIDES; side++) {
        const struct offer *offer = &theirs[side];
        opened_here[side] = offer->valid && strcmp(offer->host, mine.host) == 0 &&
                            open_handles(&halo.links[side], offer);
        halo.links[side].edge = offer->edges[side == ABOVE ? BELOW : ABOVE];
        answers[side] = (struct swap){&opened_here[side], &opened_there[side], 1};
    }
    slab_swap(&halo.slab, answers, MPI_INT);

    for (enum side side = ABOVE; side < SIDES; side++)
        if (opened_here[side] && opened_there[side])
            halo.links[side].route = BY_IPC;
}

static int count_links(enum route route)
{
    return (halo.links[ABOVE].route == route) + (halo.links[BELOW].route == route);
}

int gpu_halo_start(const struct slab *slab, double *const grids[GRIDS], cudaStream_t stream,
                   bool ipc)
{
    halo.slab = *slab;
    halo.row_bytes = slab->band.columns * sizeof(double);
    halo.stream = stream;
    memcpy(halo.grids, grids, sizeof halo.grids);
    for (enum side side = ABOVE; side < SIDES; side++)
        halo.links[side].route = slab_has_neighbour(slab, side) ? BY_MPI : NO_NEIGHBOUR;
    if (ipc)
        connect_by_ipc();
    for (enum side side = ABOVE; side < SIDES; side++) {
        struct link *link = &halo.links[side];
        if (link->route == BY_MPI) {
            CUDA_CHECK(cudaMallocHost((void **)&link->out, halo.row_bytes));
            CUDA_CHECK(cudaMallocHost((void **)&link->in, halo.row_bytes));
        }
    }
    return count_links(BY_IPC);
}

static void copy_row(double *to, const double *from, enum cudaMemcpyKind kind)
{
    CUDA_CHECK(cudaMemcpyAsync(to, from, halo.row_bytes, kind, halo.stream));
}

void gpu_halo_exchange(int grid)
{
    /* A stream waits only for a record that was made before cudaStreamWaitEvent was called. So an
     * IPC link carries an empty message, which says that this sweep's record has been made. */
    struct swap swaps[SIDES] = {0};
    if (count_links(BY_IPC))
        CUDA_CHECK(cudaEventRecord(halo.swept, halo.stream));
    for (enum side side = ABOVE; side < SIDES; side++) {
        const struct link *link = &halo.links[side];
        if (link->route == BY_MPI) {
            const double *edge = halo.grids[grid] + slab_edge(&halo.slab, side);
            copy_row(link->out, edge, cudaMemcpyDeviceToHost);
            swaps[side] = (struct swap){link->out, link->in, halo.slab.band.columns};
        }
    }
    if (count_links(BY_MPI))
        CUDA_CHECK(cudaStreamSynchronize(halo.stream));

    slab_swap(&halo.slab, swaps, MPI_DOUBLE);

    for (enum side side = ABOVE; side < SIDES; side++) {
        const struct link *link = &halo.links[side];
        double *row = halo.grids[grid] + slab_halo(&halo.slab, side);
        if (link->route == BY_MPI) {
            copy_row(row, link->in, cudaMemcpyHostToDevice);
        } else if (link->route == BY_IPC) {
            CUDA_CHECK(cudaStreamWaitEvent(halo.stream, link->swept, 0));
            copy_row(row, link->grids[grid] + link->edge, cudaMemcpyDeviceToDevice);
        }
    }
}

void gpu_halo_stop(void)
{
    for (enum side side = ABOVE; side < SIDES; side++) {
        const struct link *link = &halo.links[side];
        close_handles(link);
        if (link->route == BY_MPI) {
            CUDA_CHECK(cudaFreeHost(link->out));
            CUDA_CHECK(cudaFreeHost(link->in));
        }
    }
    /* What a rank exported must live until every importer has closed it. */
    MPI_Barrier(MPI_COMM_WORLD);
    if (halo.swept)
        CUDA_CHECK(cudaEventDestroy(halo.swept));
}
