// Package state keeps statuses that only move forward, however their reports
// arrive: repeated, out of order, or racing for the same id.
//
// A [Machine] is an ordered list of statuses, or a graph without cycles. Each
// [Report] is [Applied] if it is ahead of its record, [Stale] if it equals or
// precedes it, and a [Conflict] if it is on another branch or expects what is
// not so. One that cannot be decided now is [Parked] and tried again, so none
// is lost. Each change raises a version, keeps a [Change] in the history, and
// can enqueue that as a job in the same transaction.
//
// Records live in Pawl's own table, or in a [Table] of yours. Parked reports
// and upkeep are jobs, so some process that has the machine must be in
// [pawl.Client.Run].
package state
