// Package tail follows the files that agents write.
//
// A [Notifier] tells when a file or folder may have changed. A [Log] then
// hands the new lines of one file to a [Parser], and emits its records.
// [Import] reads a past file with the same parser, from a checkpoint, and
// [Walk] finds such files.
//
// # Lines
//
// A parser sees each line once, without its line ending or a byte order mark,
// and never sees a blank one. Half a line is held until the rest arrives, but
// a last line that is a whole JSON object needs no newline. A line longer
// than [MaxLine], or one on which the parser fails or panics, costs that line
// alone and is reported as a skip.
//
// # Rewritten files
//
// A file is read again from its start, with a new parser, when what was read
// of it has changed. Records merge by key, so nothing counts twice. A file
// that has grown is checked at both ends of what was read, so an append costs
// only its own bytes. One that was replaced, or written to without growing,
// is checked in full.
package tail
