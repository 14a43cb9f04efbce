# Each target installs what it lacks into the user's cache; see scripts/.

# .trimtab is a link to the binary that made this folder.
TRIMTAB ?= $(if $(realpath .trimtab),./.trimtab,trimtab)
PLUGIN = build/{{name}}.wasm

.PHONY: test build lint

test: {{tested}}
	"$(TRIMTAB)" test -c trimtab.yaml cases --strict --faults

{{rules}}
