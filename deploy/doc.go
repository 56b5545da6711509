// Package deploy holds the Helm chart, and the files for Prometheus and Grafana. Its only code is the chart's test.
package deploy
