// Draws each token from the target, and goes on down the tree for as long as a child holds that token.
#include <curand_kernel.h>
#include <tvm/ffi/container/tensor.h>
#include <tvm/ffi/extra/c_env_api.h>
#include <tvm/ffi/function.h>

// The 32 threads of a warp find where the running sum of a row passes a uniform.
__device__ int draw(const float *row, int vocabulary, float uniform) {
  float before = 0;
  int last = 0;
  for (int first = 0; first < vocabulary; first += 32) {
    int token = first + threadIdx.x;
    float p = token < vocabulary ? row[token] : 0, sum = p;
    for (int step = 1; step < 32; step *= 2) {
      float left = __shfl_up_sync(~0u, sum, step);
      if (threadIdx.x >= step) sum += left;
    }
    unsigned possible = __ballot_sync(~0u, p > 0);
    unsigned passed = __ballot_sync(~0u, before + sum >= uniform) & possible;
    if (passed) return first + __ffs(passed) - 1;
    if (possible) last = first + 31 - __clz(possible);
    before += __shfl_sync(~0u, sum, 31);
  }
  return last;  // the sum was rounded down
}

__global__ void walk_tree(const float *probs, const int64_t *drafts, const int64_t *parents, const int64_t *live,
                          const int64_t *seeds, const int64_t *positions, int64_t *tokens, int nodes, int vocabulary) {
  const int64_t request = blockIdx.x;
  for (int node = 0, depth = 0; node >= 0; depth++) {
    curandStatePhilox4_32_10_t state;
    curand_init(seeds[request], positions[request] + depth, 0, &state);
    int token = draw(probs + (request * nodes + node) * vocabulary, vocabulary, curand_uniform(&state));
    tokens[request * nodes + depth] = token;
    int next = -1;
    for (int child = live[request]; child > node; child--)
      if (parents[request * nodes + child] == node && drafts[request * (nodes - 1) + child - 1] == token) next = child;
    node = next;
  }
}

using tvm::ffi::TensorView;

void verify_tree(TensorView probs, TensorView drafts, TensorView parents, TensorView live, TensorView seeds,
                 TensorView positions, TensorView tokens) {
  auto ids = [](TensorView tensor) { return static_cast<int64_t *>(tensor.data_ptr()); };
  auto stream = static_cast<cudaStream_t>(TVMFFIEnvGetStream(kDLCUDA, probs.device().device_id));
  walk_tree<<<probs.size(0), 32, 0, stream>>>(static_cast<float *>(probs.data_ptr()), ids(drafts), ids(parents), ids(live),
                                              ids(seeds), ids(positions), ids(tokens), probs.size(1), probs.size(2));
}

TVM_FFI_DLL_EXPORT_TYPED_FUNC(verify_tree, verify_tree);
