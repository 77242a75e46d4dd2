! An MPI call under a module's procedures and an internal one, on two call paths.
module halo
  use INTERFACE
  implicit none
contains
  subroutine meet()
    integer :: error
    call MPI_Barrier(MPI_COMM_WORLD, error) ! at: meet
  end subroutine

  subroutine exchange()
    call meet() ! at: exchange
  end subroutine
end module

program paths
  use halo
  implicit none
  integer :: error
  call MPI_Init(error)
  call solve() ! at: first
  call exchange() ! at: second
  call MPI_Finalize(error)
contains
  subroutine solve()
    call exchange() ! at: solve
  end subroutine
end program
