package history

import (
	"encoding/binary"
	"errors"
	"time"

	"tidemark/offsets/health"
)

// Row is what the database stores. With the id of a series for its key, it is one sample. With a negative key, it is a bundle:
// the small samples of some series with neighbouring ids, since a row costs PostgreSQL more than such a sample does.
// In a bundle, each sample follows a uvarint of its length times bundleSize, plus its id's remainder.
//
// A sample's first byte is version1, or else odd. Its other bits then count along the series' chain: 0 if the sample stands alone, and
// otherwise 1 to maxLink, over and over. Its numbers and its metadata follow, as they differ from the sample before it in the chunk.
// What was released must stay readable.
type Row struct {
	Key  int32
	At   time.Time
	Data []byte
}

const (
	bundleSize = 16
	maxBundled = 512 // bytes; a larger sample has its own row, which the other series of its bundle need not read
	maxLink    = 127
)

var errDamaged = errors.New("a sample of the history is damaged, or from a newer Tidemark")

func bundleKey(id int32) int32 { return -1 - id/bundleSize }

// Keys returns the keys of the rows that may hold samples of some series. The ids are in ascending order.
func Keys(ids []int32) []int32 {
	keys := make([]int32, 0, len(ids)+len(ids)/bundleSize+1)
	for i, id := range ids {
		keys = append(keys, id)
		if i == 0 || bundleKey(id) != bundleKey(ids[i-1]) {
			keys = append(keys, bundleKey(id))
		}
	}
	return keys
}

func nextLink(link byte) byte { return link%maxLink + 1 }

// bundler gathers samples into rows. It takes them in the order of their times, and then of their ids.
type bundler struct {
	rows   []Row
	bundle int // the place in rows of the latest bundle, plus 1
}

// add copies a sample's data.
func (b *bundler) add(p *Packed, data []byte) {
	if p.Series.Kind == Reads || len(data) > maxBundled { // the times of the reads are found in the index alone
		b.rows = append(b.rows, Row{p.ID, p.At(), append([]byte{}, data...)})
		return
	}
	if b.bundle == 0 || b.rows[b.bundle-1].Key != bundleKey(p.ID) || health.MillisOf(b.rows[b.bundle-1].At) != p.at {
		b.rows = append(b.rows, Row{bundleKey(p.ID), p.At(), make([]byte, 0, bundleSize*(len(data)+4))})
		b.bundle = len(b.rows)
	}
	row := &b.rows[b.bundle-1]
	row.Data = append(binary.AppendUvarint(row.Data, uint64(len(data)*bundleSize)+uint64(p.ID%bundleSize)), data...)
}

// eachSample hands over the row's samples, with the ids of their series.
func (r Row) eachSample(use func(id int32, data []byte) error) error {
	if r.Key >= 0 {
		return use(r.Key, r.Data)
	}
	for data := r.Data; len(data) > 0; {
		head, n := binary.Uvarint(data)
		if n <= 0 || head/bundleSize > uint64(len(data)-n) {
			return errDamaged
		}
		end := n + int(head/bundleSize)
		if err := use((-1-r.Key)*bundleSize+int32(head%bundleSize), data[n:end]); err != nil {
			return err
		}
		data = data[end:]
	}
	return nil
}
