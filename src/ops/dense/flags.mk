# Standard C turns fused multiply-add off, which halves a product's speed.
$(BUILD)/src/ops/dense/product.o: CFLAGS += -ffp-contract=fast
