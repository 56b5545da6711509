// Package e2e holds the tests of the whole product, against real PostgreSQL, Apache Kafka, kfake and Chromium.
package e2e
