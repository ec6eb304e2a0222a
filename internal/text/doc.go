// Package text holds the pure functions that loci applies to what people write:
// search terms, token estimates, passages, date phrases, cues for ranking,
// and the removal of credentials and private spans.
//
// Every function is safe for concurrent use and takes time in proportion to its
// input. Nothing is compiled or built at start-up, because a hook is a new process.
package text
