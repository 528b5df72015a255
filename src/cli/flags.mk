# Keeps readline from declaring its obsolete type `Function`, which is also a type of ours.
$(BUILD)/src/cli/%.o: CPPFLAGS += -D_FUNCTION_DEF
