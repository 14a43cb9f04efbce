COMPONENTIZE = scripts/with-python componentize-py --quiet -d sdk/wit -w reconcile-plugin

build: $(PLUGIN)

# The file is moved into place, since a running controller may be following it.
$(PLUGIN): $(shell find src sdk/wit -type f ! -name '*.pyc') scripts/requirements.txt
	@mkdir -p build
	$(COMPONENTIZE) componentize app -p src -o $@.new
	@mv $@.new $@

# The contract as typed Python, for mypy and editors.
build/bindings: sdk/wit/plugin.wit
	@rm -rf $@
	$(COMPONENTIZE) bindings $@

lint: build/bindings
	scripts/with-python ruff format --check src
	scripts/with-python ruff check src
	MYPYPATH=build/bindings scripts/with-python mypy --strict --follow-imports=silent \
		--cache-dir target/mypy src
