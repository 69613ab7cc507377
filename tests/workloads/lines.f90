! Makes the compiler allocate and fill a hidden temporary of 64 MiB on a marked line.
module solver
  implicit none
contains
  subroutine gate(name)
    use iso_fortran_env, only: error_unit
    character(*), intent(in) :: name
    write (error_unit, '(2a)') 'waiting: ', name
    flush (error_unit)
    read (*, *)
  end subroutine

  subroutine fill(cells)
    real(8), intent(inout) :: cells(:)
    cells = cells(size(cells):1:-1) + cells ! allocates, touches
  end subroutine
end module

program lines
  use solver
  implicit none
  real(8), allocatable :: cells(:)

  allocate (cells(8 * 2**20 + command_argument_count()), source=1d0)
  call gate('ready')
  call fill(cells) ! calls
  call gate('done')
  if (sum(cells) < 0) stop 1
end program
