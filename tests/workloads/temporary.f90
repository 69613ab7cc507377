! Has a COMMON block, a module array, and an assignment for which the compiler makes a temporary.
! Each of the four arrays has 8 MiB. It waits at gates, as workload.h describes.
module fields
  implicit none
  integer, parameter :: n = 1024 * 1024
  real(8) :: pressure(n)
contains
  subroutine permute(values, order)
    real(8), intent(inout) :: values(:)
    integer, intent(in) :: order(:)

    values = values(order) ! temporary
  end subroutine

  subroutine gate(name)
    character(*), intent(in) :: name
    integer :: status

    write (0, '(2a)') 'waiting: ', name
    flush (0)
    read (*, *, iostat=status)
  end subroutine
end module

program temporary
  use fields
  implicit none
  real(8) :: density(n)
  common /grid/ density
  integer, allocatable :: order(:)
  integer :: i

  call gate('ready')
  allocate (order(n))
  do i = 1, n
    order(i) = n + 1 - i
  end do
  pressure = 1.5d0 ! module array
  call random_number(density) ! common block
  call permute(pressure, order)
  print *, sum(pressure) + sum(density)
  call gate('done')
end program
