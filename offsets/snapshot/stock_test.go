package snapshot

import (
	"fmt"
	"testing"
	"time"
)

func TestStockLosesItsOldestThatNothingNeeds(t *testing.T) {
	now := time.Unix(1_800_000_000, 0)
	var stock Stock
	for id := int64(5); id > 0; id-- {
		stock = append(stock, Scheduled{ID: id, CreatedAt: now.Add(time.Duration(id-6) * time.Hour), Bytes: 10, Needed: id == 2})
	}
	hourly, off := Schedule{Every: time.Hour, Keep: 2 * time.Hour}, Schedule{Keep: 2 * time.Hour}
	for name, c := range map[string]struct {
		got  Stock
		want string
	}{
		"all fit":               {stock.Beyond(50), "[]"},
		"three fit":             {stock.Beyond(30), "[1 3]"},
		"none fits":             {stock.Beyond(0), "[1 3 4]"},
		"on schedule":           {stock.Expired(hourly, now), "[3 1]"},
		"with the clock fast":   {stock.Expired(hourly, now.AddDate(1, 0, 0)), "[3 1]"},
		"with the schedule off": {stock.Expired(off, now.Add(2*time.Hour)), "[5 4 3 1]"},
	} {
		ids := []int64{}
		for _, snap := range c.got {
			ids = append(ids, snap.ID)
		}
		if fmt.Sprint(ids) != c.want {
			t.Errorf("%s: %v go, want %s", name, ids, c.want)
		}
	}
}
