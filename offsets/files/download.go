package files

import "io"

// Download is a file that is ready to be written: anything that could refuse it has been checked.
type Download struct {
	Name  string // made of our own words and numbers, so it needs no escaping
	Write func(io.Writer) error
}
