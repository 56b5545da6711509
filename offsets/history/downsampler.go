package history

import (
	"maps"
	"time"

	"tidemark/offsets/health"
)

// Downsampler merges the samples of one step into one for each series: its last state, with the peaks of all.
type Downsampler struct {
	series        map[int32]*unmerged
	read          health.Millis // the last one
	earlier, next Sample
	packer
}

// unmerged is a series' samples so far. The first may stand for many.
type unmerged struct {
	first Packed
	later []packedFrame
}

// maxUnmerged is how many samples of a series wait to be merged at once. That takes less work than merging each, and more memory.
const maxUnmerged = 3

// Add takes the samples of the next read, or of the finer tier's next step.
func (d *Downsampler) Add(samples ...Packed) {
	if d.series == nil {
		d.series = make(map[int32]*unmerged, len(samples))
	}
	for i := range samples {
		p := &samples[i]
		if p.Series.Kind == Reads {
			d.read = p.at
		}
		switch u := d.series[p.ID]; {
		case u == nil:
			d.series[p.ID] = &unmerged{first: *p}
		case u.first.Begins && p.Ends(): // it came and went within the step
			delete(d.series, p.ID)
		default:
			u.later = append(u.later, p.packedFrame)
			if len(u.later) == maxUnmerged {
				d.merge(u, p.at)
			}
		}
	}
}

// merge makes one sample of a series' samples, at a time.
func (d *Downsampler) merge(u *unmerged, at health.Millis) {
	if len(u.later) == 0 && u.first.at == at {
		return
	}
	d.unpackSample(&u.first.packedFrame, &d.next)
	for i := range u.later {
		d.earlier, d.next = d.next, d.earlier
		d.unpackSample(&u.later[i], &d.next)
		d.next.MergePeaks(&d.earlier)
	}
	d.next.dropLowPeaks()
	d.next.At = at
	clear(u.later)
	u.first.packedFrame, u.later = d.packSample(&d.next), u.later[:0]
}

// Samples returns the merged samples, each at the time of the step's last read.
func (d *Downsampler) Samples() []Packed {
	if d.read == 0 {
		return nil
	}
	samples := make([]Packed, 0, len(d.series))
	for _, u := range d.series {
		d.merge(u, d.read)
		samples = append(samples, u.first)
	}
	return samples
}

// Steps downsamples for a tier as the finer tier's samples are written, which spares reading them back.
type Steps struct {
	Tier Tier

	first time.Time // the step of the first samples, which may have had earlier ones
	steps map[int64]*Downsampler
}

// Add takes all the samples of the finer tier at a time.
func (s *Steps) Add(at time.Time, samples []Packed) {
	step := at.Truncate(s.Tier.Step())
	if s.first.IsZero() {
		s.first, s.steps = step, map[int64]*Downsampler{}
	}
	if !step.After(s.first) {
		return
	}
	if s.steps[step.Unix()] == nil {
		s.steps[step.Unix()] = &Downsampler{}
	}
	s.steps[step.Unix()].Add(samples...)
}

// Take returns the samples of the step that starts at a time, if it has seen all of that step.
func (s *Steps) Take(step time.Time) (samples []Packed, seen bool) {
	d := s.steps[step.Unix()]
	maps.DeleteFunc(s.steps, func(start int64, _ *Downsampler) bool { return start <= step.Unix() })
	if d == nil {
		return nil, false
	}
	return d.Samples(), true
}

// StoredStep downsamples a step from the finer tier's stored samples. It takes each series' last before the step too.
type StoredStep struct {
	After time.Time // the step holds what is later

	player      *Player
	latest      []Packed // the series that have a sample at the time being played
	downsampler Downsampler
}

// Play takes the next sample.
func (s *StoredStep) Play(d Decoded) error {
	if s.player == nil {
		s.player = NewPlayer()
	}
	if len(s.latest) > 0 && s.latest[0].at != d.state.at {
		s.flush()
	}
	if d.At().After(s.After) {
		s.latest = append(s.latest, Packed{Series: d.Series, ID: d.ID, at: d.state.at})
	} else if d.Series.Kind != Logs {
		return nil
	}
	_, err := s.player.Play(d)
	return err
}

// flush passes on the samples of one time, once those of the logs are known, from which commits get their lags.
func (s *StoredStep) flush() {
	for _, p := range s.latest {
		sample := s.player.samples[p.Series]
		if p.Series.Kind == Commits {
			logs := s.player.logsOf(p.Series)
			for i := range sample.Points {
				sample.Points[i].Watermarks = watermarksOf(&sample.Points[i], sample, logs)
			}
			delete(s.player.samples, p.Series)
		}
		p.packedFrame = pack(p.Series, sample).packedFrame
		s.downsampler.Add(p)
	}
	s.latest = s.latest[:0]
}

// Samples ends the step, and returns its merged samples.
func (s *StoredStep) Samples() []Packed {
	s.flush()
	return s.downsampler.Samples()
}
