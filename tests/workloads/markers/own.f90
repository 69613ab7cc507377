! Marks three steps through the interface block of docs/markers.md.
program own
  use, intrinsic :: iso_c_binding, only: c_null_char
  implicit none
  interface
    subroutine stepscope_step() bind(c)
    end subroutine
    subroutine stepscope_push(name) bind(c)
      use, intrinsic :: iso_c_binding, only: c_char
      character(kind=c_char), intent(in) :: name(*)
    end subroutine
    subroutine stepscope_pop() bind(c)
    end subroutine
  end interface
  integer :: step

  do step = 1, 3
    call stepscope_step()
    call stepscope_push("solve" // c_null_char)
    call stepscope_pop()
  end do
end program
