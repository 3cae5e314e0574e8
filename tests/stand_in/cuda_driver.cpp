// A CUDA driver without memory pools, as on Windows in TCC mode. Its memory is the host's, and its kernels
// do nothing. MAJOR is its compute capability.

#include <cstdlib>
#include <cstring>

enum Result { SUCCESS = 0, INVALID_VALUE = 1 };

template <typename T>
static Result give(T* place, T value) { return *place = value, SUCCESS; }

static thread_local void* current;
static int shared_bytes = 1024;

#define DOES_NOTHING(name) Result name() { return SUCCESS; }
#define MAKES_HANDLE(name) Result name(void** handle) { return give<void*>(handle, &shared_bytes); }
#define COPIES(name) Result name(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes), SUCCESS; }
#define FREES(name) Result name(void* memory) { return free(memory), SUCCESS; }
#define ALLOCATES(name) Result name(void** memory, size_t bytes) { return bytes ? give(memory, malloc(bytes)) : INVALID_VALUE; }

extern "C" {

Result cuDriverGetVersion(int* version) { return give(version, 12000); }
Result cuDeviceGetCount(int* count) { return give(count, 1); }
Result cuDeviceGet(int* device) { return give(device, 0); }
Result cuDeviceGetName(char* name) { return strcpy(name, "card without pools"), SUCCESS; }
Result cuDeviceTotalMem_v2(size_t* bytes) { return give(bytes, size_t(8) << 30); }
Result cuCtxGetCurrent(void** context) { return give(context, current); }
Result cuCtxSetCurrent(void* context) { return give(&current, context); }
Result cuFuncGetAttribute(int* value) { return give(value, 128); }
Result cuEventElapsedTime(float* milliseconds) { return give(milliseconds, 1.f); }
Result cuGetErrorString(int, const char** text) { return give(text, "invalid argument"); }
Result cuMemsetD8Async(void* memory, int value, size_t bytes) { return memset(memory, value, bytes), SUCCESS; }
Result cuModuleGetGlobal_v2(int** place, size_t* bytes) { return *bytes = sizeof(int), give(place, &shared_bytes); }

Result cuDeviceGetAttribute(int* value, int attribute) {
    enum { MULTIPROCESSOR_COUNT = 16, COMPUTE_CAPABILITY_MAJOR = 75 };
    return give(value, attribute == COMPUTE_CAPABILITY_MAJOR ? MAJOR : attribute == MULTIPROCESSOR_COUNT);
}

ALLOCATES(cuMemAlloc_v2) FREES(cuMemFree_v2)
COPIES(cuMemcpyHtoDAsync_v2) COPIES(cuMemcpyDtoHAsync_v2)
MAKES_HANDLE(cuDevicePrimaryCtxRetain) MAKES_HANDLE(cuStreamCreate) MAKES_HANDLE(cuEventCreate)
MAKES_HANDLE(cuModuleLoadData) MAKES_HANDLE(cuModuleGetFunction)
DOES_NOTHING(cuInit) DOES_NOTHING(cuFuncSetAttribute) DOES_NOTHING(cuLaunchKernel) DOES_NOTHING(cuEventRecord)
DOES_NOTHING(cuCtxSynchronize) DOES_NOTHING(cuStreamSynchronize) DOES_NOTHING(cuEventSynchronize)
DOES_NOTHING(cuStreamWaitEvent) DOES_NOTHING(cuStreamDestroy_v2) DOES_NOTHING(cuEventDestroy_v2)
DOES_NOTHING(cuEventQuery) DOES_NOTHING(cuModuleUnload) DOES_NOTHING(cuDevicePrimaryCtxRelease_v2)
DOES_NOTHING(cuMemHostRegister_v2) DOES_NOTHING(cuMemHostUnregister)

}
