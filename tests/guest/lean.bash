# Leaves out the sources that have guests of their own, since an emulated kernel loads them slowly.
# shellcheck disable=SC2034 # helpers.bash uses it

COMMON_OPTIONS=(-s '-stacks,-numa,-access')
