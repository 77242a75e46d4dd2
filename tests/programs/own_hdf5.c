/* Keeps a file of its own HDF5 open across MPI_Finalize, and closes that library afterwards. */
#include <hdf5.h>
#include <mpi.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    int rank;
    int sum;
    char name[32];
    H5open(); /* a parallel HDF5 that starts after MPI ends with it */
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "own-%d.h5", rank);
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t data = H5Dcreate2(file, "sum", H5T_NATIVE_INT, H5Screate(H5S_SCALAR), H5P_DEFAULT,
                            H5P_DEFAULT, H5P_DEFAULT);
    MPI_Allreduce(&(int){rank + 20}, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Finalize();
    return H5Fget_obj_count(H5F_OBJ_ALL, H5F_OBJ_FILE) != 1 ||
           H5Dwrite(data, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, &sum) < 0 || H5close() < 0;
}
