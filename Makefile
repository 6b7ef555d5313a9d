# Each target installs the programs that it needs and lacks: see scripts/need.

export PATH := $(CURDIR)/.tools/bin:$(PATH)

MODULES := . $(patsubst %/go.mod,%,$(wildcard */go.mod examples/*/go.mod))

# Tests start real servers and a browser, so two packages at a time is plenty.
TESTFLAGS ?= -race -count=1 -p 2 -timeout 20m

# $(call each-module,COMMAND) goes on after a failure, and fails at the end.
each-module = @status=0; for module in $(MODULES); do \
	echo "== $$module: $(1)"; (cd $$module && $(1)) || status=1; done; exit $$status

.PHONY: build test lint bench dist clean

build:
	go build -o weir ./cmd/weir

test:
	@scripts/need redis-server nginx caddy promtool chromium node npm service_cmd
	$(call each-module,go vet ./... && go test $(TESTFLAGS) ./...)
	cd examples/express && npm ci --no-audit --no-fund && npm test

lint:
	@scripts/need golangci-lint
	$(call each-module,go build -o /dev/null ./... && golangci-lint run ./...)

bench:
	@scripts/need wrk goaccess nginx redis-server service_cmd
	cd bench && go run . $(ARGS)

dist:
	@scripts/need zip
	scripts/dist $(VERSION)

clean:
	rm -rf weir dist .tools examples/express/node_modules
