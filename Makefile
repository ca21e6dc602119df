# Only lint needs more than Go: golangci-lint, at the version that .ci/run names.
# The race detector needs a C compiler, and the browser tests Node.js, Chromium and Firefox.

.PHONY: build test lint race cross browser site site-test screenshots models mutants labs torture variants gateway drills hostile upgrade apidiff

# Nothing needs cgo, and Pebble's optional C code is slow to compile and link.
export CGO_ENABLED = 0

build:
	go build -o chubby ./cmd/chubby

# Tests on real processes mostly wait for leases, so more can run at once than there are cores.
# Vetting is left to lint.
test:
	go test -vet=off -parallel 4 ./...

lint:
	golangci-lint run ./...
	cd bench && golangci-lint run ./... && go test -vet=off ./...

# These packages start no goroutines, so their own tests can show no race.
SEQUENTIAL = cache|cell|namespace|paxos|session|internal/(codec|wire|clientcore|explore)|sim/internal/model
race:
	CGO_ENABLED=1 go test -tags pebblegozstd -vet=off -parallel 4 -race -short $$(go list ./... | grep -Ev 'chubby/($(SEQUENTIAL))$$')

# The platforms that the tests do not run on must still compile, though not to good code.
# The site's simulator is compiled as the site does it, which then finds it in the cache.
COMPILE = go build -gcflags='all=-N -l -dwarf=false'
cross:
	GOOS=js GOARCH=wasm go build -o /dev/null ./internal/teach/site/wasm
	GOOS=windows GOARCH=amd64 $(COMPILE) ./cmd/chubby ./sim
	GOOS=darwin GOARCH=arm64 $(COMPILE) -o /dev/null ./cmd/chubby

# The viewer's types, and both of its pages in a browser.
browser: build internal/teach/viewer/node_modules
	cd internal/teach/viewer && npm run --silent check && npm --silent test

# The course as static files, for any web host. SOURCE is an address under which the repository's files can be read.
site: build
	rm -rf _site
	go run ./internal/teach/site -chubby chubby -source '$(SOURCE)' -out _site

# The site's types, and a student's way through it in a browser.
site-test: site internal/teach/viewer/node_modules
	cd internal/teach/viewer && npx tsc -p ../site && node --test --test-reporter=spec ../site/test/site.test.js

screenshots: build internal/teach/viewer/node_modules
	cd internal/teach/viewer && node test/screenshots.js ../../../docs/images

internal/teach/viewer/node_modules: internal/teach/viewer/package-lock.json
	cd internal/teach/viewer && npm ci --no-audit --no-fund

# Every model of the kernel is searched to its end, and once more for each broken rule.
# The random search must find each broken rule too.
models:
	CHUBBY_MODELS=1 go test -vet=off -count=1 ./internal/explore
	CHUBBY_MODELS=1 go test -vet=off -count=1 -run CatchesEveryBrokenRule ./sim

# How well the searches find bugs. It takes about two hours, so it is not in CI.
# ONLY=known picks bugs by a pattern.
GREMLINS = go run github.com/go-gremlins/gremlins/cmd/gremlins@v0.6.0
mutants:
	CHUBBY_MUTANTS=1 go test -vet=off -count=1 ./internal/testing/mutants
	mkdir -p .release
	$(BOUNDED) $(GREMLINS) unleash ./paxos --invert-logical --invert-loopctrl --workers 1 --timeout-coefficient 30 --output .release/gremlins.json \
		$(addprefix --exclude-files ^,service/ $(filter-out $(KERNEL),$(notdir $(wildcard paxos/*.go))))
	go run ./internal/testing/mutants -gremlins .release/gremlins.json -only '$(ONLY)'
# A mutant may spin, or allocate without end.
BOUNDED = ulimit -v 6000000 && ulimit -t 120 &&
KERNEL = acceptor.go proposer.go learner.go quorum.go lease.go

# Each lab's blank and its typical mistakes fail, and a right solution passes. The templates for a class run too.
labs:
	CHUBBY_LABS=1 go test -vet=off -count=1 -run Grad ./internal/teach/lab ./cmd/chubby

# The last release is built from this clone's history.
RELEASE = 5e954d1de2fd056241f8dbc33e24b4a79ebdfac0
RELEASED = .release/$(RELEASE)

$(RELEASED)/go.mod:
	@git cat-file -e $(RELEASE) || { echo 'This needs the released commit, $(RELEASE). Use a full clone, or run: git fetch --unshallow' >&2; exit 1; }
	rm -rf $(RELEASED) $(RELEASED).part && mkdir -p $(RELEASED).part
	git archive -o $(RELEASED).tar $(RELEASE)
	tar -xf $(RELEASED).tar -C $(RELEASED).part
	rm $(RELEASED).tar && mv $(RELEASED).part $(RELEASED)

$(RELEASED)/chubby: $(RELEASED)/go.mod
	cd $(RELEASED) && go build -buildvcs=false -o chubby ./cmd/chubby

# apidiff passes over internal packages. It exits with 0 whatever it finds, so its output decides.
APIDIFF = go run golang.org/x/exp/cmd/apidiff@v0.0.0-20261211212107-2c960c75c82f
MODULE = github.com/chubby/chubby
apidiff: $(RELEASED)/go.mod
	cd $(RELEASED) && $(APIDIFF) -m -w api $(MODULE)
	$(APIDIFF) -m -incompatible $(RELEASED)/api $(MODULE) > .release/incompatible 2> .release/apidiff.log || { cat .release/apidiff.log; exit 1; }
	@! grep . .release/incompatible

# The remaining targets run real processes, on Linux.
PROGRAM ?= chubby
RIG = go test ./internal/testing/torture -vet=off -v -count=1 -timeout 0 -chubby $(abspath $(PROGRAM))

# A rolling upgrade from the release, and each program's client on the other's cell.
upgrade: build $(RELEASED)/chubby
	$(RIG) -run Upgrade -released $(abspath $(RELEASED)/chubby)

# Faults, on a mix of both programs and then on this one. With FOR=0s, each kind is tried once on each.
FOR ?= 10m
SEED ?= 1
torture: build $(RELEASED)/chubby
	$(RIG) -run '^TestTorture' -released $(abspath $(RELEASED)/chubby) -for $(FOR) -seed $(SEED)

# The same faults on a cell with both variants. VARIANTS=--read-leases=all picks one.
VARIANTS ?= --write-quorum=2 --read-leases=all
variants: build
	$(RIG) -run VariantsUnderTorture -variants '$(VARIANTS)' -for $(FOR) -seed $(SEED)

# The gateway's examples, which need curl, jq and Python. Then two HTTP callers contend for a
# lock while masters and gateways are killed. With FOR=0s, each kind of fault is tried once.
gateway: build
	CHUBBY_GATEWAY=1 go test -vet=off -count=1 -run GatewayExamples ./cmd/chubby
	$(RIG) -run Gateway -parallel 4 -for $(FOR) -seed $(SEED)

# The long operations that docs/torture.md measures. DRILL=LargeCell picks one.
drills: build
	$(RIG) -run Drill$(DRILL)

# One client's heaviest legal work, against a bystander. CASE=big-acl picks one, and
# PROGRAM=path tries another build.
hostile: build
	$(RIG) -run 'Hostile/$(CASE)'
