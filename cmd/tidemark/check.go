package main

import (
	"context"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"

	"github.com/alecthomas/kong"

	"tidemark/internal/check"
	"tidemark/internal/cli"
	"tidemark/internal/config"
	"tidemark/internal/human"
)

// checkCommand takes the flags of serve, which are checked as they are parsed.
type checkCommand struct {
	Flags   serveCommand `embed:""`
	Connect bool         `help:"Also try the database, brokers, schema registries and sources, and name the missing ACLs. Writes nothing."`
}

func (c *checkCommand) Validate() error { return c.Flags.Validate() }

func (c *checkCommand) Run(ctx context.Context, parsed *kong.Context) error {
	checked, err := c.Flags.check("http://localhost")
	if err != nil {
		return err
	}
	out := parsed.Stdout
	for _, section := range append([]config.Section{describeFlags(parsed.Selected().Flags)}, checked.file.Describe()...) {
		printSection(out, section.Title, section.Lines, func(line config.Line) []string { return []string{line.Name, line.Text} })
	}
	if !c.Connect {
		_, err = fmt.Fprintln(out, "The settings are in order. To try them, add --connect.")
		return err
	}

	counts := map[check.Verdict]int{}
	report := func(title string, findings []check.Finding) {
		printSection(out, title, findings, func(f check.Finding) []string {
			counts[f.Verdict]++
			return []string{string(f.Verdict), f.Step, f.Text}
		})
	}
	server := []check.Finding{check.Database(ctx, c.Flags.DatabaseURL)}
	if checked.oidc != nil {
		server = append(server, check.Issuer(ctx, checked.oidc.Issuer))
	}
	report("Trying the server's connections", server)
	for _, cluster := range checked.clusters {
		report("Trying the cluster "+cluster.Name, check.Cluster(ctx, cluster))
	}
	if failed := counts[check.Failed]; failed > 0 {
		return fmt.Errorf("%s failed", human.Count(failed, "step"))
	}
	conclusion := "No step failed."
	if counts[check.Missing] > 0 {
		conclusion += " Tidemark runs without what is missing, at the cost that each line gives."
	}
	_, err = fmt.Fprintln(out, conclusion)
	return err
}

// describeFlags lists the flags that have a value, from the command line, a variable or a default.
func describeFlags(flags []*kong.Flag) config.Section {
	section := config.Section{Title: "Server"}
	for _, flag := range flags {
		describedWithItsCluster := flag.Group != nil
		if flag.Target.IsZero() && !flag.HasDefault || describedWithItsCluster || flag.Name == "connect" {
			continue
		}
		text := fmt.Sprint(flag.Target.Interface())
		if flag.PlaceHolder == "URL" {
			text = config.SafeURL(text)
		}
		section.Add("--"+flag.Name, text)
	}
	if token := config.Secret(adminToken()); token != "" {
		section.Add("TIDEMARK_ADMIN_TOKEN", token.String())
	}
	return section
}

// printSection leaves a failure to write to the conclusion, which follows.
func printSection[T any](out io.Writer, title string, items []T, row func(T) []string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, title)
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = cli.Printable(strings.Join(strings.Fields(cell), " "))
		}
		_, _ = fmt.Fprintln(table, "  "+strings.Join(cells, "\t"))
	}
	_, _ = fmt.Fprintln(table)
	_ = table.Flush()
}
