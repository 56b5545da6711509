package kafka

// race is a write to a group that is being emptied. The members that a LeaveGroup throws out of a rebalance are told so at once,
// and join again sooner than that request is answered. So the write does not wait for the answer: it is sent beside the
// LeaveGroup, over and over. Each that comes too early is refused, and changes nothing.
type race struct {
	left <-chan struct{} // closed once the LeaveGroup has been answered
	lost bool            // the group had members even then
}

// run sends a write until it is taken, or has come too late. With no race, it sends it once.
func (r *race) run(send func() (codes, error)) (codes, error) {
	if r == nil {
		return send()
	}
	for {
		last := r.over()
		answer, err := send()
		if err != nil || !answer.groupNotEmpty() {
			return answer, err
		}
		if last {
			r.lost = true
			return answer, nil
		}
	}
}

func (r *race) over() bool {
	select {
	case <-r.left:
		return true
	default:
		return false
	}
}
