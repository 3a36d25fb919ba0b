// Usage: load MEBIBYTES SECONDS. Holds that much of the first GPU's memory, and keeps the GPU busy for that long.
#include <chrono>
#include <cstdio>
#include <cstdlib>

__global__ void spin(float *cells) {
    float value = cells[threadIdx.x];
    for (int round = 0; round < 1000000; round++) value = value * 1.0001f + 0.5f;
    cells[threadIdx.x] = value;
}

static void check(cudaError_t error) {
    if (error == cudaSuccess) return;
    std::printf("%s\n", cudaGetErrorName(error));
    std::exit(1);
}

int main(int count, char **words) {
    if (count != 3) return 2;
    float *cells;
    check(cudaMalloc(&cells, std::strtoull(words[1], nullptr, 10) << 20));
    auto end = std::chrono::steady_clock::now() + std::chrono::seconds(std::atoi(words[2]));
    do {
        spin<<<1024, 256>>>(cells);
        check(cudaDeviceSynchronize());
    } while (std::chrono::steady_clock::now() < end);
    std::puts("computed");
}
