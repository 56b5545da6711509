LINT_VERSION := v2.16.0
LINT_DIR := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tidemark/bin/golangci-lint-$(LINT_VERSION)
BROKERS ?= 1
FUZZ_TIME ?= 30s
CAMPAIGN_PLANS ?= 10000
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
OLDER ?= 3.9.1 2.8.2

.PHONY: test setup lint generate kafka fuzz bench campaign long older clients mirror loads tiered chart release

test: setup ## Every test, on Apache Kafka, PostgreSQL and Chromium
	go test -count=1 -parallel 4 -timeout 19m ./...

setup: ## Install Java, Maven, kcat, Chromium, MariaDB and ZooKeeper if they are missing; fetch Apache Kafka, Prometheus, Alertmanager and chasquid
	@bash .ci/setup
	go run ./internal/testenv/devkafka --fetch-only

lint: $(LINT_DIR)/golangci-lint
	go build ./...
	go vet ./...
	$< run

$(LINT_DIR)/golangci-lint:
	GOBIN=$(LINT_DIR) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

generate: ## After changing a .templ file
	go tool templ fmt -log-level warn web
	go generate ./...

kafka: ## Apache Kafka at 127.0.0.1:9092, with BROKERS=1 or 3
	go run ./internal/testenv/devkafka --brokers $(BROKERS)

fuzz: ## Each fuzz target, for FUZZ_TIME
	@for pkg in $$(go list ./...); do \
		for target in $$(go test -list '^Fuzz' $$pkg | grep '^Fuzz'); do \
			go test -run '^$$' -fuzz "^$$target$$" -fuzztime $(FUZZ_TIME) $$pkg || exit 1; \
		done; \
	done

bench: setup ## The figures of docs/performance.md; BENCH=Apache2k picks some, and BENCH=Soak is not among the rest
	go test -run '^$$' -bench '$(or $(BENCH),Apache|Decoded|Busy|Far|History|Large|Live|Failover)' -benchtime 1x -timeout 2h ./internal/bench

campaign: setup ## Random plans under faults, as many as CAMPAIGN_PLANS
	TIDEMARK_CAMPAIGN=$(CAMPAIGN_PLANS) go test -count=1 -v -timeout 0 -run TestFaultCampaign ./internal/e2e

long: setup ## A killed consumer pages on default timings, and more command lines are held against Kafka's own tool
	TIDEMARK_LONG=1 go test -count=1 -timeout 15m -run 'TestKilledConsumerPages|TestResetAgrees' ./internal/e2e

older: ## The whole-product tests on older versions of Apache Kafka
	for version in $(OLDER); do \
		TIDEMARK_TEST_KAFKA=$$version $(MAKE) setup && \
		TIDEMARK_TEST_KAFKA=$$version go test -count=1 -parallel 4 -timeout 20m ./internal/e2e || exit 1; \
	done

clients: ## Live moves with Spring Kafka, aiokafka, KafkaJS and Kafka Connect too, on the newest Kafka and 3.9.1; needs Python 3.15 and Node.js 26
	for version in "" 3.9.1; do \
		TIDEMARK_TEST_KAFKA=$$version $(MAKE) setup && \
		TIDEMARK_TEST_KAFKA=$$version TIDEMARK_MORE_CLIENTS=1 go test -count=1 -timeout 20m -run TestLiveMove ./internal/e2e || exit 1; \
	done

mirror: setup ## Groups fail over through a real MirrorMaker 2, and back
	TIDEMARK_MIRROR_MAKER=1 go test -count=1 -v -timeout 10m -run ThroughMirrorMaker ./internal/e2e

loads: setup ## Heavy loads, each within 1 GiB of memory
	TIDEMARK_LOADS=1 go test -count=1 -v -timeout 1h -run '^TestLoad' ./internal/e2e

tiered: ## Reads of tiered storage, on the newest Kafka and 3.7.2
	for version in "" 3.7.2; do \
		TIDEMARK_TEST_KAFKA=$$version $(MAKE) setup && \
		TIDEMARK_TEST_KAFKA=$$version TIDEMARK_TIERED=1 go test -count=1 -v -timeout 20m -run '^TestTiered' ./internal/e2e || exit 1; \
	done

chart: ## The Helm chart against a real API server; needs helm, kube-apiserver and etcd
	TIDEMARK_CHART=1 go test -count=1 -v -timeout 10m ./deploy/...

release: ## Archives and checksums in dist, for PLATFORMS
	bash .ci/release $(PLATFORMS)
