.PHONY: unit

build:
	scripts/with-node trimtab-build -o $(PLUGIN)

unit:
	scripts/with-node tsx --test $(shell find src -name '*.test.ts')

lint:
	scripts/with-node biome ci --error-on-warnings src
	scripts/with-node tsc
