package serde

// skip reads past a value, and writes nothing.
func (r *avroReader) skip(t *avroType) {
	if r.skipped++; r.skipped > maxJSON { // as countless nulls would be, if they were written
		r.fail(errTooLong)
	}
	if !r.enter() {
		return
	}
	switch t.kind {
	case avroNull:
	case avroBoolean:
		r.take(1)
	case avroInt, avroLong:
		r.long()
	case avroFloat:
		r.take(4)
	case avroDouble:
		r.take(8)
	case avroString, avroBytes:
		r.take(r.long())
	case avroFixed:
		r.take(int64(t.size))
	case avroEnum:
		r.index(len(t.symbols), "symbol")
	case avroRecord:
		for i := range t.fields {
			r.skip(t.fields[i].avroType)
		}
	case avroArray, avroMap:
		for range r.items {
			if t.kind == avroMap {
				r.take(r.long())
			}
			r.skip(t.element)
		}
	case avroUnion:
		if i, ok := r.index(len(t.branches), "branch"); ok {
			r.skip(t.branches[i])
		}
	}
	r.leave()
}
