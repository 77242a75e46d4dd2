! Traffic that is known beforehand, on two ranks, through whichever of MPI's three Fortran
! interfaces the build selects. With mpi_f08 most calls leave ierror out.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#define STATUS(name) type(MPI_Status) :: name
#define TAG_OF(status) status%MPI_TAG
#define VALUE_OF(handle) handle%MPI_VAL
#define IERROR
#else
#define HANDLE(kind) integer
#define STATUS(name) integer :: name(MPI_STATUS_SIZE)
#define TAG_OF(status) status(MPI_TAG)
#define VALUE_OF(handle) handle
#define IERROR , ierror
#endif
#define WORLD MPI_COMM_WORLD

program scenarios
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#endif
  implicit none
#ifdef USE_MPIF_H
  include 'mpif.h'
#endif
  interface
    subroutine wait_in_c(request) bind(c)
      use iso_c_binding, only: c_int
      integer(c_int) :: request
    end subroutine
    subroutine receive_in_c(comm, request) bind(c)
      use iso_c_binding, only: c_int
      integer(c_int) :: comm, request
    end subroutine
  end interface
  integer :: rank, ierror, provided
  integer :: out(64) = 1
  integer, asynchronous :: in(64) = 0
  character(32) :: scenario

  call get_command_argument(1, scenario)
  if (scenario == 'mixed') then
    call MPI_Init_thread(MPI_THREAD_FUNNELED, provided IERROR)
  else
    call MPI_Init(ierror)
  end if
  call MPI_Comm_rank(WORLD, rank IERROR)
  select case (scenario)
  case ('messages')
    call messages
  case ('families')
    call families
  case ('collectives')
    call collectives
  case ('windows_and_files')
    call windows_and_files
  case ('mixed')
    call mixed
  case ('pcontrol')
    call MPI_Pcontrol(0)
    call MPI_Barrier(WORLD IERROR)
    call MPI_Pcontrol(1)
    call MPI_Bcast(out, 1, MPI_INTEGER, 0, WORLD IERROR)
  case default
    error stop 'no such scenario'
  end select
  call MPI_Finalize(ierror)

contains

  subroutine expect(holds)
    logical, intent(in) :: holds
    if (.not. holds) error stop 'an expectation failed'
  end subroutine

  ! Message n has tag n and n integers.
  subroutine send(n)
    integer, intent(in) :: n
    call MPI_Send(out, n, MPI_INTEGER, 1, n, WORLD IERROR) ! call site: send
  end subroutine

  subroutine messages
    HANDLE(MPI_Request) :: requests(1)
    HANDLE(MPI_Message) :: message
    STATUS(status)
    integer :: n, class

    call MPI_Send(out, 1, MPI_INTEGER, MPI_PROC_NULL, 0, WORLD IERROR)
    if (rank == 0) then
      do n = 1, 5
        call send(n)
      end do
    else
      call MPI_Recv(in, 64, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE IERROR)
      call MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE IERROR)
      call MPI_Recv(in, 64, MPI_INTEGER, 0, MPI_ANY_TAG, WORLD, status IERROR)
      call expect(TAG_OF(status) == 2)
      call MPI_Mprobe(0, MPI_ANY_TAG, WORLD, message, MPI_STATUS_IGNORE IERROR)
      call MPI_Mrecv(in, 64, MPI_INTEGER, message, MPI_STATUS_IGNORE IERROR)
      call MPI_Recv_init(in, 64, MPI_INTEGER, 0, MPI_ANY_TAG, WORLD, requests(1) IERROR)
      call MPI_Start(requests(1) IERROR)
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE IERROR)
      call MPI_Startall(1, requests IERROR)
      call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE IERROR)
      call MPI_Request_free(requests(1) IERROR)
      call MPI_Irecv(in, 64, MPI_INTEGER, 0, 99, WORLD, requests(1) IERROR)
      call MPI_Cancel(requests(1) IERROR)
      call MPI_Wait(requests(1), MPI_STATUS_IGNORE IERROR)
    end if
    call MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN IERROR)
    call MPI_Ssend(out, 1, MPI_INTEGER, 99, 0, WORLD IERROR)
    call MPI_Ssend(out, 1, MPI_INTEGER, 99, 0, WORLD, n)
    call MPI_Error_class(n, class IERROR)
    call expect(class == MPI_ERR_RANK)
  end subroutine

  ! The nth function completes message n, whose request is the second of three.
  subroutine families
    HANDLE(MPI_Request) :: list(3)
    integer :: n, which, done, indices(3)
    logical :: flag

    do n = 1, 8
      if (rank == 0) then
        call send(n)
        cycle
      end if
      list = MPI_REQUEST_NULL
      call MPI_Irecv(in, 64, MPI_INTEGER, MPI_ANY_SOURCE, n, WORLD, list(2) IERROR)
      do while (VALUE_OF(list(2)) /= VALUE_OF(MPI_REQUEST_NULL))
        select case (n)
        case (1)
          call MPI_Wait(list(2), MPI_STATUS_IGNORE IERROR)
        case (2)
          call MPI_Test(list(2), flag, MPI_STATUS_IGNORE IERROR)
        case (3)
          call MPI_Waitany(3, list, which, MPI_STATUS_IGNORE IERROR)
        case (4)
          call MPI_Testany(3, list, which, flag, MPI_STATUS_IGNORE IERROR)
        case (5)
          call MPI_Waitall(3, list, MPI_STATUSES_IGNORE IERROR)
        case (6)
          call MPI_Testall(3, list, flag, MPI_STATUSES_IGNORE IERROR)
        case (7)
          call MPI_Waitsome(3, list, done, indices, MPI_STATUSES_IGNORE IERROR)
        case (8)
          call MPI_Testsome(3, list, done, indices, MPI_STATUSES_IGNORE IERROR)
        end select
      end do
    end do
  end subroutine

  subroutine collectives
    HANDLE(MPI_Comm) :: comm
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Datatype) :: types(2), own(2)

    call MPI_Comm_split(WORLD, 0, -rank, comm IERROR)
    call MPI_Comm_set_name(comm, 'turned round   ' IERROR)
    call MPI_Bcast(out, 5, MPI_INTEGER, 0, comm IERROR)
    in(1:4) = rank + 1
    call MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 2, MPI_INTEGER, WORLD IERROR)
    call expect(all(in(1:4) == [1, 1, 2, 2]))
    call MPI_Gatherv(out, rank + 1, MPI_INTEGER, in, [1, 2], [0, 8], MPI_INTEGER, 0, WORLD IERROR)
    types = [MPI_INTEGER, MPI_DOUBLE_PRECISION]
    own = types(rank + 1)
    call MPI_Alltoallw(out, [1, 1], [0, 16], types, in, [1, 1], [0, 16], own, WORLD IERROR)
    call MPI_Iallreduce(out, in, 6, MPI_INTEGER, MPI_SUM, comm, request IERROR)
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
    call MPI_Comm_free(comm IERROR)
  end subroutine

  subroutine windows_and_files
    HANDLE(MPI_Win) :: window
    HANDLE(MPI_File) :: file
    integer(MPI_ADDRESS_KIND), parameter :: bytes = 256, place = 0
    integer(MPI_OFFSET_KIND), parameter :: offset = 0

    call MPI_Win_create(in, bytes, 4, MPI_INFO_NULL, WORLD, window IERROR)
    call MPI_Win_fence(0, window IERROR)
    call MPI_Put(out, 3 + rank, MPI_INTEGER, 1 - rank, place, 3 + rank, MPI_INTEGER, window IERROR)
    call MPI_Win_fence(0, window IERROR)
    call MPI_Win_free(window IERROR)
    call MPI_File_open(WORLD, 'fortran.dat  ', MPI_MODE_CREATE + MPI_MODE_RDWR, MPI_INFO_NULL, file IERROR)
    call MPI_File_write_at(file, offset, out, 5, MPI_INTEGER, MPI_STATUS_IGNORE IERROR)
    call MPI_File_read_at(file, offset, in, 64, MPI_INTEGER, MPI_STATUS_IGNORE IERROR)
    call MPI_File_close(file IERROR)
  end subroutine

  subroutine mixed
    HANDLE(MPI_Request) :: request
    HANDLE(MPI_Comm) :: comm

    if (rank == 0) then
      call send(1)
      call send(2)
      return
    end if
    comm = WORLD
    call MPI_Irecv(in, 64, MPI_INTEGER, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, request IERROR)
    call wait_in_c(VALUE_OF(request))
    call receive_in_c(VALUE_OF(comm), VALUE_OF(request))
    call MPI_Wait(request, MPI_STATUS_IGNORE IERROR)
  end subroutine
end program
