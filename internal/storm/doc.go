// Package storm is only tests. They drive real `pawl serve` processes over HTTP, among
// simulators that misbehave, kill them, and judge the outcome by the simulators' records.
package storm
