/* Stands in for the CUDA runtime in a library of launchers. What needs a device is passed on to extension.py.
   nvcc.py adds the PTX, and a REFUSE for each other function of CUDA that the launchers name. */

#include <driver_types.h>
#include <stdlib.h>

#define EXPORTED __attribute__((visibility("default")))

EXPORTED int (*draftaudit_launch)(const char *kernel, const dim3 *grid, const dim3 *block, size_t shared, void **arguments);
EXPORTED int (*draftaudit_attribute)(int attribute, int *value);
EXPORTED int (*draftaudit_shared_bytes)(const char *kernel, size_t *bytes);
EXPORTED int (*draftaudit_refuse)(const char *what);

#define REFUSE(name) __attribute__((weak)) int name() { return draftaudit_refuse(#name); }

static struct Kernel { const void *stub; const char *symbol; struct Kernel *next; } *kernels;
static struct { dim3 grid, block; size_t shared; } pending;

void **__cudaRegisterFatBinary() { static void *handle; return &handle; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaRegisterVar() {}
char __cudaInitModule() { return 0; }

void __cudaRegisterFunction(void **handle, const void *stub, const char *symbol) {
  struct Kernel *kernel = malloc(sizeof *kernel);
  *kernel = (struct Kernel){stub, symbol, kernels};
  kernels = kernel;
}

int __cudaGetKernel(const void **kernel, const void *stub) { return *kernel = stub, 0; }

int __cudaPushCallConfiguration(dim3 grid, dim3 block, size_t shared) {
  return pending.grid = grid, pending.block = block, pending.shared = shared, 0;
}

int __cudaPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
  return *grid = pending.grid, *block = pending.block, *shared = pending.shared, *stream = 0, 0;
}

/* Once something has been refused, every hook fails at once. */
static const char *symbol_of(const void *stub) {
  for (struct Kernel *kernel = kernels; kernel; kernel = kernel->next)
    if (kernel->stub == stub) return kernel->symbol;
  return draftaudit_refuse("a kernel from another library"), "";
}

int cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared) {
  return draftaudit_launch(symbol_of(stub), &grid, &block, shared, arguments);
}

int __cudaLaunchKernel(const void *stub, dim3 grid, dim3 block, void **arguments, size_t shared) {
  return cudaLaunchKernel(stub, grid, block, arguments, shared);
}

/* Launches never overlap here, so leave to start early changes nothing. */
int cudaLaunchKernelExC(const cudaLaunchConfig_t *config, const void *stub, void **arguments) {
  for (unsigned at = 0; at < config->numAttrs; at++)
    if (config->attrs[at].id != cudaLaunchAttributeProgrammaticStreamSerialization)
      return draftaudit_refuse("a launch with attributes, such as clusters or cooperation");
  return cudaLaunchKernel(stub, config->gridDim, config->blockDim, arguments, config->dynamicSmemBytes);
}

/* As many blocks as an H100's threads allow. A kernel's registers and shared memory may allow fewer. */
int cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int *blocks, const void *stub, int threads) {
  return *blocks = threads > 64 ? 2048 / threads : 32, 0;
}

/* Registers are allotted only after PTX, so their count stays 0. */
int cudaFuncGetAttributes(struct cudaFuncAttributes *attributes, const void *stub) {
  *attributes = (struct cudaFuncAttributes){.maxThreadsPerBlock = 1024};
  return draftaudit_shared_bytes(symbol_of(stub), &attributes->sharedSizeBytes);
}

int cudaDeviceGetAttribute(int *value, int attribute) { return draftaudit_attribute(attribute, value); }
int cudaGetDevice(int *device) { return *device = 0, 0; }
int cudaSetDevice() { return 0; }
int cudaFuncSetAttribute() { return 0; }
int cudaDeviceSynchronize() { return 0; }
int cudaStreamSynchronize() { return 0; }
int cudaGetLastError() { return 0; }
int cudaPeekAtLastError() { return 0; }
const char *cudaGetErrorString() { return "stopped by draftaudit"; }
