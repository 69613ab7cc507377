/* Launches kernels as CUDA programs do. */
#include "expect.h"

__global__ void fill(float *numbers)
{
	numbers[0] = 1;
}

template <int N> __global__ void add(int *numbers)
{
	numbers[0] += N;
}

int main()
{
	const cudaStream_t stream = (cudaStream_t)0x5000;

	gate("ready");
	fill<<<dim3(GRID), dim3(BLOCK), 0, stream>>>(nullptr);
	expect("launch", "cudaLaunchKernel", text("name", "fill(float*)") + SHAPE + on(stream));
	for (int i = 0; i < 3; i++) {
		add<8><<<dim3(GRID), dim3(BLOCK), 0, stream>>>(nullptr);
		expect("launch", "cudaLaunchKernel",
		       text("name", "add<8>(int*)") + SHAPE + on(stream));
	}
	gate("done");
}
