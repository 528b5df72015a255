$(BUILD)/src/optim/vector.o: CFLAGS += -O3 -ffp-contract=fast
