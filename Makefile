# make            build bin/gpudeb
# make example    build and test the example's CPU and CUDA packages, installing what is missing
# make test       run the tests, installing what they need
# make test-race  run the concurrent packages' tests under the race detector
# make lint       run golangci-lint and go vet
# make facts      read the toolkits' releases anew, and generate the tables of what they have
# make deb        build gpudeb's own package into dist/
# make bench      time gpudeb beside its peers; BENCH='-heavy build' chooses topics and adds the long runs

export CGO_ENABLED = 0

RUN_PACKAGES = apt debian-archive-keyring distro-info-data dpkg-dev mmdebstrap uidmap xz-utils
TEST_PACKAGES = $(RUN_PACKAGES) acl apt-utils build-essential ccache cmake debhelper devscripts diffstat \
	docker-registry fakeroot fish git git-buildpackage gnupg groff-base jq patch pristine-tar quilt redis-server \
	rsync sbuild skopeo zsh zstd
BENCH_PACKAGES = $(TEST_PACKAGES) autopkgtest dose-builddebcheck lintian piuparts

CONCURRENT_PACKAGES = ./builder/backend/internal/... ./builder/plan ./builder/route ./control/archive ./gpu/devicecode \
	./gpu/scan ./internal/cache ./internal/oci ./internal/stage ./quilt ./source
# These stories plan and build several cells at once.
CONCURRENT_STORIES = TestScripts/(backport|build)/(route|at-once)

EXAMPLE_ORIG = examples/saxpy_1.0.orig.tar.gz
EXAMPLE_CELLS = --variant base --variant cuda

bin/gpudeb:
	go build -trimpath -tags urfave_cli_no_docs -buildvcs=$(shell git rev-parse HEAD >/dev/null 2>&1 && echo auto || echo false) -o $@ ./cmd/gpudeb

# The example's upstream release is its tree without the packaging.
$(EXAMPLE_ORIG): $(wildcard examples/saxpy/[!d]* examples/saxpy/src/*)
	@if [ -s examples/saxpy/.pc/applied-patches ]; then echo "pop the example's patches first: cd examples/saxpy && gpudeb pop -a" >&2; exit 1; fi
	tar -C examples --exclude=saxpy/debian --exclude=saxpy/.pc --sort=name --mtime=2027-01-02Z \
		--owner=0 --group=0 --numeric-owner --mode=u+w,go=rX -czf $@ saxpy

example: bin/gpudeb $(EXAMPLE_ORIG)
	@echo "The first run downloads about 2 GB (a base system and the CUDA toolkit) and takes about 8 GB of disk."
	scripts/install-packages $(RUN_PACKAGES)
	bin/gpudeb plan examples/saxpy $(EXAMPLE_CELLS)
	bin/gpudeb build examples/saxpy $(EXAMPLE_CELLS)
	bin/gpudeb test examples/saxpy-build

test:
	scripts/install-packages $(TEST_PACKAGES)
	scripts/run-tests ./...

test-race:
	scripts/install-packages $(TEST_PACKAGES)
	CGO_ENABLED=1 scripts/run-tests -race $(CONCURRENT_PACKAGES)
	CGO_ENABLED=1 scripts/run-tests -race -run '$(CONCURRENT_STORIES)' ./cmd/gpudeb

# These compare gpudeb with its peers on packages that they fetch from the Debian archive.
test-archive:
	scripts/install-packages $(BENCH_PACKAGES)
	scripts/run-tests -tags archive -timeout 2h ./...

lint:
	go vet -tags archive ./...
	scripts/golangci-lint run --build-tags archive

bench: bin/gpudeb $(EXAMPLE_ORIG)
	scripts/install-packages $(BENCH_PACKAGES)
	go run ./bench $(BENCH)

# This downloads about 2 GB, and needs an x86-64 machine with micromamba.
TOOLKITS ?= dist/toolkits
facts:
	scripts/install-packages debian-archive-keyring g++ jq
	scripts/fetch-toolkits $(TOOLKITS)
	go run ./gpu/internal/api/generate $(TOOLKITS)

include packaging/deb.mk

.PHONY: bin/gpudeb example test test-race test-archive lint bench facts
.DELETE_ON_ERROR:
