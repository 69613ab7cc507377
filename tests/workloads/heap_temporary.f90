! An assignment whose sides overlap, for which gfortran allocates an array that no line asks for.
program heap_temporary
  implicit none
  real(8), allocatable :: a(:)
  integer :: i, n

  n = 1000 + command_argument_count()
  allocate (a(n))
  a = [(i, i = 1, n)]
  do i = 1, 50
    a = a(n:1:-1) + a ! the temporary
  end do
  print *, sum(a)
end program
