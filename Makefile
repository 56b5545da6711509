LINT_VERSION := v2.15.0
LINT_DIR := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/tidemark/bin/golangci-lint-$(LINT_VERSION)
BROKERS ?= 1
FUZZ_TIME ?= 30s

.PHONY: test setup lint generate kafka fuzz bench

test: setup ## Every test, on Apache Kafka, PostgreSQL and Chromium
	go test -count=1 -parallel 4 -timeout 15m ./...

setup: ## Install Java, Maven, kcat, Chromium, MariaDB and ZooKeeper if they are missing, and fetch Apache Kafka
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

bench: setup ## The figures of docs/performance.md; BENCH=Apache, Kfake or Tenfold picks one
	go test -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 3s -timeout 1h ./internal/bench
