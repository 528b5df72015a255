# Standard C turns fused multiply-add off, which halves a product's speed.
# Left to itself, GCC turns the short vector copies of packing into loops over bytes.
$(BUILD)/src/ops/dense/product.o: CFLAGS += -ffp-contract=fast -fno-tree-loop-distribute-patterns
