# Only lint needs more than Go: golangci-lint, at the version that .ci/run names.
# The race detector needs a C compiler.

.PHONY: build test lint race cross

build:
	go build -o chubby ./cmd/chubby

# Tests on real processes mostly wait for leases, so more can run at once than there are cores.
test:
	go test -parallel 4 ./...

lint:
	golangci-lint run ./...

race:
	go test -parallel 4 -race -short ./...

# The platforms that the tests do not run on must still compile.
cross:
	GOOS=darwin GOARCH=arm64 go build ./...
	GOOS=windows GOARCH=amd64 go build ./...
