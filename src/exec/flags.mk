# The tile kernels are compiled once for each kind of CPU.
$(BUILD)/src/ops/kernels%o: CFLAGS += -ffp-contract=fast -fno-trapping-math
ifeq ($(shell uname -m),x86_64)
$(BUILD)/src/ops/kernels_avx2.o: CFLAGS += -mavx2 -mfma
$(BUILD)/src/ops/kernels_avx512.o: CFLAGS += -mavx512vl -mavx512dq -mfma -mprefer-vector-width=512
endif
