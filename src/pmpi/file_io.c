#include "pmpi/file_io.h"

#include "core/journal.h"

void record_file(MPI_Comm comm, MPI_File file, const char *name, size_t length)
{
    put_opened(&this_lane, (struct opened_record){HANDLE(file), TABLE_mpi_files, HANDLE(comm),
                                                  journal_bytes(name, length)});
}

void record_io(MPI_File file, int64_t written, int64_t read)
{
    if (!put_io(&this_lane, (struct io_record){HANDLE(file), written, read}))
        lane_lose(&this_lane, TABLE_mpi_io);
}

void record_split_end(MPI_File file, const MPI_Status *status)
{
    put_complete(&this_lane,
                 (struct complete_record){.handle = HANDLE(file), .bytes = status_bytes(status)});
}
