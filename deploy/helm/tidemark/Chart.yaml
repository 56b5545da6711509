apiVersion: v2
name: tidemark
description: See where Kafka consumer groups stand, and move them safely.
type: application
version: 0.1.0
kubeVersion: ">=1.30.0-0" # for a preStop hook that sleeps, in an image with no shell
