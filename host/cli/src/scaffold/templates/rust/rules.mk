TARGET = wasm32-unknown-unknown

# The file is moved into place, since a running controller may be following it.
build:
	scripts/with-rust cargo build --release --target $(TARGET)
	@mkdir -p build
	@cp "$${CARGO_TARGET_DIR:-target}/$(TARGET)/release/{{crate}}_plugin.wasm" $(PLUGIN).new
	@mv $(PLUGIN).new $(PLUGIN)

.PHONY: unit
unit:
	scripts/with-rust cargo test

lint:
	scripts/with-rust --lint cargo fmt --check
	scripts/with-rust --lint cargo clippy --target $(TARGET) -- -D warnings
