package history

import (
	"maps"
	"slices"
	"time"

	"tidemark/offsets/health"
)

// Downsampler merges the samples of one step into one for each series: its last state, with the peaks of all.
type Downsampler struct {
	merged        map[int32]Packed
	read          health.Millis // the last one
	earlier, next Sample
	packer
}

// Add takes the samples of the next read, or of the finer tier's next step.
func (d *Downsampler) Add(samples ...Packed) {
	if d.merged == nil {
		d.merged = make(map[int32]Packed, len(samples))
	}
	for _, p := range samples {
		if p.Series.Kind == Reads {
			d.read = p.at
		}
		earlier, found := d.merged[p.ID]
		if found && earlier.Begins && p.Ends() { // it came and went within the step
			delete(d.merged, p.ID)
			continue
		}
		if found {
			d.unpackSample(&earlier.packedFrame, &d.earlier)
			d.unpackSample(&p.packedFrame, &d.next)
			d.next.MergePeaks(&d.earlier)
			d.frame.fill(&d.next)
			p.packedFrame, p.Begins = d.pack(&d.frame), earlier.Begins
		}
		d.merged[p.ID] = p
	}
}

// Samples returns the merged samples, each at the time of the step's last read.
func (d *Downsampler) Samples() []Packed {
	if d.read == 0 {
		return nil
	}
	samples := slices.AppendSeq(make([]Packed, 0, len(d.merged)), maps.Values(d.merged))
	for i := range samples {
		if p := &samples[i]; p.at != d.read {
			d.unpackSample(&p.packedFrame, &d.next)
			d.next.At = d.read
			d.frame.fill(&d.next)
			p.packedFrame = d.pack(&d.frame)
		}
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
		s.latest = append(s.latest, Packed{Series: d.Series, ID: d.ID, packedFrame: packedFrame{at: d.state.at}})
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
