# Builds the stand-ins for NVIDIA's libraries. workloads/gpus/*.c say what they answer.
# shellcheck disable=SC2154 # helpers.bash sets the variables

# compile_with_nvml ARGUMENT...: runs the compiler with NVIDIA's own nvml.h.
compile_with_nvml() {
	environment nvml
	"${CC:-cc}" -std=c11 -D_GNU_SOURCE -Wall -Wextra -Werror -Wno-deprecated-declarations \
		-I "$TESTS/../user" -isystem "$(echo "$ENVIRONMENT"/targets/*/include)" "$@"
}

# use_nvml_stand_in: what is started from now on finds GPUs, given -s gpu.
use_nvml_stand_in() {
	local folder=$BATS_FILE_TMPDIR/nvml
	mkdir -p "$folder"
	[[ -f $folder/libnvidia-ml.so.1 ]] ||
		compile_with_nvml -fPIC -shared -o "$folder/libnvidia-ml.so.1" "$TESTS/workloads/gpus/nvml.c"
	export LD_LIBRARY_PATH=$folder
}

# use_dcgm_stand_in: after use_nvml_stand_in.
use_dcgm_stand_in() {
	local folder=$BATS_FILE_TMPDIR/dcgm
	mkdir -p "$folder"
	[[ -f $folder/libdcgm.so.4 ]] ||
		compile_with_nvml -fPIC -shared -o "$folder/libdcgm.so.4" "$TESTS/workloads/gpus/dcgm.c"
	LD_LIBRARY_PATH+=:$folder
}
