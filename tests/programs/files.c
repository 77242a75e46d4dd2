/* MPI-IO that is known beforehand, on two ranks. The nth transfer of a scenario moves n ints. */
#include "scenario.h"

#define IGNORED MPI_STATUS_IGNORE

static int data[64];

static MPI_File open_file(MPI_Comm comm, const char *name)
{
    MPI_File file;
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR;
    EXPECT(MPI_File_open(comm, name, mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL);
    return file;
}

/* Reads and writes differ only in their names. */
#define EVERY_FORM(verb, file)                                                                     \
    do {                                                                                           \
        MPI_Request request;                                                                       \
        MPI_File_##verb(file, data, 1, MPI_INT, IGNORED);                                          \
        MPI_File_##verb##_at(file, 0, data, 2, MPI_INT, IGNORED);                                  \
        MPI_File_##verb##_all(file, data, 3, MPI_INT, IGNORED);                                    \
        MPI_File_##verb##_at_all(file, 0, data, 4, MPI_INT, IGNORED);                              \
        MPI_File_##verb##_shared(file, data, 5, MPI_INT, IGNORED);                                 \
        MPI_File_##verb##_ordered(file, data, 6, MPI_INT, IGNORED);                                \
        MPI_File_i##verb(file, data, 7, MPI_INT, &request);                                        \
        MPI_Wait(&request, IGNORED);                                                               \
        MPI_File_i##verb##_at(file, 0, data, 8, MPI_INT, &request);                                \
        MPI_Wait(&request, IGNORED);                                                               \
        MPI_File_i##verb##_all(file, data, 9, MPI_INT, &request);                                  \
        MPI_Wait(&request, IGNORED);                                                               \
        MPI_File_i##verb##_at_all(file, 0, data, 10, MPI_INT, &request);                           \
        MPI_Wait(&request, IGNORED);                                                               \
        MPI_File_i##verb##_shared(file, data, 11, MPI_INT, &request);                              \
        MPI_Wait(&request, IGNORED);                                                               \
        MPI_File_##verb##_all_begin(file, data, 12, MPI_INT);                                      \
        MPI_File_##verb##_all_end(file, data, IGNORED);                                            \
        MPI_File_##verb##_at_all_begin(file, 0, data, 13, MPI_INT);                                \
        MPI_File_##verb##_at_all_end(file, data, IGNORED);                                         \
        MPI_File_##verb##_ordered_begin(file, data, 14, MPI_INT);                                  \
        MPI_File_##verb##_ordered_end(file, data, IGNORED);                                        \
    } while (0)

static void forms(void)
{
    MPI_File file = open_file(WORLD, "both.dat");
    EVERY_FORM(write, file);
    MPI_File_close(&file);
    MPI_Barrier(WORLD);
    file = open_file(WORLD, "both.dat");
    EVERY_FORM(read, file);
    MPI_File_close(&file);
}

/* ROMIO communicates to serve these. */
static void together(void)
{
    MPI_File file = open_file(WORLD, "both.dat");
    MPI_File_write_at_all(file, 2 * (MPI_Offset)rank, data, 1, MPI_INT, IGNORED);
    MPI_File_write_ordered(file, data, 2, MPI_INT, IGNORED);
    MPI_File_close(&file);
}

static void short_read(void)
{
    MPI_File file;
    MPI_Status status;
    int count;
    EXPECT(MPI_File_open(WORLD, "absent.dat", MPI_MODE_RDONLY, MPI_INFO_NULL, &file));
    file = open_file(MPI_COMM_SELF, rank ? "one.dat" : "zero.dat");
    MPI_File_write(file, data, 5 + rank, MPI_INT, IGNORED);
    MPI_File_read_at(file, 0, data, 64, MPI_INT, &status);
    MPI_Get_count(&status, MPI_INT, &count);
    EXPECT(count == 5 + rank);
    MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(forms), SCENARIO(together), SCENARIO(short_read), {0}};
    return run_scenario(argc, argv, MPI_THREAD_SINGLE, scenarios);
}
