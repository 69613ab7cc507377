// Writes a tiny model, loads it with llama.cpp, and decodes batches of known sizes between gates.
#include <chrono>
#include <cstdio>
#include <vector>

#include <gguf.h>
#include <llama.h>

static void write_model(const char *path)
{
	const int width = 32, vocabulary = 64;
	ggml_context *tensors = ggml_init({ 1 << 20, nullptr, false });
	gguf_context *file = gguf_init_empty();
	auto add = [&](const char *name, int rows) {
		ggml_tensor *tensor = ggml_new_tensor_2d(tensors, GGML_TYPE_F32, width, rows);

		for (int i = 0; i < width * rows; i++)
			static_cast<float *>(tensor->data)[i] = (i % 7 - 3) / 16.0F;
		gguf_add_tensor(file, ggml_format_name(tensor, "%s.weight", name));
	};

	gguf_set_val_str(file, "general.architecture", "llama");
	gguf_set_val_str(file, "tokenizer.ggml.model", "no_vocab");
	gguf_set_val_u32(file, "llama.vocab_size", vocabulary);
	gguf_set_val_u32(file, "llama.context_length", 256);
	gguf_set_val_u32(file, "llama.embedding_length", width);
	gguf_set_val_u32(file, "llama.feed_forward_length", width);
	gguf_set_val_u32(file, "llama.block_count", 1);
	gguf_set_val_u32(file, "llama.attention.head_count", 1);
	gguf_set_val_f32(file, "llama.attention.layer_norm_rms_epsilon", 1e-5F);
	add("token_embd", vocabulary);
	for (const char *name : { "output_norm", "blk.0.attn_norm", "blk.0.ffn_norm" })
		add(name, 1);
	for (const char *name : { "blk.0.attn_q", "blk.0.attn_k", "blk.0.attn_v", "blk.0.attn_output",
				  "blk.0.ffn_gate", "blk.0.ffn_up", "blk.0.ffn_down" })
		add(name, width);
	gguf_write_to_file(file, path, false);
}

static void gate(const char *name)
{
	fprintf(stderr, "waiting: %s\n", name);
	getchar();
}

static long long now_ns()
{
	static const auto origin = std::chrono::steady_clock::now();

	return std::chrono::nanoseconds(std::chrono::steady_clock::now() - origin).count();
}

int main()
{
	llama_context_params settings = llama_context_default_params();
	llama_model_params loading = llama_model_default_params();
	std::vector<llama_token> tokens(32, 1);

	write_model("tiny.gguf");
	llama_backend_init();
	settings.n_threads = settings.n_threads_batch = 1;
	loading.n_gpu_layers = 0;

	llama_model *model = llama_model_load_from_file("tiny.gguf", loading);
	llama_context *context = model ? llama_init_from_model(model, settings) : nullptr;

	if (!context)
		return 1;
	gate("ready");
	for (int count : { 17, 1, 1, 5, 1, 32, 1 }) {
		long long before_ns = now_ns();

		if (llama_decode(context, llama_batch_get_one(tokens.data(), count)))
			return 1;
		printf("{\"tokens\": %d, \"before_ns\": %lld, \"after_ns\": %lld}\n", count,
		       before_ns, now_ns());
	}
	fflush(stdout);
	gate("done");
}
