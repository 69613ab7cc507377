! Makes the same calls through each of MPI's three Fortran bindings, after a gate.

#define CALLS \
	double precision :: a(100) = 0, b(100) = 0; integer :: n(100) = 0, e; \
	call MPI_Allreduce(a, b, count, MPI_DOUBLE_PRECISION, MPI_SUM, MPI_COMM_WORLD, e); \
	call MPI_Allgather(MPI_IN_PLACE, 99, MPI_DATATYPE_NULL, n, count, MPI_INTEGER, MPI_COMM_WORLD, e); \
	call MPI_Type_contiguous(3, MPI_REAL, triple, e); \
	call MPI_Type_commit(triple, e); \
	call MPI_Ibcast(n, count, triple, 1, MPI_COMM_WORLD, request, e); \
	call MPI_Wait(request, MPI_STATUS_IGNORE, e)

subroutine with_header(count)
  implicit none
  include 'mpif.h'
  integer :: count, triple, request
  CALLS
end subroutine

subroutine with_module(count)
  use mpi
  implicit none
  integer :: count, triple, request
  CALLS
end subroutine

subroutine with_f08(count)
  use mpi_f08
  implicit none
  integer :: count
  type(MPI_Datatype) :: triple
  type(MPI_Request) :: request
  CALLS
end subroutine

program bindings
  use, intrinsic :: iso_fortran_env, only: error_unit
  use mpi_f08
  implicit none
  integer :: status

  call MPI_Init()
  write (error_unit, '(a)') 'waiting: ready'
  flush (error_unit)
  read (*, *, iostat=status)
  call with_header(1)
  call with_module(2)
  call with_f08(3)
  call MPI_Finalize()
end program
