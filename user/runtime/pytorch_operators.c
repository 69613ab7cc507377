/*
 * PyTorch's operators, for -s +ops.
 *
 * Without a profiler they share no function that knows their name, so each has probes of its own.
 * Of some 3,000, these are the ones in which common models spend their time.
 */
#include "model/alloc.h"
#include "runtime/runtime.h"

#define TIMED(type, name)                                                                       \
	{                                                                                       \
		.symbol = "at::_ops::" type "::call", .api = "aten::" name, .role = CALL_RANGE, \
		.timing = CALL_TIMED, .only_for_operators = true                                \
	}
#define OPERATOR(name) TIMED(#name, #name)
#define OVERLOAD(name, overload) TIMED(#name "_" #overload, #name)

static const struct runtime_function functions[] = {
	OPERATOR(addmm),
	OPERATOR(baddbmm),
	OPERATOR(bmm),
	OPERATOR(linear),
	OPERATOR(matmul),
	OPERATOR(mm),
	OPERATOR(einsum),
	OPERATOR(convolution),
	OPERATOR(convolution_backward),
	OPERATOR(max_pool2d),
	OPERATOR(max_pool2d_with_indices_backward),
	OPERATOR(avg_pool2d),
	OPERATOR(adaptive_avg_pool2d),
	OPERATOR(scaled_dot_product_attention),
	OPERATOR(embedding),
	OPERATOR(embedding_backward),
	OPERATOR(embedding_bag),
	OVERLOAD(lstm, input),
	OVERLOAD(gru, input),
	OPERATOR(batch_norm),
	OPERATOR(native_batch_norm_backward),
	OPERATOR(layer_norm),
	OPERATOR(native_layer_norm_backward),
	OPERATOR(group_norm),
	OPERATOR(native_group_norm_backward),
	OPERATOR(rms_norm),
	OPERATOR(dropout),
	OPERATOR(relu),
	OPERATOR(relu_),
	OPERATOR(threshold_backward),
	OPERATOR(gelu),
	OPERATOR(gelu_backward),
	OPERATOR(silu),
	OPERATOR(silu_backward),
	OPERATOR(sigmoid),
	OPERATOR(tanh),
	OVERLOAD(softmax, int),
	OVERLOAD(log_softmax, int),
	OPERATOR(_softmax_backward_data),
	OPERATOR(_log_softmax_backward_data),
	OPERATOR(cross_entropy_loss),
	OPERATOR(nll_loss_backward),
	OPERATOR(mse_loss),
	OPERATOR(mse_loss_backward),
	OVERLOAD(add, Tensor),
	OVERLOAD(add_, Tensor),
	OVERLOAD(sub, Tensor),
	OVERLOAD(mul, Tensor),
	OVERLOAD(mul_, Tensor),
	OVERLOAD(div, Tensor),
	OVERLOAD(div_, Tensor),
	OPERATOR(sqrt),
	OPERATOR(addcmul_),
	OPERATOR(addcdiv_),
	OVERLOAD(lerp_, Scalar),
	OPERATOR(sum),
	OVERLOAD(sum, dim_IntList),
	OPERATOR(mean),
	OVERLOAD(mean, dim),
	OPERATOR(topk),
	OPERATOR(sort),
	OPERATOR(cumsum),
	OPERATOR(cat),
	OPERATOR(stack),
	OVERLOAD(index, Tensor),
	OPERATOR(index_select),
	OPERATOR(index_put_),
	OPERATOR(gather),
	OPERATOR(clone),
	OPERATOR(copy_),
	OPERATOR(_to_copy),
	OPERATOR(zero_),
	OPERATOR(item),
	OVERLOAD(_foreach_add_, List),
	OVERLOAD(_foreach_mul_, Scalar),
	OVERLOAD(_foreach_lerp_, Scalar),
	OVERLOAD(_foreach_addcmul_, Scalar),
	OVERLOAD(_foreach_addcdiv_, ScalarList),
	OPERATOR(_foreach_sqrt),
	OPERATOR(_fused_adam_),
	OPERATOR(_fused_adamw_),
};

const struct runtime runtime_pytorch_operators = {
	.name = "pytorch",
	.functions = functions,
	.function_count = ARRAY_SIZE(functions),
};
