// Package e2e tests the weir binary from outside, with real Redis, nginx and Caddy.
package e2e
