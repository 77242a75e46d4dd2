! Each of two ranks waits for a message that the other never sends.
program hang
    use mpi
    implicit none
    integer :: rank, value, error, requests(2)

    call MPI_Init(error)
    call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
    open (10, file='ready-'//char(ichar('0') + rank))
    close (10)
    requests(1) = MPI_REQUEST_NULL
    call MPI_Irecv(value, 1, MPI_INTEGER, 1 - rank, 9, MPI_COMM_WORLD, requests(2), error)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error) ! mark: waitall
    call MPI_Finalize(error)
end program
