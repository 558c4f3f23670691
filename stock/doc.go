// Package stock keeps pools of unique items, such as card codes or accounts,
// and gives each to one owner.
//
// [Stock.Import] adds items, whose secrets are encrypted. An item then moves
// inside your transactions, so it commits or rolls back with your own rows:
//
//	free --Hold--> held --Sell--> sold
//	held --Release--> free
//	held or sold --Retire--> retired       it may have been used
//
// Holding returns a [Claim], the item's id and its owner, which you store.
// Every later step checks it, so a late or repeated call can never touch an
// item that has passed to someone else. A hold does not expire: release it in
// the transaction that gives up the order, which a delayed job can run.
//
// A secret is in stock once, whatever the pool, and even after it is sold.
package stock
