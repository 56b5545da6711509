// Package check tries each connection that the server would make, step by step, and writes nothing anywhere.
package check

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"

	"tidemark/internal/backend"
	"tidemark/internal/human"
	"tidemark/kafka"
	"tidemark/store"
)

// Verdict is how a step went.
type Verdict string

// Tidemark runs without what is Missing, at a cost that the finding names.
const (
	OK      Verdict = "ok"
	Skipped Verdict = "skipped"
	Missing Verdict = "missing"
	Failed  Verdict = "FAILED"
)

// Finding is the outcome of one step.
type Finding struct {
	Verdict    Verdict
	Step, Text string
}

// outcome has the text only if there is no error.
func outcome(step, text string, err error) Finding {
	if err != nil {
		return Finding{Failed, step, err.Error()}
	}
	return Finding{OK, step, text}
}

func hasFailed(f Finding) bool { return f.Verdict == Failed }

// Database tries the database at a URL. The embedded one has none.
func Database(ctx context.Context, url string) Finding {
	if url == "" {
		return Finding{Skipped, "database", "the embedded one runs only while the server does"}
	}
	found, err := store.Check(ctx, url)
	return outcome("database", found, err)
}

// Issuer asks the provider of single sign-on for its endpoints.
func Issuer(ctx context.Context, issuer string) Finding {
	_, err := oidc.NewProvider(oidc.ClientContext(ctx, &http.Client{Timeout: 10 * time.Second}), issuer)
	if err != nil {
		err = fmt.Errorf("%.300w", err) // which may hold a whole page
	}
	return outcome("single sign-on", "the provider answers; only a sign-in tries the client's secret", err)
}

// Cluster tries a cluster's brokers, ACLs, schema registry and sources.
func Cluster(ctx context.Context, config backend.Config) []Finding {
	client := kafka.NewClient(config.Kafka)
	defer client.Close()
	findings, brokers := tryBrokers(ctx, client, config.Kafka.Brokers)
	if brokers == nil {
		findings = append(findings, Finding{Skipped, "ACLs", "every broker has to answer first"})
	} else {
		rights, err := client.Rights(ctx, brokers)
		findings = append(findings, judgeRights(rights, err, config.Policy)...)
	}
	if config.Registry != nil {
		for host, err := range config.Registry.Try(ctx) {
			findings = append(findings, outcome("registry "+host, "it lets Tidemark list subjects", err))
		}
	}
	for _, source := range config.Sources {
		count, err := source.Try(ctx)
		findings = append(findings, outcome("source "+source.Name, human.Count(count, "offset"), err))
	}
	return findings
}

// tryBrokers tries the brokers of the settings, and then those that the cluster advertises. It returns those if they all answer.
func tryBrokers(ctx context.Context, client *kafka.Client, seeds []string) (findings []Finding, brokers []kafka.Broker) {
	bySeed := inParallel(seeds, func(addr string) []Finding { return trySteps(ctx, client, addr) })
	working := slices.IndexFunc(bySeed, func(steps []Finding) bool { return !slices.ContainsFunc(steps, hasFailed) })
	for i, steps := range bySeed {
		if working >= 0 && i != working { // one shows the steps, and the others how they ended
			steps = steps[len(steps)-1:]
		}
		findings = append(findings, steps...)
	}
	if working < 0 {
		return findings, nil
	}
	id, brokers, err := client.Advertised(ctx, seeds[working])
	found := fmt.Sprintf("its id is %q, and it has %s", id, human.Count(len(brokers), "broker"))
	findings = append(findings, outcome("cluster", found, err))
	advertised := inParallel(brokers, func(broker kafka.Broker) Finding {
		_, err := client.Try(ctx, broker.Addr)
		if err != nil {
			err = fmt.Errorf("it advertises %s (advertised.listeners): %w", broker.Addr, err)
		}
		return outcome(fmt.Sprint("broker ", broker.ID), broker.Addr, err)
	})
	if slices.ContainsFunc(advertised, hasFailed) {
		brokers = nil
	}
	return append(findings, advertised...), brokers
}

// trySteps connects to a broker, and has a finding for each step up to the first that fails.
func trySteps(ctx context.Context, client *kafka.Client, addr string) (findings []Finding) {
	failed, err := client.Try(ctx, addr)
	passed := map[kafka.Step]string{
		kafka.StepAddress: "takes connections", kafka.StepTLS: "has a certificate that is trusted",
		kafka.StepSASL: "accepts the sign-in", kafka.StepProtocol: "answers as a Kafka broker",
	}
	for _, step := range client.Steps() {
		if step == failed {
			break
		}
		// A broker that hangs up does not say whether the sign-in was the cause.
		if step != kafka.StepSASL || err == nil {
			findings = append(findings, Finding{OK, string(step), addr + " " + passed[step]})
		}
	}
	if err != nil {
		findings = append(findings, Finding{Failed, string(failed), addr + ": " + err.Error()})
	}
	return findings
}

func inParallel[T, R any](items []T, work func(T) R) []R {
	results := make([]R, len(items))
	var wg sync.WaitGroup
	for i, item := range items {
		wg.Go(func() { results[i] = work(item) })
	}
	wg.Wait()
	return results
}
