// The launcher of torch_kernel.cu. <torch/extension.h> would do too, and takes longer to compile.
#include <ATen/ops/full.h>
#include <c10/cuda/CUDAException.h>
#include <c10/cuda/CUDAGuard.h>
#include <c10/cuda/CUDAStream.h>
#include <torch/csrc/utils/pybind.h>

void launch(const float *p, const float *q, const int64_t *drafts, const int64_t *depths, const float *coins,
            const float *last, int64_t *tokens, int requests, int window, int vocabulary, cudaStream_t stream);

at::Tensor verify_chain(at::Tensor p, at::Tensor q, at::Tensor drafts, at::Tensor depths, at::Tensor coins, at::Tensor last) {
  TORCH_CHECK(p.is_cuda(), "p must be on a GPU");
  const c10::cuda::CUDAGuard guard(p.device());
  p = p.contiguous(), q = q.contiguous(), drafts = drafts.contiguous(), depths = depths.contiguous();
  at::Tensor tokens = at::full({p.size(0), p.size(1)}, -1, drafts.options());
  launch(p.data_ptr<float>(), q.data_ptr<float>(), drafts.data_ptr<int64_t>(), depths.data_ptr<int64_t>(),
         coins.data_ptr<float>(), last.data_ptr<float>(), tokens.data_ptr<int64_t>(), p.size(0), drafts.size(1), p.size(2),
         c10::cuda::getCurrentCUDAStream());
  C10_CUDA_KERNEL_LAUNCH_CHECK();
  return tokens;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, m) { m.def("verify_chain", verify_chain); }
